use rusqlite::params;
use turno_core::store::{Insert, Inserted};

use crate::keys;
use crate::row::{micros, number};
use crate::transaction::Transaction;

pub(crate) fn insert(
    transaction: &mut Transaction<'_>,
    jobs: &[Insert],
) -> rusqlite::Result<Vec<Inserted>> {
    let mut results = Vec::with_capacity(jobs.len());
    let mut statement = transaction.prepare(
        "INSERT OR IGNORE INTO turno_jobs (id, lane, state, at, created_at, options, payload)
         VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)",
    )?;
    for same_lane in jobs.chunk_by(|a, b| a.lane == b.lane) {
        let lane = transaction.find_or_add_lane(&same_lane[0].lane)?;
        for job in same_lane {
            let (id, now, status) =
                (job.id.as_bytes(), micros(transaction.now), job.due.status(transaction.now));
            if let Some(keys) = &job.keys
                && transaction
                    .first("SELECT 1 FROM turno_jobs WHERE id = ?1", [id], |_| Ok(()))?
                    .is_none()
                && let Some(holder) = keys::take(transaction, job.id, keys, status.at)?
            {
                results.push(Inserted::Duplicate(holder));
                continue;
            }
            let values = params![
                id,
                lane,
                number(status.state),
                micros(status.at),
                now,
                job.options,
                job.payload.as_str()
            ];
            let added = statement.execute(values)?;
            transaction.moved(lane, None, Some(status.state), added);
            results.push(Inserted::New);
        }
    }
    Ok(results)
}
