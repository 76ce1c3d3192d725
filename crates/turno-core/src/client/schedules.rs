//! Operations on schedules. Each reads, decides, and commits on condition that nothing has changed meanwhile.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use serde::Serialize;
use turno_host::health::{Check, Severity};

use super::Client;
use crate::error::as_dyn;
use crate::job::Options;
use crate::name::check_name;
use crate::schedule::{Definition, Entry, Origin, SPACE, Stored, look_at_jobs, words};
use crate::server::live_servers;
use crate::store::{Commit, Committed, Insert, Record, RecordWrite, Records, StoredJob};
use crate::{Error, JobId, NewJob, Schedule, ScheduleInfo, ServerInfo, Timestamp};

const MAX_PAGE: usize = 1_000;

/// Some schedules, in the order of their names.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SchedulePage {
    /// The schedules.
    pub schedules: Vec<ScheduleInfo>,
    /// The names of those that this version of Turno cannot read. Setting or removing one clears the fault.
    pub unreadable: Vec<String>,
    /// If there may be more, the name to go on after.
    pub next: Option<String>,
}

impl Client {
    /// Creates the schedule `name`, or changes it. Any worker of the store fires it.
    ///
    /// A change keeps the schedule's pause, its history and the ticks that are already due. Setting what is already
    /// there changes nothing, so the call is safe to repeat.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if a value is, or if a live worker declares this name; or the store's error.
    pub async fn set_schedule(
        &self,
        name: &str,
        schedule: impl Into<Schedule>,
        job: impl Into<NewJob>,
    ) -> Result<(), Error> {
        self.set_schedules([(name, schedule.into(), job.into())]).await
    }

    /// As [`set_schedule`](Self::set_schedule), for many in one write: all of them or none.
    ///
    /// # Errors
    ///
    /// The same, or if a name appears twice.
    pub async fn set_schedules(
        &self,
        schedules: impl IntoIterator<Item = (impl AsRef<str>, impl Into<Schedule>, impl Into<NewJob>)>,
    ) -> Result<(), Error> {
        let mut definitions = BTreeMap::new();
        for (name, schedule, job) in schedules {
            Definition::add(
                &mut definitions,
                name.as_ref(),
                Origin::RunTime,
                schedule.into(),
                job.into(),
            )?;
        }
        loop {
            let now = self.store.now().await?;
            self.refuse_declared(|name| definitions.contains_key(name), now).await?;
            let names = Records::Named(definitions.keys().cloned().collect());
            let records = self.store.records(SPACE, names).await?;
            let records: HashMap<_, _> =
                records.iter().map(|record| (&record.name, record)).collect();
            let write = |(name, definition): (&String, &Definition)| {
                let record = records.get(name).copied();
                // Workers keep writing busy schedules, so a write of many unchanged ones might never get through.
                let is_unchanged = record
                    .and_then(|record| Stored::decode(record).ok())
                    .is_some_and(|stored| stored.entry.definition == *definition);
                (!is_unchanged)
                    .then(|| Stored::define(name, definition.clone(), record, now).write())
            };
            let writes: Vec<_> = definitions.iter().filter_map(write).collect();
            if writes.is_empty() || self.commit_schedules(writes, vec![]).await? {
                return Ok(());
            }
        }
    }

    /// Removes a schedule. The jobs that it has made stay.
    ///
    /// # Errors
    ///
    /// [`Error::NoSchedule`], [`Error::Invalid`] if a live worker declares it, or the store's error.
    pub async fn remove_schedule(&self, name: &str) -> Result<(), Error> {
        loop {
            let record = self.schedule_record(name).await?;
            self.refuse_declared(|declared| declared == name, self.store.now().await?).await?;
            let delete =
                RecordWrite::Delete { space: SPACE, expected: record.version, name: record.name };
            if self.commit_schedules(vec![delete], vec![]).await? {
                return Ok(());
            }
        }
    }

