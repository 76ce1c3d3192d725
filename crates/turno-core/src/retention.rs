use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::store::Prune;
use crate::{JobState, Timestamp};

const BATCH: usize = 5_000;

/// For how long jobs are kept after they end.
///
/// By default, succeeded and cancelled jobs stay for 24 hours, and dead ones until someone retries or deletes them.
/// Where the live workers of a store disagree, the longest time holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Retention {
    succeeded: Duration,
    cancelled: Duration,
    dead: Duration,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            succeeded: Duration::from_hours(24),
            cancelled: Duration::from_hours(24),
            dead: Self::FOREVER,
        }
    }
}

impl Retention {
    /// Keeps jobs until someone deletes them.
    pub const FOREVER: Duration = Duration::MAX;

    /// Sets the time for succeeded jobs.
    pub fn succeeded(self, succeeded: Duration) -> Self {
        Self { succeeded, ..self }
    }

    /// Sets the time for cancelled jobs.
    pub fn cancelled(self, cancelled: Duration) -> Self {
        Self { cancelled, ..self }
    }

    /// Sets the time for dead jobs.
    pub fn dead(self, dead: Duration) -> Self {
        Self { dead, ..self }
    }

    pub(crate) fn longest(self, other: Self) -> Self {
        Self {
            succeeded: self.succeeded.max(other.succeeded),
            cancelled: self.cancelled.max(other.cancelled),
            dead: self.dead.max(other.dead),
        }
    }

    /// How often to prune: soon enough after jobs expire, seldom enough to leave an idle store alone.
    pub(crate) fn period(self) -> Duration {
        let shortest = self.succeeded.min(self.cancelled).min(self.dead);
        (shortest / 10).clamp(Duration::from_millis(250), Duration::from_secs(30))
    }

    pub(crate) fn prune_at(self, now: Timestamp) -> Prune {
        let times = [
            (JobState::Succeeded, self.succeeded),
            (JobState::Cancelled, self.cancelled),
            (JobState::Dead, self.dead),
        ];
        let cutoff = |(state, time)| {
            Some((state, now.checked_sub(time).ok().filter(|at| *at > Timestamp::UNIX_EPOCH)?))
        };
        Prune { ended_before: times.into_iter().filter_map(cutoff).collect(), limit: BATCH }
    }
}
