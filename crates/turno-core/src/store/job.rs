use uuid::Uuid;

use super::{Cursor, Lane};
use crate::{JobId, JobState, Json, ServerId, Timestamp};

/// A job as a store keeps it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredJob {
    /// As inserted.
    pub id: JobId,
    /// As inserted.
    pub lane: Lane,
    /// As inserted.
    pub payload: Json,
    /// As inserted.
    pub options: Option<String>,
    /// When it was inserted.
    pub created_at: Timestamp,
    /// Differs after every claim and every [`Effect`](super::Effect) but `Keep`. A promotion may leave it alone.
    pub version: Version,
    /// As last written, except that promotions and claims change the state.
    pub status: Status,
    /// Present exactly while the job is running.
    pub holder: Option<Holder>,
}

impl StoredJob {
    /// The job's place in a listing.
    pub fn cursor(&self) -> Cursor {
        Cursor { at: self.status.at, id: self.id }
    }
}

/// The part of a job that changes. The core writes it whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Status {
    /// The state.
    pub state: JobState,
    /// When the job ended, if it has; otherwise when it is or was due. Lanes and listings are ordered by it.
    pub at: Timestamp,
    /// Attempts spent.
    pub attempts: u32,
    /// Runs that have ended, whether or not they spent an attempt.
    pub runs: u32,
    /// The latest run that has ended.
    pub last_run: Option<LastRun>,
    /// What the handler returned.
    pub output: Option<Json>,
    /// The latest error, until the job succeeds.
    pub error: Option<String>,
}

impl Status {
    /// The status of a job that has just been inserted.
    pub fn new(state: JobState, at: Timestamp) -> Self {
        Self { state, at, attempts: 0, runs: 0, last_run: None, output: None, error: None }
    }
}

/// Where and when a run started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LastRun {
    /// The server.
    pub server: ServerId,
    /// The time.
    pub started_at: Timestamp,
}

/// Who holds a running job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holder {
    /// The server that claimed it.
    pub server: ServerId,
    /// The token of that claim.
    pub token: Token,
    /// When it was claimed.
    pub claimed_at: Timestamp,
    /// Set by [`Effect::RequestCancel`](super::Effect::RequestCancel).
    pub cancel_requested: bool,
    /// Set by [`Statements::complete`](super::Statements::complete).
    pub completed: bool,
}

/// Proof of ownership. It is random, so that no failover can hand out the same one twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Token(pub i64);

impl Token {
    /// A new token.
    pub fn generate() -> Self {
        // Each half of a UUID has a few fixed bits, in different places.
        let (high, low) = Uuid::new_v4().as_u64_pair();
        Self((high ^ low).cast_signed())
    }
}

/// Tells whether a job has changed. The store chooses the numbers, and never gives a job the same one twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(pub i64);
