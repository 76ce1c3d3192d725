use std::collections::BTreeMap;

use serde::Serialize;

use super::Client;
use crate::intake::{admit_all, forwarding_name};
use crate::job::{Entry, Options};
use crate::store::StoredJob;
use crate::{
    Attempt, Error, JobId, JobState, Json, Key, Kind, Outcome, Progress, Queue, ServerId, Tick,
    Timestamp,
};

/// A job as it stands.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct JobInfo {
    /// Its id.
    pub id: JobId,
    /// Its kind.
    pub kind: Kind,
    /// Its queue.
    pub queue: Queue,
    /// Its priority within the queue.
    pub priority: i16,
    /// Its state.
    pub state: JobState,
    /// The attempts that it has spent, and the one that is running. A manual retry starts the count again.
    pub attempts: u32,
    /// Its payload.
    pub payload: Json,
    /// What its handler returned, unless that was nothing.
    pub output: Option<Json>,
    /// Its latest error, until it succeeds.
    pub error: Option<String>,
    /// Its `once` or `unique` key.
    pub key: Option<Key>,
    /// The schedule that made it, and the instant that it is for.
    pub tick: Option<Tick>,
    /// When it was enqueued.
    pub created_at: Timestamp,
    /// When it is or was due, until it ends.
    pub due_at: Option<Timestamp>,
    /// When its latest run started.
    pub started_at: Option<Timestamp>,
    /// When it ended.
    pub ended_at: Option<Timestamp>,
    /// The server of its latest run.
    pub server: Option<ServerId>,
    /// Whether it is running and has been asked to stop.
    pub cancel_requested: bool,
}

/// A job with its past.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct JobDetails {
    /// The job as it stands.
    #[serde(flatten)]
    pub job: JobInfo,
    /// What its handler last reported.
    pub progress: Option<Progress>,
    /// Its runs, oldest first. The last 1,000 are kept.
    pub history: Vec<Attempt>,
}

impl From<StoredJob> for JobInfo {
    fn from(job: StoredJob) -> Self {
        let StoredJob { status, holder, lane, .. } = job;
        let latest_run = match &holder {
            Some(holder) => Some((holder.server.clone(), holder.claimed_at)),
            None => status.last_run.map(|run| (run.server, run.started_at)),
        };
        let (server, started_at) = latest_run.unzip();
        let options = Options::from_stored(job.options.as_deref());
        Self {
            id: job.id,
            kind: lane.kind,
            queue: lane.queue,
            priority: lane.priority,
            state: status.state,
            attempts: status.attempts.saturating_add(holder.is_some().into()),
            payload: job.payload,
            output: status.output,
            error: status.error,
            key: options.key,
            tick: options.tick,
            created_at: job.created_at,
            due_at: (!status.state.has_ended()).then_some(status.at),
            started_at,
            ended_at: status.state.has_ended().then_some(status.at),
            server,
            cancel_requested: holder.is_some_and(|holder| holder.cancel_requested),
        }
    }
}

impl Client {
    /// The job with this id.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], or the store's error.
    pub async fn get(&self, id: JobId) -> Result<JobInfo, Error> {
        self.load(id).await.map(JobInfo::from)
    }

    /// The job with this id, with its history, logs and progress.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], or the store's error.
    pub async fn details(&self, id: JobId) -> Result<JobDetails, Error> {
        let job = self.load(id).await?;
        let attachments = self.store.attachments(job.id).await?;
        Ok(JobDetails::assemble(job, attachments))
    }

    pub(super) async fn load(&self, id: JobId) -> Result<StoredJob, Error> {
        if let Some(job) = self.store.jobs(vec![id]).await?.pop() {
            return Ok(job);
        }
        // A job from a transaction may not have been admitted yet, and may then turn out to be a duplicate.
        admit_all(&*self.store).await?;
        let id = self.store.key_holder(forwarding_name(id)).await?.unwrap_or(id);
        self.store.jobs(vec![id]).await?.pop().ok_or(Error::NotFound(id))
    }
}

impl JobDetails {
    fn assemble(job: StoredJob, attachments: Vec<(String, String)>) -> Self {
        let (mut runs, mut logs, mut progress) = (BTreeMap::<u32, Attempt>::new(), vec![], None);
        for (name, value) in attachments {
            match Entry::from_name(&name) {
                Some(Entry::Run(number)) => {
                    runs.extend(serde_json::from_str(&value).ok().map(|run| (number, run)))
                }
                Some(Entry::Log(number)) => logs.push((number, value)),
                Some(Entry::Progress) => progress = serde_json::from_str(&value).ok(),
                None => {}
            }
        }

        let runs_ended = job.status.runs;
        let job = JobInfo::from(job);
        let unrecorded = match job.state {
            JobState::Running => Some((runs_ended, Outcome::Running)),
            JobState::Succeeded => Some((runs_ended.saturating_sub(1), Outcome::Succeeded)),
            _ => None,
        };
        if let (Some((number, outcome)), Some(server), Some(started_at)) =
            (unrecorded, &job.server, job.started_at)
        {
            let (attempt, server, ended_at) = (job.attempts, server.clone(), job.ended_at);
            runs.insert(
                number,
                Attempt { attempt, server, started_at, ended_at, outcome, error: None, log: None },
            );
        }
        for (number, log) in logs {
            runs.entry(number).and_modify(|run| run.log = Some(log));
        }
        Self { job, progress, history: runs.into_values().collect() }
    }
}
