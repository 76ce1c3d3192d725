use rusqlite::params;
use turno_core::store::{Cursor, Holders, Holding, Listing, StoredJob, Token};
use turno_core::{JobId, JobState, Timestamp};

use crate::backlog::lanes_in;
use crate::row::{self, LANE_COLUMN, limit, micros, number, select_jobs, text};
use crate::transaction::Transaction;

pub(crate) fn jobs(
    transaction: &mut Transaction<'_>,
    ids: &[JobId],
) -> rusqlite::Result<Vec<StoredJob>> {
    let (mut select, mut jobs) = (transaction.prepare(select_jobs!("WHERE id = ?1"))?, vec![]);
    for &id in ids {
        if let Some(row) = select.query([id.as_bytes()])?.next()? {
            jobs.push(row::job(row, transaction.lane(row.get(LANE_COLUMN)?)?)?);
        }
    }
    Ok(jobs)
}

/// Merges the top of each matching lane and state from the index, then reads only the rows that made the page.
pub(crate) fn list(
    transaction: &mut Transaction<'_>,
    listing: &Listing,
) -> rusqlite::Result<Vec<StoredJob>> {
    let before = listing
        .before
        .unwrap_or(Cursor { at: Timestamp::MAX, id: JobId::from_bytes([u8::MAX; 16]) });
    let (mut since, mut page) = (listing.since.unwrap_or(Timestamp::MIN), Vec::<Cursor>::new());
    for state in JobState::ALL
        .into_iter()
        .filter(|&state| listing.state.is_none_or(|wanted| wanted == state))
    {
        for (lane_id, _) in lanes_in(transaction, state)? {
            let lane = transaction.lane(lane_id)?;
            if listing.kind.as_ref().is_some_and(|kind| *kind != lane.kind)
                || listing.queue.as_ref().is_some_and(|queue| *queue != lane.queue)
            {
                continue;
            }
            page.extend(transaction.all(
                "SELECT at, id FROM turno_jobs WHERE state = ?1 AND lane = ?2 AND at >= ?3 AND (at, id) < (?4, ?5)
                 ORDER BY at DESC, id DESC LIMIT ?6",
                params![number(state), lane_id, micros(since), micros(before.at), before.id.as_bytes(), limit(listing.limit)],
                |row| Ok(Cursor { at: row::time(row, 0)?, id: row::id(row, 1)? }),
            )?);
            page.sort_by(|a, b| b.cmp(a));
            page.truncate(listing.limit);
            if let Some(last) = page.last().filter(|_| page.len() == listing.limit) {
                since = last.at;
            }
        }
    }
    jobs(transaction, &page.iter().map(|cursor| cursor.id).collect::<Vec<_>>())
}

pub(crate) fn attachments(
    transaction: &Transaction<'_>,
    job: JobId,
) -> rusqlite::Result<Vec<(String, String)>> {
    transaction.all(
        "SELECT name, value FROM turno_attachments WHERE job = ?1",
        [job.as_bytes()],
        |row| Ok((text(row, 0)?.into_owned(), text(row, 1)?.into_owned())),
    )
}

pub(crate) fn holdings(
    transaction: &Transaction<'_>,
    holders: &Holders,
) -> rusqlite::Result<Vec<Holding>> {
    let server = match holders {
        Holders::Server(server) => Some(server.as_str()),
        Holders::Departed => None,
    };
    transaction.all(
        "SELECT id, token, cancel_requested FROM turno_jobs
         WHERE state = ?1 AND iif(?2 IS NULL, holder NOT IN (SELECT id FROM turno_servers), holder = ?2)",
        params![number(JobState::Running), server],
        |row| Ok(Holding { id: row::id(row, 0)?, token: Token(row.get(1)?), cancel_requested: row.get(2)? }),
    )
}
