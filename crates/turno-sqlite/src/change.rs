use rusqlite::{CachedStatement, OptionalExtension, params};
use turno_core::store::{
    Attachment, Change, Commit, Committed, Effect, KeyChange, Status, Token, Version,
};
use turno_core::{JobId, JobState};

use crate::insert::insert;
use crate::lanes::LaneId;
use crate::row::{self, micros, number};
use crate::transaction::Transaction;
use crate::{intake, keys, records};

/// Applies each change by itself, and returns the jobs of those that were refused.
pub(crate) fn apply_each(
    transaction: &mut Transaction<'_>,
    changes: &[Change],
) -> rusqlite::Result<Vec<JobId>> {
    let (mut changer, mut refused) = (Changer::new(transaction)?, vec![]);
    for change in changes {
        if changer.apply(transaction, change)? != Committed::Done {
            refused.push(change.id);
        }
    }
    Ok(refused)
}

pub(crate) fn commit(
    transaction: &mut Transaction<'_>,
    commit: &Commit,
) -> rusqlite::Result<Committed> {
    let mut changer = Changer::new(transaction)?;
    for change in &commit.changes {
        let result = changer.apply(transaction, change)?;
        if result != Committed::Done {
            transaction.abandon();
            return Ok(result);
        }
    }
    for write in &commit.records {
        if !records::write(transaction, write)? {
            transaction.abandon();
            return Ok(Committed::Conflict);
        }
    }
    insert(transaction, &commit.inserts)?;
    commit.admissions.iter().try_for_each(|admission| intake::admit(transaction, admission))?;
    Ok(Committed::Done)
}

/// Holds the two statements that nearly every change needs.
struct Changer<'a> {
    find: CachedStatement<'a>,
    move_job: CachedStatement<'a>,
}

struct Found {
    seq: i64,
    lane: LaneId,
    state: JobState,
}

impl<'a> Changer<'a> {
    fn new(transaction: &Transaction<'a>) -> rusqlite::Result<Self> {
        Ok(Self {
            find: transaction.prepare(
                "SELECT seq, lane, state FROM turno_jobs
                 WHERE id = ?1 AND (?2 IS NULL OR token = ?2) AND (?3 IS NULL OR version = ?3)",
            )?,
            move_job: transaction.prepare(
                "UPDATE turno_jobs
                 SET state = ?2, at = ?3, attempts = ?4, runs = ?5, last_server = ?6, last_started_at = ?7,
                     error = ?8, output = ?9, version = version + 1,
                     holder = NULL, token = NULL, claimed_at = NULL, cancel_requested = 0, completed = 0
                 WHERE seq = ?1",
            )?,
        })
    }

    /// Writes nothing unless it returns `Done`.
    fn apply(
        &mut self,
        transaction: &mut Transaction<'_>,
        change: &Change,
    ) -> rusqlite::Result<Committed> {
        let Some(job) = self.find(change)? else { return Ok(Committed::Conflict) };
        match (&change.keys, &change.effect) {
            (KeyChange::Take(keys), Effect::Move(status)) => {
                if let Some(holder) = keys::take(transaction, change.id, keys, status.at)? {
                    return Ok(Committed::KeyHeld(holder));
                }
            }
            (KeyChange::Release(names), _) => keys::release(transaction, change.id, names)?,
            _ => {}
        }
        change
            .attachments
            .iter()
            .try_for_each(|attachment| attach(transaction, change.id, attachment))?;
        match &change.effect {
            Effect::Keep => {}
            Effect::Move(status) => {
                self.move_job(job.seq, status)?;
                transaction.moved(job.lane, Some(job.state), Some(status.state), 1);
            }
            Effect::RequestCancel => {
                let sql = "UPDATE turno_jobs SET cancel_requested = 1, version = version + 1 WHERE seq = ?1";
                transaction.execute(sql, [job.seq])?;
            }
            Effect::Delete => {
                transaction.execute(
                    "DELETE FROM turno_attachments WHERE job = ?1",
                    [change.id.as_bytes()],
                )?;
                transaction.execute("DELETE FROM turno_jobs WHERE seq = ?1", [job.seq])?;
                transaction.moved(job.lane, Some(job.state), None, 1);
            }
        }
        if !change.follow_ups.is_empty() {
            insert(transaction, &change.follow_ups)?;
        }
        Ok(Committed::Done)
    }

    fn find(&mut self, change: &Change) -> rusqlite::Result<Option<Found>> {
        let (token, version) = (
            change.token.map(|Token(token)| token),
            change.version.map(|Version(version)| version),
        );
        self.find
            .query_row(params![change.id.as_bytes(), token, version], |row| {
                Ok(Found { seq: row.get(0)?, lane: row.get(1)?, state: row::state(row, 2)? })
            })
            .optional()
    }

    fn move_job(&mut self, seq: i64, status: &Status) -> rusqlite::Result<usize> {
        self.move_job.execute(params![
            seq,
            number(status.state),
            micros(status.at),
            status.attempts,
            status.runs,
            status.last_run.as_ref().map(|run| run.server.as_str()),
            status.last_run.as_ref().map(|run| micros(run.started_at)),
            status.error,
            status.output.as_ref().map(|output| output.as_str()),
        ])
    }
}

fn attach(
    transaction: &Transaction<'_>,
    job: JobId,
    attachment: &Attachment,
) -> rusqlite::Result<()> {
    let Attachment { name, value } = attachment;
    match value {
        Some(value) => transaction.execute(
            "INSERT OR REPLACE INTO turno_attachments (job, name, value) VALUES (?1, ?2, ?3)",
            params![job.as_bytes(), name, value],
        ),
        None => transaction.execute(
            "DELETE FROM turno_attachments WHERE job = ?1 AND name = ?2",
            params![job.as_bytes(), name],
        ),
    }
    .map(drop)
}
