use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// Where a job is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobState {
    /// Due later, which includes the wait between attempts.
    Scheduled,
    /// Held until something else has happened.
    Waiting,
    /// Due, and free for a worker to claim.
    Ready,
    /// Claimed by a worker.
    Running,
    /// Its handler succeeded.
    Succeeded,
    /// Out of attempts, or failed for good. It stays until someone retries or deletes it.
    Dead,
    /// Cancelled before it could succeed.
    Cancelled,
}

impl JobState {
    /// Every state, in the order of a job's life.
    pub const ALL: [Self; 7] = [
        Self::Scheduled,
        Self::Waiting,
        Self::Ready,
        Self::Running,
        Self::Succeeded,
        Self::Dead,
        Self::Cancelled,
    ];

    /// Whether the job has ended, so that nothing more happens to it by itself.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Dead | Self::Cancelled)
    }

    /// The state's name, in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Scheduled => "scheduled",
            Self::Waiting => "waiting",
            Self::Ready => "ready",
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Dead => "dead",
            Self::Cancelled => "cancelled",
        }
    }
}

impl FromStr for JobState {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::ALL.into_iter().find(|state| state.as_str().eq_ignore_ascii_case(name)).ok_or_else(
            || {
                Error::invalid(
                    "state",
                    format!("{name:?} is not one of {}", Self::ALL.map(Self::as_str).join(", ")),
                )
            },
        )
    }
}

impl fmt::Display for JobState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
