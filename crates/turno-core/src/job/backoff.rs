use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How long a job waits after a failed attempt.
///
/// The delay doubles with each failure, up to a cap. It is stretched at random by up to a quarter, so that jobs which
/// failed together do not return together. The default starts at one second and is capped at six hours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Backoff {
    first: Duration,
    cap: Duration,
}

impl Backoff {
    /// Delays that start at `first` and double, up to six hours.
    pub const fn exponential(first: Duration) -> Self {
        Self { first, cap: Duration::from_hours(6) }
    }

    /// The same delay every time.
    pub const fn fixed(delay: Duration) -> Self {
        Self { first: delay, cap: delay }
    }

    /// Sets the longest delay. No delay is shorter than the first, whatever the cap.
    #[must_use]
    pub const fn up_to(self, cap: Duration) -> Self {
        Self { cap, ..self }
    }

    /// The delay after failed attempt number `attempt`, for a `chance` between 0 and 1.
    pub(crate) fn delay(self, attempt: u32, chance: f64) -> Duration {
        let doubled = self.first.saturating_mul(2_u32.saturating_pow(attempt.saturating_sub(1)));
        // Leaving room under the cap keeps the longest delays spread out too.
        let base = doubled.min(self.cap / 5 * 4);
        base.saturating_add((base / 4).mul_f64(chance)).max(self.first)
    }
}

impl Default for Backoff {
    fn default() -> Self {
        Self::exponential(Duration::from_secs(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(backoff: Backoff, attempt: u32) -> (f64, f64) {
        (backoff.delay(attempt, 0.0).as_secs_f64(), backoff.delay(attempt, 1.0).as_secs_f64())
    }

    #[test]
    fn doubles_with_jitter_up_to_the_cap() {
        assert_eq!(range(Backoff::default(), 1), (1.0, 1.25));
        assert_eq!(range(Backoff::default(), 4), (8.0, 10.0));
        assert_eq!(range(Backoff::default(), u32::MAX), (17_280.0, 21_600.0));
    }

    #[test]
    fn is_never_shorter_than_the_first_delay() {
        assert_eq!(range(Backoff::fixed(Duration::from_secs(5)), 9), (5.0, 5.0));
        assert_eq!(range(Backoff::exponential(Duration::from_hours(24)), 3), (86_400.0, 86_400.0));
        assert_eq!(Backoff::fixed(Duration::MAX).delay(2, 1.0), Duration::MAX);
    }
}
