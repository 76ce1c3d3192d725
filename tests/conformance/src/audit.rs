//! What a store keeps beside its jobs must always agree with them.

use std::collections::BTreeMap;

use turno_core::JobState::{Ready, Running, Scheduled};
use turno_core::store::{Backlog, Count, ReadyLane, StoredJob};

use crate::fixture::Fixture;
use crate::sample::ids;

impl Fixture {
    /// Checks the listing, the counts and the backlog against each other. Nothing else may be writing.
    pub(crate) async fn audit(&self) {
        let jobs = self.all_jobs().await;
        assert!(self.jobs(ids(&jobs)).await == jobs, "jobs differ when listed and when read by id");
        for job in &jobs {
            assert_eq!(job.holder.is_some(), job.status.state == Running, "the holder of {job:?}");
        }

        let mut counts = self.raw.counts().await.unwrap();
        counts.sort_by_key(|count| (count.lane.clone(), count.state));
        assert_eq!(counts, count(&jobs), "the counts differ from the jobs");
        assert_describes(self.backlog().await, &jobs);
    }
}

/// Checks that `backlog` is that of a store with exactly these jobs.
pub(crate) fn assert_describes(mut backlog: Backlog, jobs: &[StoredJob]) {
    let ready = count(jobs).into_iter().filter(|count| count.state == Ready);
    let ready: Vec<_> = ready
        .map(|count| ReadyLane { lane: count.lane, oldest: count.earliest.unwrap() })
        .collect();
    backlog.ready.sort_by_key(|ready| ready.lane.clone());
    assert_eq!(backlog.ready, ready, "the backlog differs from the ready jobs");

    let scheduled = jobs.iter().filter(|job| job.status.state == Scheduled);
    let next_due = scheduled.map(|job| job.status.at).min();
    assert_eq!(backlog.next_due, next_due, "the backlog differs from the scheduled jobs");
}

fn count(jobs: &[StoredJob]) -> Vec<Count> {
    let mut times = BTreeMap::<_, Vec<_>>::new();
    for job in jobs {
        times.entry((job.lane.clone(), job.status.state)).or_default().push(job.status.at);
    }
    let counts = times.into_iter().map(|((lane, state), times)| Count {
        lane,
        state,
        jobs: times.len() as u64,
        earliest: times.into_iter().min().filter(|_| matches!(state, Scheduled | Ready)),
    });
    counts.collect()
}
