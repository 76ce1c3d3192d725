use std::fmt;
use std::str::FromStr;

use super::{Lane, Token};
use crate::{Error, JobId, JobState, Kind, Queue, ServerId, Timestamp};

/// One page of jobs. Its cost should grow with the number of lanes and the limit, not with the number of jobs.
#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// Only jobs in this state.
    pub state: Option<JobState>,
    /// Only jobs of this kind.
    pub kind: Option<Kind>,
    /// Only jobs in this queue.
    pub queue: Option<Queue>,
    /// Only jobs whose [`Status::at`](super::Status::at) is this or later.
    pub since: Option<Timestamp>,
    /// Only jobs whose cursor is less than this.
    pub before: Option<Cursor>,
    /// At most this many.
    pub limit: usize,
}

/// A place in a listing. It can be printed and parsed, to carry it between requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    /// A job's [`Status::at`](super::Status::at).
    pub at: Timestamp,
    /// Its id.
    pub id: JobId,
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}_{}", self.at, self.id)
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse =
            |(at, id): (&str, &str)| Some(Self { at: at.parse().ok()?, id: id.parse().ok()? });
        let refusal =
            || Error::invalid("cursor", format!("{text:?} did not come from a page of jobs"));
        text.split_once('_').and_then(parse).ok_or_else(refusal)
    }
}

/// The jobs of one lane that are in one state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Count {
    /// The lane.
    pub lane: Lane,
    /// The state.
    pub state: JobState,
    /// How many there are. Never 0.
    pub jobs: u64,
    /// The least [`Status::at`](super::Status::at) among them, if they are scheduled or ready.
    pub earliest: Option<Timestamp>,
}

/// Whose running jobs to find.
#[derive(Clone, Debug)]
pub enum Holders {
    /// This server's.
    Server(ServerId),
    /// Those of servers that have left or been revoked.
    Departed,
}

/// A running job, in brief.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Holding {
    /// The job.
    pub id: JobId,
    /// The token under which it runs.
    pub token: Token,
    /// See [`Holder::cancel_requested`](super::Holder::cancel_requested).
    pub cancel_requested: bool,
}

/// Which ended jobs to remove.
#[derive(Clone, Debug)]
pub struct Prune {
    /// Jobs in each of these states go if they ended before the time beside it.
    pub ended_before: Vec<(JobState, Timestamp)>,
    /// Bounds the work of one call. A store that removes jobs in groups may pass it.
    pub limit: usize,
}
