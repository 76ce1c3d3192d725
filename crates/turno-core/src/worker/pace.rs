use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

const WINDOW: Duration = Duration::from_millis(50);
const MAX_PREFETCH_JOBS: usize = 2_000;
const MAX_PREFETCH_BYTES: usize = 4 << 20;

/// How long a claimed job may wait for a slot before it is handed back to the other servers.
pub(super) const HAND_BACK_AFTER: Duration = Duration::from_millis(100);

/// Decides how many jobs to claim beyond the free slots: as many as were run, start to end, in the last 50 ms.
///
/// So a worker with slow jobs prefetches nothing, and one with quick jobs doubles its claims until they are large.
#[derive(Debug, Default)]
pub(super) struct Pace {
    recent: VecDeque<(Instant, usize)>,
    jobs_in_window: usize,
    usual_payload: usize,
}

impl Pace {
    pub(super) fn note_ended(&mut self, runs: impl Iterator<Item = Duration>, now: Instant) {
        let quick = runs.filter(|&length| length < WINDOW).count();
        if quick > 0 {
            self.recent.push_back((now, quick));
            self.jobs_in_window += quick;
        }
    }

    pub(super) fn note_claimed(&mut self, jobs: usize, bytes: usize) {
        self.usual_payload = bytes.checked_div(jobs).unwrap_or(self.usual_payload);
    }

    pub(super) fn prefetch(&mut self, now: Instant) -> usize {
        while let Some((_, jobs)) = self.recent.pop_front_if(|(at, _)| now - *at > WINDOW) {
            self.jobs_in_window -= jobs;
        }
        self.jobs_in_window
            .min(MAX_PREFETCH_JOBS)
            .min(MAX_PREFETCH_BYTES / self.usual_payload.max(1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quick(runs: usize) -> impl Iterator<Item = Duration> {
        std::iter::repeat_n(Duration::ZERO, runs)
    }

    #[test]
    fn prefetches_what_was_run_lately_and_then_nothing() {
        let (start, mut pace) = (Instant::now(), Pace::default());
        assert_eq!(pace.prefetch(start), 0);
        pace.note_ended(quick(30), start);
        pace.note_ended(quick(12).chain([WINDOW * 2]), start + WINDOW);
        assert_eq!(pace.prefetch(start + WINDOW), 42);
        assert_eq!(pace.prefetch(start + WINDOW * 2), 12);
        assert_eq!(pace.prefetch(start + WINDOW * 3), 0);
    }

    #[test]
    fn large_payloads_are_prefetched_sparingly() {
        let (now, mut pace) = (Instant::now(), Pace::default());
        pace.note_ended(quick(100_000), now);
        assert_eq!(pace.prefetch(now), MAX_PREFETCH_JOBS);
        pace.note_claimed(2, 1 << 20);
        assert_eq!(pace.prefetch(now), 8);
    }
}
