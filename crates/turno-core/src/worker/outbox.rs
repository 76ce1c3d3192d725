use std::collections::{HashMap, HashSet, VecDeque};

use tokio::sync::mpsc::UnboundedSender;

use super::CurrentJob;
use crate::JobId;
use crate::outcome::Report;
use crate::schedule::Ending;
use crate::store::{Change, Effect, Store, StoreResult, StoredJob};

const MAX_BATCH: usize = 2_000;
const MAX_BATCH_BYTES: usize = 4 << 20;

/// A run that has ended, until the store has its report.
#[derive(Debug)]
pub(super) struct Ended {
    pub(super) job: CurrentJob,
    pub(super) report: Report,
    /// The job as it was read again, after it changed during the run.
    reread: Option<Box<StoredJob>>,
}

impl Ended {
    pub(super) fn new(job: CurrentJob, report: Report) -> Self {
        Self { job, report, reread: None }
    }

    fn is_recorded_in(&self, job: &StoredJob) -> bool {
        let started_at = self.report.started_at.as_microsecond();
        job.status
            .last_run
            .as_ref()
            .is_some_and(|run| run.started_at.as_microsecond() == started_at)
    }

    fn news_for_schedule(&self) -> Option<Ending> {
        Ending::of(&self.job.0.job, || match self.change().effect {
            Effect::Move(status) => Some(status),
            _ => None,
        })
    }

    fn change(&self) -> Change {
        match self.reread.as_deref() {
            Some(job @ StoredJob { holder: Some(holder), .. }) => self.report.settle(job, holder),
            _ => self.report.settle(&self.job.0.job, &self.job.0.holder),
        }
    }
}

/// Reports on their way to the store. One leaves only when the store has applied it or no longer wants it.
#[derive(Debug)]
pub(super) struct Outbox {
    waiting: VecDeque<Ended>,
    refused: Vec<Ended>,
    scheduler: UnboundedSender<Ending>,
}

impl Outbox {
    pub(super) fn new(scheduler: UnboundedSender<Ending>) -> Self {
        Self { waiting: VecDeque::new(), refused: vec![], scheduler }
    }

    pub(super) fn extend(&mut self, ended: impl IntoIterator<Item = Ended>) {
        self.waiting.extend(ended);
    }

    pub(super) fn len(&self) -> usize {
        self.waiting.len() + self.refused.len()
    }

    pub(super) fn jobs(&self) -> impl Iterator<Item = &CurrentJob> {
        self.waiting.iter().chain(&self.refused).map(|ended| &ended.job)
    }

    /// The changes for the first reports, which stay here until they are [`sent`](Self::sent).
    pub(super) fn next_changes(&self) -> Vec<Change> {
        // After a lost lease there may be two runs of one job, which cannot travel together.
        let mut seen = HashSet::with_capacity(self.waiting.len().min(MAX_BATCH));
        let mut bytes = 0;
        let fits = |ended: &&Ended| {
            let fits = bytes < MAX_BATCH_BYTES && seen.insert(ended.job.id());
            bytes += ended.report.bytes();
            fits
        };
        self.waiting.iter().take(MAX_BATCH).take_while(fits).map(Ended::change).collect()
    }

    pub(super) fn sent(&mut self, count: usize, refused: Vec<JobId>) {
        let refused: HashSet<_> = refused.into_iter().collect();
        for ended in self.waiting.drain(..count) {
            if refused.contains(&ended.job.id()) {
                self.refused.push(ended);
            } else if let Some(ending) = ended.news_for_schedule() {
                drop(self.scheduler.send(ending));
            }
        }
    }

    /// Reads the jobs whose reports were refused. Those that are still ours were changed, by a cancellation for
    /// example, and are judged again. The others were settled by a write whose reply was lost, or taken from us.
    pub(super) async fn reconsider(&mut self, store: &dyn Store) -> StoreResult<()> {
        if self.refused.is_empty() {
            return Ok(());
        }
        let jobs = store.jobs(self.refused.iter().map(|ended| ended.job.id()).collect()).await?;
        let mut jobs: HashMap<_, _> = jobs.into_iter().map(|job| (job.id, job)).collect();
        for ended in self.refused.drain(..) {
            let (id, token) = ended.job.run_id();
            let is_ours =
                |job: &StoredJob| job.holder.as_ref().is_some_and(|holder| holder.token == token);
            if jobs.get(&id).is_some_and(is_ours) {
                self.waiting.push_back(Ended { reread: jobs.remove(&id).map(Box::new), ..ended });
            } else if ended.report.outcome.is_some()
                && !jobs.get(&id).is_some_and(|job| ended.is_recorded_in(job))
            {
                tracing::warn!(%id, "the outcome of a run was refused, because its job had been taken over");
            }
        }
        Ok(())
    }
}
