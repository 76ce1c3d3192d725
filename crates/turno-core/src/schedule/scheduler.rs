//! The part of a worker that fires schedules. Every worker does, and the store's guards let one of them win each tick.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use jiff::SignedDuration;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};
use turno_host::ServiceContext;

use super::{Definition, Ending, Origin, SPACE, Stored, look_at_jobs};
use crate::Timestamp;
use crate::error::as_dyn;
use crate::store::{Commit, Committed, Record, RecordWrite, Records, Store, StoreResult, Token};

/// An idle server reads this many records. It reads more only while all that it reads are due.
const SMALLEST_BATCH: usize = 4;
const LARGEST_BATCH: usize = 1_000;

/// A larger batch goes in several commits at once, which a database server can spread over its cores.
const COMMIT_SIZE: usize = LARGEST_BATCH / 2;

/// A batch takes no further schedule once it has this many jobs.
const MAX_JOBS: usize = 2_000;

/// A server that has not seen the store for this long beyond its poll was as good as down.
const ABSENCE: Duration = Duration::from_secs(10);

/// For how long a record that cannot be read steps aside. A server of another version may be able to read it.
const SET_ASIDE: SignedDuration = SignedDuration::from_secs(30);

/// For how long a stopping server tries to store the last outcomes.
const LAST_REPORT: Duration = Duration::from_secs(1);

pub(crate) struct Scheduler {
    store: Arc<dyn Store>,
    declared: BTreeMap<String, Definition>,
    /// The declared names whose definitions this server has yet to store. After that, a later server's wins.
    unannounced: BTreeSet<String>,
    poll_interval: Duration,
    batch: usize,
    report_batch: usize,
    news: mpsc::UnboundedReceiver<Ending>,
    /// News that has been received and is not yet in the store.
    endings: Vec<Ending>,
    watch: Option<Watch>,
    /// Whether time stands still at its first reading, so that later ticks are left for later.
    is_frozen: bool,
    jobs_made: u64,
}

/// A time, by the store's clock, through which this server has been up without a break.
#[derive(Clone, Copy)]
struct Watch {
    since: Timestamp,
    now: Timestamp,
}

impl Scheduler {
    /// Returns the scheduler, and where to send the endings of scheduled jobs.
    pub(crate) fn new(
        store: Arc<dyn Store>,
        declared: BTreeMap<String, Definition>,
        poll_interval: Duration,
    ) -> (Self, mpsc::UnboundedSender<Ending>) {
        let (sender, news) = mpsc::unbounded_channel();
        let scheduler = Self {
            store,
            unannounced: declared.keys().cloned().collect(),
            declared,
            poll_interval,
            batch: SMALLEST_BATCH,
            report_batch: LARGEST_BATCH,
            news,
            endings: vec![],
            watch: None,
            is_frozen: false,
            jobs_made: 0,
        };
        (scheduler, sender)
    }

    /// Fires schedules or, while the host is paused or stopping, only stores outcomes. It never returns. Cancel safe.
    pub(crate) async fn serve(&mut self, host: &ServiceContext) {
        loop {
            tokio::select! {
                biased;
                () = host.stopping() => {}
                () = host.paused() => {}
                () = self.fire_forever() => {}
            }
            self.watch = None;
            self.finish().await;
            tokio::select! {
                () = sleep(self.poll_interval) => {}
                () = host.resumed(), if !host.is_stopping() => {}
            }
        }
    }

    async fn fire_forever(&mut self) {
        loop {
            let pause = self.fire_due().await;
            tokio::select! {
                () = sleep(pause) => {}
                Some(ending) = self.news.recv() => self.endings.push(ending),
            }
        }
    }

    /// Fires only what was due at the first call, so that a worker which runs until empty can end. Returns whether
    /// that made any job. Cancel safe.
    pub(crate) async fn fire_backlog(&mut self, host: &ServiceContext) -> bool {
        let before = self.jobs_made;
        self.is_frozen = true;
        let fire = async {
            host.resumed().await;
            self.fire_due().await;
        };
        tokio::select! {
            biased;
            () = host.stopping() => false,
            () = fire => self.jobs_made > before,
        }
    }

    /// Stores the outcomes that are still on their way, and fires nothing.
    pub(crate) async fn finish(&mut self) {
        let report = async {
            while self.has_news() {
                let now = self.store.now().await?;
                self.report_endings(Watch { since: now, now }, false).await?;
            }
            StoreResult::Ok(())
        };
        // What is left over, the schedules find when they look at their jobs.
        drop(timeout(LAST_REPORT, report).await);
    }

