use super::{Change, Lane, StoredJob, Token};
use crate::{JobId, ServerId, Timestamp};

/// A worker's round trip: outcomes go in, jobs come out.
#[derive(Clone, Debug, Default)]
pub struct Exchange {
    /// Each has a token, keeps or moves its job, and is applied or refused by itself. No job appears twice.
    pub changes: Vec<Change>,
    /// Made after the changes, so it can get the jobs that they make ready.
    pub claim: Option<Claim>,
}

/// A request for ready jobs. It gets none unless its server has joined and has not been revoked.
#[derive(Clone, Debug)]
pub struct Claim {
    /// Who asks.
    pub server: ServerId,
    /// The token under which the jobs will run. It is never used for a second claim.
    pub token: Token,
    /// Followed in order. A lane may appear more than once.
    pub takes: Vec<Take>,
    /// The claim ends with the job that brings its payloads to this many bytes.
    pub bytes: usize,
}

/// One step of a [`Claim`]: take from a lane, by time and then by id, until it is empty or the claim is large enough.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Take {
    /// The lane.
    pub lane: Lane,
    /// The size of the whole claim, earlier steps included, at which this step ends.
    pub until: usize,
}

/// The reply to an [`Exchange`].
#[derive(Clone, Debug)]
pub struct Exchanged {
    /// The jobs whose changes were not applied.
    pub refused: Vec<JobId>,
    /// The claimed jobs, now running, in the order in which they were taken.
    pub claimed: Vec<StoredJob>,
    /// What is left to do.
    pub backlog: Backlog,
}

/// What there is for workers to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Backlog {
    /// The store's clock, read as late as possible.
    pub now: Timestamp,
    /// Every lane that has a ready job, in any order.
    pub ready: Vec<ReadyLane>,
    /// When the earliest scheduled job is due.
    pub next_due: Option<Timestamp>,
    /// Whether the intake table has rows.
    pub has_staged: bool,
}

/// A lane that has a ready job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReadyLane {
    /// The lane.
    pub lane: Lane,
    /// Since when its first job has been due.
    pub oldest: Timestamp,
}

/// A hint that the [`Backlog`] has changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wakeup {
    /// This lane has new ready jobs, so a worker can claim them without looking first.
    Ready(Lane),
    /// Anything may have changed.
    Changed,
}
