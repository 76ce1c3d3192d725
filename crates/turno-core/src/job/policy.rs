use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Backoff, Error};

const DEFAULT_ATTEMPTS: u32 = 20;

/// How often, and for how long, a job is tried.
///
/// Each setting comes from the first of these that has it: the enqueue call, the job's type, the worker, and Turno's
/// defaults (20 attempts, the default [`Backoff`], no timeout).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Policy {
    #[serde(skip_serializing_if = "Option::is_none")]
    attempts: Option<u32>,
    #[serde(default, skip_serializing_if = "Backoff::is_empty")]
    backoff: Backoff,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) timeout: Option<Duration>,
}

impl Policy {
    /// A policy that sets nothing.
    pub const fn new() -> Self {
        Self { attempts: None, backoff: Backoff::new(), timeout: None }
    }

    /// Sets how many attempts the job gets, the first included.
    pub const fn attempts(self, attempts: u32) -> Self {
        Self { attempts: Some(attempts), ..self }
    }

    /// Sets the delay between attempts.
    pub const fn backoff(self, backoff: Backoff) -> Self {
        Self { backoff, ..self }
    }

    /// Sets how long one attempt may take.
    pub const fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    pub(crate) fn or(self, fallback: Self) -> Self {
        Self {
            attempts: self.attempts.or(fallback.attempts),
            backoff: self.backoff.or(fallback.backoff),
            timeout: self.timeout.or(fallback.timeout),
        }
    }

    pub(crate) fn is_last(&self, attempt: u32) -> bool {
        attempt >= self.attempts.unwrap_or(DEFAULT_ATTEMPTS)
    }

    pub(crate) fn delay_after(&self, attempt: u32) -> Duration {
        self.backoff.delay(attempt, fastrand::f64())
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::new()
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self.attempts == Some(0) {
            return Err(Error::invalid(
                "attempts",
                "0 would never run the job; use 1 to run it without retries",
            ));
        }
        if self.timeout == Some(Duration::ZERO) {
            return Err(Error::invalid(
                "timeout",
                "0 would end every attempt at once; leave it out for no timeout",
            ));
        }
        Ok(())
    }
}
