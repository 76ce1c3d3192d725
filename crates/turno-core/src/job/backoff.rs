use std::time::Duration;

use serde::{Deserialize, Serialize};

const DEFAULT_FIRST: Duration = Duration::from_secs(1);
const DEFAULT_CAP: Duration = Duration::from_hours(6);

/// How long a job waits after a failed attempt.
///
/// The delay doubles with each failure, up to a cap. It is stretched at random by up to a quarter, so that jobs which
/// failed together do not return together. The default starts at one second and is capped at six hours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Backoff {
    first: Option<Duration>,
    cap: Option<Duration>,
}

impl Backoff {
    /// A backoff that sets nothing, and so inherits both the first delay and the cap. See [`Policy`](crate::Policy).
    pub const fn new() -> Self {
        Self { first: None, cap: None }
    }

    /// Delays that start at `first` and double.
    pub const fn exponential(first: Duration) -> Self {
        Self { first: Some(first), cap: None }
    }

    /// The same delay every time.
    pub const fn fixed(delay: Duration) -> Self {
        Self::exponential(delay).up_to(delay)
    }

    /// Sets the longest delay. No delay is shorter than the first, whatever the cap.
    #[must_use]
    pub const fn up_to(self, cap: Duration) -> Self {
        Self { cap: Some(cap), ..self }
    }

    pub(crate) fn or(self, fallback: Self) -> Self {
        Self { first: self.first.or(fallback.first), cap: self.cap.or(fallback.cap) }
    }

    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::new()
    }

    /// The delay after failed attempt number `attempt`, for a `chance` between 0 and 1.
    pub(crate) fn delay(self, attempt: u32, chance: f64) -> Duration {
        let (first, cap) = (self.first.unwrap_or(DEFAULT_FIRST), self.cap.unwrap_or(DEFAULT_CAP));
        let doubled = first.saturating_mul(2_u32.saturating_pow(attempt.saturating_sub(1)));
        // Leaving room under the cap keeps the longest delays spread out too.
        let base = doubled.min(cap / 5 * 4);
        base.saturating_add((base / 4).mul_f64(chance)).max(first)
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
    fn the_first_delay_and_the_cap_are_inherited_apart() {
        let merged = Backoff::new()
            .up_to(Duration::from_secs(100))
            .or(Backoff::exponential(Duration::from_secs(60)));
        assert_eq!((range(merged, 1), range(merged, 9)), ((60.0, 75.0), (80.0, 100.0)));
    }

    #[test]
    fn is_never_shorter_than_the_first_delay() {
        assert_eq!(range(Backoff::fixed(Duration::from_secs(5)), 9), (5.0, 5.0));
        assert_eq!(range(Backoff::exponential(Duration::from_hours(24)), 3), (86_400.0, 86_400.0));
        assert_eq!(Backoff::fixed(Duration::MAX).delay(2, 1.0), Duration::MAX);
    }
}
