use std::collections::{HashMap, HashSet, VecDeque};

use super::CurrentJob;
use crate::JobId;
use crate::outcome::Report;
use crate::store::{Change, Store, StoreResult, StoredJob};

const MAX_BATCH: usize = 2_000;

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

    fn change(&self) -> Change {
        match self.reread.as_deref() {
            Some(job @ StoredJob { holder: Some(holder), .. }) => self.report.settle(job, holder),
            _ => self.report.settle(&self.job.0.job, &self.job.0.holder),
        }
    }
}

/// Reports on their way to the store. One leaves only when the store has applied it or no longer wants it.
#[derive(Debug, Default)]
pub(super) struct Outbox {
    waiting: VecDeque<Ended>,
    refused: Vec<Ended>,
}

impl Outbox {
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
        self.waiting
            .iter()
            .take(MAX_BATCH)
            .take_while(|ended| seen.insert(ended.job.id()))
            .map(Ended::change)
            .collect()
    }

    pub(super) fn sent(&mut self, count: usize, refused: Vec<JobId>) {
        let refused: HashSet<_> = refused.into_iter().collect();
        self.refused
            .extend(self.waiting.drain(..count).filter(|ended| refused.contains(&ended.job.id())));
    }

    /// Reads the jobs whose reports were refused. Those that are still ours were changed, by a cancellation for
    /// example, and are judged again. The others were settled by a write whose reply was lost, or taken from us.
    pub(super) async fn reconsider(&mut self, store: &dyn Store) -> StoreResult<()> {
        if self.refused.is_empty() {
            return Ok(());
        }
        let jobs = store.jobs(self.refused.iter().map(|ended| ended.job.id()).collect()).await?;
        let mut held: HashMap<_, _> = jobs
            .into_iter()
            .filter_map(|job| Some(((job.id, job.holder.as_ref()?.token), job)))
            .collect();
        for ended in self.refused.drain(..) {
            match held.remove(&ended.job.run_id()) {
                Some(job) => self.waiting.push_back(Ended { reread: Some(Box::new(job)), ..ended }),
                None if ended.report.outcome.is_some() => {
                    tracing::warn!(id = %ended.job.id(), "a run's outcome was not applied: its job is no longer held");
                }
                None => {}
            }
        }
        Ok(())
    }
}
