//! Enqueueing and completing inside a caller's own transaction.
//!
//! Such an enqueue only appends to an intake table, so it can neither wait for another transaction nor fail over a
//! duplicate. Workers then admit the committed rows.

use super::{Insert, Keys};
use crate::{JobId, Json, Timestamp};

/// A SQL database's dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// SQLite, with parameters `?1`, `?2`, ….
    Sqlite,
    /// PostgreSQL, with parameters `$1`, `$2`, ….
    Postgres,
}

/// SQL for a caller's own connection. Every parameter is text or null, so that any driver can bind it.
#[derive(Clone, Debug)]
pub struct Statements {
    /// The dialect.
    pub dialect: Dialect,
    /// Appends one row to the intake table.
    ///
    /// Its parameters are id, kind, queue, priority, payload, due time (microseconds since 1970, or null), delay
    /// (microseconds, or null) and options (or null). The delay may be too large for 64 bits. A store may round either
    /// up by two milliseconds, but never down.
    pub stage: String,
    /// Sets [`Holder::completed`](super::Holder::completed) and changes the job's version. Its parameters are id and
    /// token.
    ///
    /// It affects one row if the job runs under that token and is not yet completed, and none otherwise. From then
    /// until the transaction ends, no change to that job is applied.
    pub complete: String,
}

/// A row of the intake table. Plain SQL may have written it, so the core trusts nothing but its sizes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Staged {
    /// The id that its producer was given.
    pub id: JobId,
    /// Its kind.
    pub kind: String,
    /// Its queue.
    pub queue: String,
    /// Its priority.
    pub priority: i16,
    /// Its payload.
    pub payload: Json,
    /// When it is due, if not at once.
    pub run_at: Option<Timestamp>,
    /// A `once` key from plain SQL.
    pub once_key: Option<String>,
    /// A `unique` key from plain SQL.
    pub unique_key: Option<String>,
    /// Options from [`Statements::stage`].
    pub options: Option<String>,
}

/// Removes the intake row with this job's id, and inserts the job. If that row is gone, it does nothing.
#[derive(Clone, Debug)]
pub struct Admission {
    /// The job.
    pub job: Insert,
    /// If the job is a duplicate, its key's holder takes these keys, with their window counted from now. They let the
    /// id that the producer was given lead to the holder.
    pub forwarding: Option<Keys>,
}
