//! The contract in its plainest form, in memory, for a store to be compared with.

use std::collections::BTreeMap;

use turno_core::store::{
    Change, Claim, Effect, Insert, Inserted, KeyChange, Lane, Status, StoredJob, Token,
};
use turno_core::{JobId, JobState, Timestamp};

/// It has no clock and no versions, so its keys never expire and its callers say which guards are stale.
#[derive(Default)]
pub(crate) struct Model {
    pub(crate) jobs: BTreeMap<JobId, Job>,
    pub(crate) keys: BTreeMap<String, JobId>,
}

/// The part of a job that a store has no say in.
#[derive(Debug, PartialEq)]
pub(crate) struct Job {
    lane: Lane,
    status: Status,
    token: Option<Token>,
    cancel_requested: bool,
}

impl From<&StoredJob> for Job {
    fn from(job: &StoredJob) -> Self {
        Self {
            lane: job.lane.clone(),
            status: job.status.clone(),
            token: job.holder.as_ref().map(|holder| holder.token),
            cancel_requested: job.holder.as_ref().is_some_and(|holder| holder.cancel_requested),
        }
    }
}

impl Model {
    pub(crate) fn insert(&mut self, job: &Insert, now: Timestamp) -> Inserted {
        if self.jobs.contains_key(&job.id) {
            return Inserted::New;
        }
        let names = job.keys.iter().flat_map(|keys| &keys.names);
        let mut holders = names.clone().filter_map(|name| self.keys.get(name));
        if let Some(&holder) = holders.find(|&&holder| holder != job.id) {
            return Inserted::Duplicate(holder);
        }
        self.keys.extend(names.map(|name| (name.clone(), job.id)));
        let (lane, status) = (job.lane.clone(), job.due.status(now));
        self.jobs.insert(job.id, Job { lane, status, token: None, cancel_requested: false });
        Inserted::New
    }

    pub(crate) fn claim(&mut self, claim: &Claim) -> Vec<JobId> {
        let mut claimed = vec![];
        for take in &claim.takes {
            let ready = |job: &Job| job.lane == take.lane && job.status.state == JobState::Ready;
            for (id, job) in self.in_order(ready).take(take.until.saturating_sub(claimed.len())) {
                (job.status.state, job.token) = (JobState::Running, Some(claim.token));
                claimed.push(id);
            }
        }
        claimed
    }

    /// Applies a change whose guards hold.
    pub(crate) fn apply(&mut self, change: &Change) {
        if let KeyChange::Release(names) = &change.keys {
            self.keys.retain(|name, holder| *holder != change.id || !names.contains(name));
        }
        let job = self.jobs.get_mut(&change.id).unwrap();
        match &change.effect {
            Effect::Keep => {}
            Effect::Move(status) => {
                (job.status, job.token, job.cancel_requested) = (status.clone(), None, false);
            }
            Effect::RequestCancel => job.cancel_requested = true,
            Effect::Delete => drop(self.jobs.remove(&change.id)),
        }
    }

    pub(crate) fn promote(&mut self, limit: usize, now: Timestamp) -> usize {
        let due = |job: &Job| job.status.state == JobState::Scheduled && job.status.at <= now;
        let mut promoted = 0;
        for (_, job) in self.in_order(due).take(limit) {
            job.status.state = JobState::Ready;
            promoted += 1;
        }
        promoted
    }

    /// Removes every job in `state`.
    pub(crate) fn prune(&mut self, state: JobState) -> usize {
        self.jobs.extract_if(.., |_, job| job.status.state == state).count()
    }

    fn in_order(
        &mut self,
        wanted: impl Fn(&Job) -> bool,
    ) -> impl Iterator<Item = (JobId, &mut Job)> {
        let mut jobs: Vec<_> = self.jobs.iter_mut().filter(|(_, job)| wanted(job)).collect();
        jobs.sort_by_key(|(id, job)| (job.status.at, **id));
        jobs.into_iter().map(|(&id, job)| (id, job))
    }
}