    /// Stops a schedule from making jobs until it is resumed, through restarts and changes of its definition. Ticks
    /// that are waiting are skipped.
    ///
    /// # Errors
    ///
    /// [`Error::NoSchedule`], or the store's error.
    pub async fn pause_schedule(&self, name: &str) -> Result<(), Error> {
        self.edit_schedule(name, |entry, _| entry.pause()).await
    }

    /// Lets a paused schedule go on with its next tick. The ticks of the pause are skipped.
    ///
    /// # Errors
    ///
    /// [`Error::NoSchedule`], or the store's error.
    pub async fn resume_schedule(&self, name: &str) -> Result<(), Error> {
        self.edit_schedule(name, Entry::resume).await
    }

    /// Enqueues a schedule's job now, even if it is paused. Its ticks stay as they are.
    ///
    /// # Errors
    ///
    /// [`Error::WrongState`] if the job would overlap one that it must not, [`Error::NoSchedule`], or the store's error.
    pub async fn trigger_schedule(&self, name: &str) -> Result<JobId, Error> {
        loop {
            let (mut stored, now) = self.load_schedule(name).await?;
            let job = match stored.entry.trigger(now) {
                Ok(job) => job,
                Err(id) => {
                    let state = self.get(id).await?.state;
                    let remedy = "this schedule's jobs must not overlap, so wait until it ends, or cancel it";
                    return Err(Error::WrongState { id, state, remedy });
                }
            };
            let id = job.id;
            match self.commit_schedules(vec![stored.write()], vec![job]).await {
                Ok(false) => {}
                Ok(true) => return Ok(id),
                // Only the reply may have been lost, and a second trigger would make a second job.
                Err(error) => return self.get(id).await.map(|job| job.id).map_err(|_| error),
            }
        }
    }

    /// A schedule, with its next ticks, its last outcome and its skipped ticks.
    ///
    /// # Errors
    ///
    /// [`Error::NoSchedule`], or the store's error.
    pub async fn schedule(&self, name: &str) -> Result<ScheduleInfo, Error> {
        let (stored, now) = self.load_schedule(name).await?;
        Ok(describe(stored.entry, &self.workers(now).await?))
    }

    /// Up to `limit` schedules, and at most 1,000, whose names come after `after`.
    ///
    /// # Errors
    ///
    /// The store's error.
    pub async fn schedules(
        &self,
        after: Option<&str>,
        limit: usize,
    ) -> Result<SchedulePage, Error> {
        after.map_or(Ok(()), |name| check_name("schedule name", name))?;
        let (name, limit) = (after.unwrap_or_default().to_owned(), limit.min(MAX_PAGE));
        let records = self.store.records(SPACE, Records::After { name, limit }).await?;
        let next = records.last().filter(|_| records.len() == limit).map(|last| last.name.clone());

        let (mut readable, mut unreadable) = (vec![], vec![]);
        for record in records {
            match Stored::decode(&record) {
                Ok(stored) => readable.push(stored),
                Err(_) => unreadable.push(record.name),
            }
        }
        let now = self.store.now().await?;
        look_at_jobs(&*self.store, &mut readable, now).await?;
        let workers = self.workers(now).await?;
        let schedules =
            readable.into_iter().map(|stored| describe(stored.entry, &workers)).collect();
        Ok(SchedulePage { schedules, unreadable, next })
    }

    /// Checks that a job of the schedule has succeeded within the last `period`, by the store's clock. A schedule that
    /// is younger than that passes.
    ///
    /// # Errors
    ///
    /// [`Error::ScheduleLate`] if none has, [`Error::NoSchedule`], or the store's error.
    pub async fn check_schedule(&self, name: &str, period: Duration) -> Result<(), Error> {
        let (stored, now) = self.load_schedule(name).await?;
        let info = describe(stored.entry, &self.workers(now).await?);
        let since = info.last_success_at.unwrap_or(info.created_at);
        if since.checked_add(period).ok().is_none_or(|deadline| now <= deadline) {
            return Ok(());
        }
        let reason =
            format!("has not succeeded in the last {}: {}", words(period), info.obstacle());
        Err(Error::ScheduleLate { name: info.name, reason })
    }

