//! Reads whose cost depends on the number of lanes, never on the number of jobs.

use rusqlite::params;
use turno_core::store::{Backlog, Count, ReadyLane};
use turno_core::{JobState, Timestamp};

use crate::lanes::LaneId;
use crate::row::{self, number};
use crate::transaction::{Transaction, clock};

pub(crate) fn backlog(transaction: &mut Transaction<'_>) -> rusqlite::Result<Backlog> {
    transaction.save_counts()?;
    let mut ready = vec![];
    for (lane, _) in lanes_in(transaction, JobState::Ready)? {
        if let Some(oldest) = earliest(transaction, JobState::Ready, lane)? {
            ready.push(ReadyLane { lane: transaction.lane(lane)?, oldest });
        }
    }
    let next_due = transaction.first(
        "SELECT at FROM turno_jobs INDEXED BY turno_jobs_scheduled WHERE state = 0 ORDER BY at LIMIT 1",
        [],
        |row| row::time(row, 0),
    )?;
    let has_staged =
        transaction.first("SELECT 1 FROM turno_intake LIMIT 1", [], |_| Ok(()))?.is_some();
    Ok(Backlog { now: clock(), ready, next_due, has_staged })
}

pub(crate) fn counts(transaction: &mut Transaction<'_>) -> rusqlite::Result<Vec<Count>> {
    let mut counts = vec![];
    for state in JobState::ALL {
        for (lane, jobs) in lanes_in(transaction, state)? {
            let is_waiting = matches!(state, JobState::Scheduled | JobState::Ready);
            let earliest = if is_waiting { earliest(transaction, state, lane)? } else { None };
            counts.push(Count { lane: transaction.lane(lane)?, state, jobs, earliest });
        }
    }
    Ok(counts)
}

/// The lanes that have jobs in `state`, and how many.
pub(crate) fn lanes_in(
    transaction: &Transaction<'_>,
    state: JobState,
) -> rusqlite::Result<Vec<(LaneId, u64)>> {
    transaction.all(
        "SELECT lane, jobs FROM turno_counts WHERE state = ?1",
        [number(state)],
        |row| Ok((row.get(0)?, row.get::<_, i64>(1)?.unsigned_abs())),
    )
}

fn earliest(
    transaction: &Transaction<'_>,
    state: JobState,
    lane: LaneId,
) -> rusqlite::Result<Option<Timestamp>> {
    let sql = "SELECT at FROM turno_jobs WHERE state = ?1 AND lane = ?2 ORDER BY at LIMIT 1";
    transaction.first(sql, params![number(state), lane], |row| row::time(row, 0))
}
