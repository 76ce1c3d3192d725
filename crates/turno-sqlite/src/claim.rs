use rusqlite::params;
use turno_core::JobState;
use turno_core::store::{Claim, Holder, StoredJob, Take, Version};

use crate::lanes::LaneId;
use crate::row::{self, limit, micros, number, select_jobs};
use crate::transaction::Transaction;

pub(crate) fn claim(
    transaction: &mut Transaction<'_>,
    claim: &Claim,
) -> rusqlite::Result<Vec<StoredJob>> {
    let (mut claimed, mut bytes) = (vec![], 0);
    if transaction
        .first("SELECT 1 FROM turno_servers WHERE id = ?1", [claim.server.as_str()], |_| Ok(()))?
        .is_none()
    {
        return Ok(claimed);
    }
    for take in &claim.takes {
        if claimed.len() < take.until && bytes < claim.bytes {
            take_from_lane(transaction, claim, take, &mut claimed, &mut bytes)?;
        }
    }
    Ok(claimed)
}

fn take_from_lane(
    transaction: &mut Transaction<'_>,
    claim: &Claim,
    take: &Take,
    claimed: &mut Vec<StoredJob>,
    bytes: &mut usize,
) -> rusqlite::Result<()> {
    let Some(lane) = transaction.find_lane(&take.lane)? else { return Ok(()) };
    let (before, now) = (claimed.len(), transaction.now);
    {
        let mut select =
            transaction.prepare(select_jobs!("WHERE state = ?1 AND lane = ?2 ORDER BY at, id"))?;
        let mut rows = select.query(params![number(JobState::Ready), lane])?;
        while claimed.len() < take.until
            && *bytes < claim.bytes
            && let Some(row) = rows.next()?
        {
            let mut job = row::job(row, take.lane.clone())?;
            let (server, token) = (claim.server.clone(), claim.token);
            job.holder = Some(Holder {
                server,
                token,
                claimed_at: now,
                cancel_requested: false,
                completed: false,
            });
            (job.status.state, job.version) = (JobState::Running, Version(job.version.0 + 1));
            *bytes += job.payload.as_str().len();
            claimed.push(job);
        }
    }
    if let Some(last) = claimed[before..].last() {
        let taken = transaction.execute(
            "UPDATE turno_jobs SET state = ?1, holder = ?2, token = ?3, claimed_at = ?4, version = version + 1
             WHERE state = ?5 AND lane = ?6 AND (at, id) <= (?7, ?8)",
            params![
                number(JobState::Running),
                claim.server.as_str(),
                claim.token.0,
                micros(now),
                number(JobState::Ready),
                lane,
                micros(last.status.at),
                last.id.as_bytes(),
            ],
        )?;
        transaction.moved(lane, Some(JobState::Ready), Some(JobState::Running), taken);
    }
    Ok(())
}

pub(crate) fn promote(transaction: &mut Transaction<'_>, most: usize) -> rusqlite::Result<usize> {
    let due: Vec<(i64, LaneId)> = transaction.all(
        "SELECT seq, lane FROM turno_jobs INDEXED BY turno_jobs_scheduled WHERE state = 0 AND at <= ?1
         ORDER BY at LIMIT ?2",
        params![micros(transaction.now), limit(most)],
        |row| Ok((row.get(0)?, row.get(1)?)),
    )?;
    let mut update = transaction.prepare("UPDATE turno_jobs SET state = ?2 WHERE seq = ?1")?;
    for &(seq, lane) in &due {
        update.execute(params![seq, number(JobState::Ready)])?;
        transaction.moved(lane, Some(JobState::Scheduled), Some(JobState::Ready), 1);
    }
    Ok(due.len())
}
