use rusqlite::params;
use turno_core::store::Prune;

use crate::backlog::lanes_in;
use crate::row::{limit, micros, number};
use crate::transaction::Transaction;

pub(crate) fn prune(transaction: &mut Transaction<'_>, prune: &Prune) -> rusqlite::Result<usize> {
    let mut removed = 0;
    for &(state, before) in &prune.ended_before {
        for (lane, _) in lanes_in(transaction, state)? {
            let oldest = params![number(state), lane, micros(before), limit(prune.limit - removed)];
            transaction.execute(
                "DELETE FROM turno_attachments WHERE job IN
                 (SELECT id FROM turno_jobs WHERE state = ?1 AND lane = ?2 AND at < ?3 ORDER BY at, id LIMIT ?4)",
                oldest,
            )?;
            let jobs = transaction.execute(
                "DELETE FROM turno_jobs WHERE seq IN
                 (SELECT seq FROM turno_jobs WHERE state = ?1 AND lane = ?2 AND at < ?3 ORDER BY at, id LIMIT ?4)",
                oldest,
            )?;
            transaction.moved(lane, Some(state), None, jobs);
            removed += jobs;
        }
    }
    let keys = transaction.execute(
        "DELETE FROM turno_keys WHERE name IN (SELECT name FROM turno_keys WHERE expires_at <= ?1 LIMIT ?2)",
        params![micros(transaction.now), limit(prune.limit)],
    )?;
    Ok(removed + keys)
}
