//! turno.toml.

mod job;
mod schedule;
mod source;
mod store_url;
mod values;
mod worker;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use toml::Spanned;
use turno::config::Settings;
use turno::logging::Logging;
use turno::{Kind, NewJob, Queue, Schedule};

pub(crate) use job::JobSettings;
use schedule::ScheduleSettings;
pub(crate) use source::Source;
use source::nearest;
pub(crate) use store_url::StoreUrl;
pub(crate) use worker::Queues;
use worker::WorkerSettings;

const DEFAULT_STORE: &str = "sqlite://turno.db";

/// The configuration file, read and checked.
pub(crate) struct Config {
    pub(crate) source: Source,
    /// The file's folder, as an absolute path. Relative paths in the file start here.
    pub(crate) folder: PathBuf,
    store: Option<String>,
    pub(crate) worker: WorkerSettings,
    log: Logging,
    pub(crate) jobs: BTreeMap<Kind, Spanned<JobSettings>>,
    pub(crate) schedules: BTreeMap<String, Spanned<ScheduleSettings>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Contents {
    store: Option<String>,
    worker: WorkerSettings,
    log: Logging,
    jobs: BTreeMap<Kind, Spanned<JobSettings>>,
    schedules: BTreeMap<String, Spanned<ScheduleSettings>>,
}

impl Config {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        Self::parse(Source::read(path)?)
    }

    /// The defaults, for when there is no file at `path`.
    pub(crate) fn absent(path: &Path) -> Result<Self> {
        Self::parse(Source::empty(path))
    }

    fn parse(source: Source) -> Result<Self> {
        let Contents { store, worker, log, jobs, schedules } = source.parse()?;
        let mut folder =
            std::path::absolute(source.path()).context("cannot find the working directory")?;
        folder.pop();
        Ok(Self { source, folder, store, worker, log, jobs, schedules })
    }

    /// For the commands that cannot do with the defaults.
    pub(crate) fn require_file(&self) -> Result<()> {
        let file = self.source.path();
        ensure!(
            file.exists(),
            "there is no {}; write one with `turno init`, or name one with --config",
            file.display()
        );
        Ok(())
    }

    /// The host's settings, from `[worker]` and `[log]`.
    pub(crate) fn host(&self) -> Settings {
        let mut settings = self.worker.host(&self.folder);
        settings.log = self.log.clone();
        settings
    }

    pub(crate) fn store(&self) -> StoreUrl {
        StoreUrl::new(self.store.as_deref().unwrap_or(DEFAULT_STORE), &self.folder)
    }

    /// A job with the queue and the priority that the file gives to its kind.
    pub(crate) fn new_job(&self, kind: &Kind, payload: &str) -> NewJob {
        self.template(kind)(payload)
    }

    /// As [`new_job`](Self::new_job), unless a queue or a priority is given.
    pub(crate) fn routed_job(
        &self,
        kind: &Kind,
        payload: &str,
        queue: Option<&Queue>,
        priority: Option<i16>,
    ) -> NewJob {
        let mut job = self.new_job(kind, payload);
        if let Some(queue) = queue {
            job = job.queue(queue.as_str());
        }
        if let Some(priority) = priority {
            job = job.priority(priority);
        }
        job
    }

    /// The name, the schedule and the job of each `[schedules.NAME]` table.
    pub(crate) fn declared_schedules(&self) -> Result<Vec<(&str, Schedule, NewJob)>> {
        let declared = self.schedules.iter().map(|(name, table)| {
            let settings = table.get_ref();
            let fault = |error| {
                self.source.fault(table.span().start, format!("schedule `{name}`: {error}"))
            };
            Ok((
                &**name,
                settings.schedule().map_err(fault)?,
                settings.new_job(self).map_err(fault)?,
            ))
        });
        declared.collect()
    }

    /// As [`new_job`](Self::new_job), for any payload and without the configuration at hand.
    pub(crate) fn template(&self, kind: &Kind) -> impl Fn(&str) -> NewJob + use<> {
        let settings = self.jobs.get(kind).map(Spanned::get_ref);
        let queue = settings.and_then(|settings| settings.queue.clone());
        let priority = settings.map_or(0, |settings| settings.priority.0);
        let kind = kind.clone();
        move |payload| {
            let job = NewJob::from_json(kind.as_str(), payload).priority(priority);
            match &queue {
                Some(queue) => job.queue(queue.as_str()),
                None => job,
            }
        }
    }

    /// Doubts a kind that is not in the file but looks like one that is. Other kinds may be another program's.
    pub(crate) fn spelling_doubt(&self, kind: &Kind) -> Option<String> {
        let near = nearest(kind.as_str(), self.jobs.keys().map(Kind::as_str))?;
        let file = self.source.path().display();
        (near != kind.as_str())
            .then(|| format!("{file} has no job `{kind}`; did you mean `{near}`?"))
    }
}