    /// [`check_schedule`](Self::check_schedule) as a health check, to add to a host.
    ///
    /// A failure is a warning. With a graver [`severity`](Check::severity) it fails a probe, and can then hold up the
    /// very deploy that would mend the schedule.
    pub fn schedule_check(&self, name: &str, period: Duration) -> Check {
        let (client, schedule) = (self.clone(), name.to_owned());
        let check = move || {
            let (client, schedule) = (client.clone(), schedule.clone());
            async move { client.check_schedule(&schedule, period).await }
        };
        Check::new(format!("schedule {name}"), check).severity(Severity::Warning)
    }

    /// Tells the schedule of `job`, if it has one, that an operator has cancelled, retried or deleted it.
    pub(super) async fn tell_schedule(&self, job: &StoredJob) {
        let Some(tick) = Options::from_stored(job.options.as_deref()).tick else { return };
        let revived = job.status.state.has_ended()
            && self.get(job.id).await.is_ok_and(|job| !job.state.has_ended());
        let edit = |entry: &mut Entry, now| {
            if revived {
                entry.follow(job.id, tick.at, now);
            }
        };
        // The operation itself has succeeded, and the schedule looks for itself before long.
        if let Err(error) = self.edit_schedule(&tick.schedule, edit).await {
            tracing::debug!(error = as_dyn(&error), "cannot tell a schedule about its job");
        }
    }

    async fn edit_schedule(
        &self,
        name: &str,
        edit: impl Fn(&mut Entry, Timestamp),
    ) -> Result<(), Error> {
        loop {
            let (mut stored, now) = self.load_schedule(name).await?;
            edit(&mut stored.entry, now);
            if self.commit_schedules(vec![stored.write()], vec![]).await? {
                return Ok(());
            }
        }
    }

    /// A schedule that is up to date with its jobs, and the store's clock.
    async fn load_schedule(&self, name: &str) -> Result<(Stored, Timestamp), Error> {
        let mut stored = Stored::decode(&self.schedule_record(name).await?)?;
        let now = self.store.now().await?;
        look_at_jobs(&*self.store, std::slice::from_mut(&mut stored), now).await?;
        Ok((stored, now))
    }

    async fn schedule_record(&self, name: &str) -> Result<Record, Error> {
        check_name("schedule name", name)?;
        let mut records = self.store.records(SPACE, Records::Named(vec![name.to_owned()])).await?;
        records.pop().ok_or_else(|| Error::NoSchedule(name.to_owned()))
    }

    /// Returns false after a conflict.
    async fn commit_schedules(
        &self,
        records: Vec<RecordWrite>,
        inserts: Vec<Insert>,
    ) -> Result<bool, Error> {
        let commit = Commit { records, inserts, ..Commit::default() };
        Ok(self.store.commit(commit).await? == Committed::Done)
    }

    async fn workers(&self, now: Timestamp) -> Result<Vec<ServerInfo>, Error> {
        let mut servers = live_servers(&self.store.servers().await?, now);
        servers.retain(|server| server.concurrency > 0);
        Ok(servers)
    }

    /// The worker would only bring its own definition back.
    async fn refuse_declared(
        &self,
        is_meant: impl Fn(&str) -> bool,
        now: Timestamp,
    ) -> Result<(), Error> {
        for ServerInfo { id, schedules, .. } in self.workers(now).await? {
            if let Some(name) = schedules.iter().find(|name| is_meant(name)) {
                let reason = format!(
                    "server {id} declares `{name}`; change that server's code or configuration, or \
                     pause the schedule"
                );
                return Err(Error::invalid("schedule", reason));
            }
        }
        Ok(())
    }
}

fn describe(entry: Entry, workers: &[ServerInfo]) -> ScheduleInfo {
    let is_run_time = entry.definition.origin == Origin::RunTime;
    let served = workers.iter().any(|worker| is_run_time || worker.schedules.contains(&entry.name));
    ScheduleInfo::new(entry, served)
}
