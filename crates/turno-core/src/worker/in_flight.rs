use std::collections::HashMap;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::CurrentJob;
use crate::lease::Tenant;
use crate::store::{StoreError, Token};
use crate::{JobId, ServerId};

/// The jobs that this server has claimed and whose handlers have not ended.
///
/// The lease's thread shares it, so that it can stop them even while the dispatcher is stuck in a call to the store.
#[derive(Debug, Default)]
pub(super) struct InFlight {
    inner: Mutex<Inner>,
    /// Wakes the dispatcher when the lease comes or goes.
    pub(super) lease_changed: Notify,
    /// Wakes housekeeping when there may be jobs to recover.
    pub(super) peers_departed: Notify,
}

#[derive(Debug, Default)]
struct Inner {
    /// `None` while the server has no lease.
    server: Option<ServerId>,
    lease_trouble: Option<String>,
    jobs: HashMap<(JobId, Token), CurrentJob>,
}

impl InFlight {
    pub(super) fn server(&self) -> Option<ServerId> {
        self.inner.lock().server.clone()
    }

    pub(super) fn lease_trouble(&self) -> Option<String> {
        self.inner.lock().lease_trouble.clone()
    }

    pub(super) fn contains(&self, run: (JobId, Token)) -> bool {
        self.inner.lock().jobs.contains_key(&run)
    }

    pub(super) fn len(&self) -> usize {
        self.inner.lock().jobs.len()
    }

    /// Jobs that arrive after the lease under which they were claimed has gone are interrupted before they start.
    pub(super) fn add(&self, claimed_by: &ServerId, jobs: &[CurrentJob]) {
        let mut inner = self.inner.lock();
        inner.jobs.extend(jobs.iter().map(|job| (job.run_id(), job.clone())));
        if inner.server.as_ref() != Some(claimed_by) {
            jobs.iter().for_each(CurrentJob::interrupt);
        }
    }

    pub(super) fn remove<'a>(&self, jobs: impl Iterator<Item = &'a CurrentJob>) {
        let mut inner = self.inner.lock();
        for job in jobs {
            inner.jobs.remove(&job.run_id());
        }
    }

    pub(super) fn snapshot(&self) -> Vec<CurrentJob> {
        self.inner.lock().jobs.values().cloned().collect()
    }

    pub(super) fn interrupt_all(&self) {
        self.snapshot().iter().for_each(CurrentJob::interrupt);
    }
}

impl Tenant for InFlight {
    fn hold(&self, server: &ServerId) {
        let mut inner = self.inner.lock();
        inner.lease_trouble = None;
        if inner.server.replace(server.clone()).as_ref() != Some(server) {
            self.lease_changed.notify_one();
            self.note_departures();
        }
    }

    fn note_departures(&self) {
        self.peers_departed.notify_one();
    }

    fn falter(&self, error: &StoreError) {
        self.inner.lock().lease_trouble = Some(format!("cannot renew the lease: {error}"));
    }

    fn lapse(&self) {
        self.inner.lock().server = None;
        self.interrupt_all();
        self.lease_changed.notify_one();
    }
}