    /// Goes on until nothing is due, through any failure of the store. Returns how long there is nothing to do.
    async fn fire_due(&mut self) -> Duration {
        let mut has_failed = false;
        loop {
            match self.pass().await {
                Ok(Duration::ZERO) => {}
                Ok(pause) => return pause,
                Err(error) => {
                    if !std::mem::replace(&mut has_failed, true) {
                        tracing::warn!(
                            error = as_dyn(&error),
                            "cannot fire schedules; trying again"
                        );
                    }
                    sleep(self.poll_interval.min(Duration::from_millis(250))).await;
                }
            }
        }
    }

    /// One batch of each sort of work. Returns zero if there may be more.
    async fn pass(&mut self) -> StoreResult<Duration> {
        let watch = self.read_clock().await?;
        let read_at = Instant::now();
        let declared = self.fire_declared(watch).await?;
        let run_time = self.fire_run_time(watch).await?;
        // In a rush, making jobs on time matters more than noting how they ended.
        let is_rush = self.batch == LARGEST_BATCH && self.news.len() < 100 * LARGEST_BATCH;
        if !is_rush && self.has_news() {
            self.report_endings(watch, true).await?;
            return Ok(Duration::ZERO);
        }

        let due = declared.into_iter().chain(run_time).min();
        let wait = due.map_or(Ok(Duration::MAX), |due| due.duration_since(watch.now).try_into());
        let wait = wait.unwrap_or_default().min(self.poll_interval);
        let is_timed = !self.is_frozen && wait < self.poll_interval;
        Ok(if is_timed { wait.saturating_sub(read_at.elapsed()) } else { wait })
    }

    async fn read_clock(&mut self) -> StoreResult<Watch> {
        if let Some(watch) = self.watch.filter(|_| self.is_frozen) {
            return Ok(watch);
        }
        let now = self.store.now().await?;
        let is_unbroken = |watch: &Watch| {
            now.duration_since(watch.now).unsigned_abs() <= self.poll_interval + ABSENCE
        };
        let since = self.watch.filter(is_unbroken).map_or(now, |watch| watch.since);
        Ok(*self.watch.insert(Watch { since, now }))
    }

    /// Returns when to come again.
    async fn fire_declared(&mut self, watch: Watch) -> StoreResult<Option<Timestamp>> {
        if self.declared.is_empty() {
            return Ok(None);
        }
        let records = self.read(self.declared.keys().cloned().collect()).await?;
        let (mut due, mut later) = (vec![], vec![]);
        for (name, definition) in &self.declared {
            let record = records.get(name);
            let is_announced = !self.unannounced.contains(name);
            match record.map(Stored::decode) {
                Some(Ok(stored))
                    if is_announced && stored.entry.definition.origin == Origin::Declared =>
                {
                    match stored.entry.due() {
                        Some(time) if time <= watch.now => due.push(stored),
                        time => later.extend(time),
                    }
                }
                // A later server wrote it, in a form that only it knows.
                Some(Err(_)) if is_announced => {}
                _ => due.push(Stored::define(name, definition.clone(), record, watch.now)),
            }
        }
        if due.is_empty() {
            return Ok(later.into_iter().min());
        }
        for name in self.tend(due, watch, true).await?.unwrap_or_default() {
            self.unannounced.remove(&name);
        }
        Ok(Some(watch.now))
    }

    /// Returns when to come again.
    async fn fire_run_time(&mut self, watch: Watch) -> StoreResult<Option<Timestamp>> {
        let mut records = self.store.records(SPACE, Records::Soonest { limit: self.batch }).await?;
        let soonest = records.first().and_then(|record| record.due);
        records.retain(|record| record.due.is_some_and(|due| due <= watch.now));
        let is_full = records.len() == self.batch;

        let mut due = vec![];
        for record in records {
            match Stored::decode(&record) {
                Ok(stored) => due.push(stored),
                Err(error) => {
                    tracing::error!(error = as_dyn(&error), "a schedule cannot fire");
                    self.set_aside(record, watch.now).await?;
                }
            }
        }
        let batch = match self.tend(due, watch, true).await? {
            Some(_) if is_full => self.batch * 16,
            Some(_) => SMALLEST_BATCH,
            // One changed record fails the whole commit, so a smaller one has a better chance.
            None => self.batch / 2,
        };
        self.batch = batch.clamp(SMALLEST_BATCH, LARGEST_BATCH);
        Ok(soonest)
    }

