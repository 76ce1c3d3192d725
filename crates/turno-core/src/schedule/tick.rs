use std::fmt;

use serde::{Deserialize, Serialize};

use crate::job::Options;
use crate::store::{Status, StoredJob};
use crate::text::BoundedText;
use crate::{JobId, JobState, Timestamp};

const MAX_ERROR_BYTES: usize = 1024;

/// The occasion for which a schedule made a job. See [`CurrentJob::tick`](crate::CurrentJob::tick).
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tick {
    /// The schedule's name.
    pub schedule: String,
    /// The instant that the job is for, however late it runs. If someone triggered it, the time when they did.
    pub at: Timestamp,
}

/// How the job of a tick ended. A schedule keeps it after retention has removed the job.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TickOutcome {
    /// The instant that the job was for.
    pub tick: Timestamp,
    /// The job.
    pub job: JobId,
    /// Succeeded, dead or cancelled. `None` if the job was removed before it was seen to end.
    pub state: Option<JobState>,
    /// When it ended, or was found to be gone.
    pub ended_at: Timestamp,
    /// Its last error, up to 1 KiB.
    pub error: Option<String>,
}

impl TickOutcome {
    pub(super) fn of(tick: Timestamp, job: JobId, status: &Status) -> Option<Self> {
        status.state.has_ended().then(|| Self {
            tick,
            job,
            state: Some(status.state),
            ended_at: status.at,
            error: status.error.as_ref().map(|error| BoundedText::of(error, MAX_ERROR_BYTES)),
        })
    }

    pub(super) fn removed(tick: Timestamp, job: JobId, now: Timestamp) -> Self {
        Self { tick, job, state: None, ended_at: now, error: None }
    }
}

/// Such as `job 019b7f3a-… died: no such table`.
impl fmt::Display for TickOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ending = match self.state {
            Some(JobState::Succeeded) => "succeeded",
            Some(JobState::Cancelled) => "was cancelled",
            Some(_) => "died",
            None => "was removed",
        };
        write!(f, "job {} {ending}", self.job)?;
        self.error.iter().try_for_each(|error| write!(f, ": {error}"))
    }
}

/// News of a job's end, on its way to the job's schedule. It carries the outcome, because retention may be quicker.
#[derive(Clone, Debug)]
pub(crate) struct Ending {
    pub(super) schedule: String,
    pub(super) outcome: TickOutcome,
}

impl Ending {
    /// `None` unless a schedule made `job`, and `status` ends it.
    pub(crate) fn of(job: &StoredJob, status: impl FnOnce() -> Option<Status>) -> Option<Self> {
        let tick = Options::from_stored(job.options.as_deref()).tick?;
        let outcome = TickOutcome::of(tick.at, job.id, &status()?)?;
        Some(Self { schedule: tick.schedule, outcome })
    }
}