    fn has_news(&self) -> bool {
        !self.endings.is_empty() || !self.news.is_empty()
    }

    async fn report_endings(&mut self, watch: Watch, fires: bool) -> StoreResult<()> {
        let room = LARGEST_BATCH.saturating_sub(self.endings.len());
        self.endings.extend(std::iter::from_fn(|| self.news.try_recv().ok()).take(room));
        let endings = &self.endings[..self.endings.len().min(self.report_batch)];
        let mut names: BTreeSet<_> = endings.iter().map(|ending| ending.schedule.clone()).collect();

        let mut schedules: BTreeMap<_, _> = (self.read(names.clone()).await?.into_iter())
            .filter_map(|(name, record)| Some((name, Stored::decode(&record).ok()?)))
            .collect();
        for Ending { schedule, outcome } in &self.endings {
            if let Some(stored) = schedules.get_mut(schedule) {
                stored.entry.note_end(outcome.clone(), watch.now);
            }
        }
        // News for a schedule that is gone needs no write.
        names.retain(|name| !schedules.contains_key(name));
        match self.tend(schedules.into_values().collect(), watch, fires).await? {
            Some(written) => {
                names.extend(written);
                self.report_batch = (self.report_batch * 2).min(LARGEST_BATCH);
            }
            None => self.report_batch = self.report_batch.div_ceil(2),
        }
        self.endings.retain(|ending| !names.contains(&ending.schedule));
        Ok(())
    }

    /// Commits the schedules, having advanced them if this server `fires` and they are its to fire. Returns the
    /// names written, or `None` after a conflict, which may have spared some of them.
    ///
    /// If the reply is lost, the next read shows what happened: the record and the jobs are there together or not at
    /// all.
    async fn tend(
        &mut self,
        mut schedules: Vec<Stored>,
        watch: Watch,
        fires: bool,
    ) -> StoreResult<Option<BTreeSet<String>>> {
        look_at_jobs(&*self.store, &mut schedules, watch.now).await?;
        let (mut commits, mut commit) = (vec![], Commit::default());
        let (mut names, mut jobs) = (BTreeSet::new(), 0);
        // The store would leave out a second job with the same key, and its tick would be lost.
        let mut keys_taken = HashMap::new();
        for mut stored in schedules {
            let is_ours = stored.entry.definition.origin == Origin::RunTime
                || self.declared.contains_key(&stored.entry.name);
            if fires && is_ours {
                let entry = &mut stored.entry;
                let keys = entry.definition.job.key_names();
                let taken_by = keys.iter().find_map(|key| keys_taken.get(key).copied());
                entry.key_holder = entry.key_holder.or(taken_by);
                for job in entry.advance(watch.now, watch.since) {
                    keys_taken.extend(keys.iter().map(|key| (key.clone(), job.id)));
                    commit.inserts.push(job);
                    jobs += 1;
                }
            }
            commit.records.push(stored.write());
            names.insert(stored.entry.name);
            if jobs >= MAX_JOBS {
                break;
            }
            // A schedule that waits for another's job must be committed with it.
            if commit.records.len() >= COMMIT_SIZE && keys_taken.is_empty() {
                commits.push(std::mem::take(&mut commit));
            }
        }
        // Counted first, because jobs may exist although the commit returns an error.
        self.jobs_made += jobs as u64;
        commits.extend(Some(commit).filter(|commit| !commit.records.is_empty()));
        let results = join_all(commits.into_iter().map(|commit| self.store.commit(commit))).await;
        let results = results.into_iter().collect::<StoreResult<Vec<_>>>()?;
        Ok(results.iter().all(|&result| result == Committed::Done).then_some(names))
    }

    /// Moves a record back in the order of due times, so that it hides no other. Its value stays as it is.
    async fn set_aside(&self, record: Record, now: Timestamp) -> StoreResult<()> {
        let (expected, due) = (Some(record.version), now.checked_add(SET_ASIDE).ok());
        let record = Record { version: Token::generate(), due, ..record };
        let records = vec![RecordWrite::Put { space: SPACE, expected, record }];
        self.store.commit(Commit { records, ..Commit::default() }).await.map(drop)
    }

    async fn read(&self, names: BTreeSet<String>) -> StoreResult<BTreeMap<String, Record>> {
        let records =
            self.store.records(SPACE, Records::Named(names.into_iter().collect())).await?;
        Ok(records.into_iter().map(|record| (record.name.clone(), record)).collect())
    }
}
