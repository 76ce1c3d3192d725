use std::fmt;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use tokio::time::Instant;
use turno_host::handler::{FromRun, Run};
use turno_host::runner::Control;
use turno_host::{Context, Delivery, Failure, ServiceContext, States};

use super::journal::Journal;
use crate::job::Options;
use crate::store::{Holder, StoredJob, Token};
use crate::{Client, Error, JobId, Json, Kind, NewJob, Progress, Queue, Tick, Timestamp};

/// A handler argument, and what middleware is given: the stored job that is being run. Cheap to clone.
///
/// Unlike `Context`, only a [`Worker`](crate::Worker) can supply it.
#[derive(Clone)]
pub struct CurrentJob(pub(super) Arc<Claimed>);

/// A job from its claim until it is settled.
pub(super) struct Claimed {
    pub(super) job: StoredJob,
    pub(super) holder: Holder,
    pub(super) control: Control,
    pub(super) journal: Mutex<Journal>,
    pub(super) batch: Arc<Batch>,
    idempotency_key: OnceLock<String>,
}

/// What the jobs of one claim share.
pub(super) struct Batch {
    pub(super) client: Client,
    pub(super) host: ServiceContext,
    pub(super) clock: StoreClock,
}

/// The store's clock, carried forward from one reading of it. It never runs ahead of the real one.
#[derive(Clone, Copy, Debug)]
pub(super) struct StoreClock {
    pub(super) read_at: Instant,
    reading: Timestamp,
}

impl StoreClock {
    pub(super) fn new(reading: Timestamp) -> Self {
        Self { read_at: Instant::now(), reading }
    }

    pub(super) fn now(&self) -> Timestamp {
        self.reading.checked_add(self.read_at.elapsed()).unwrap_or(self.reading)
    }
}

impl CurrentJob {
    /// `None` if the job has no holder, which no store that passes the conformance suite returns from a claim.
    pub(super) fn new(mut job: StoredJob, batch: &Arc<Batch>) -> Option<Self> {
        Some(Self(Arc::new(Claimed {
            holder: job.holder.take()?,
            job,
            control: Control::new(batch.host.stopping_signal().clone()),
            journal: Mutex::new(Journal::new()),
            batch: Arc::clone(batch),
            idempotency_key: OnceLock::new(),
        })))
    }

    /// The job's id.
    pub fn id(&self) -> JobId {
        self.0.job.id
    }

    /// The kind under which the job was stored, which may be an alias.
    pub fn kind(&self) -> &Kind {
        &self.0.job.lane.kind
    }

    /// The job's queue.
    pub fn queue(&self) -> &Queue {
        &self.0.job.lane.queue
    }

    /// The job's payload.
    pub fn payload(&self) -> &Json {
        &self.0.job.payload
    }

    /// When the job was enqueued.
    pub fn created_at(&self) -> Timestamp {
        self.0.job.created_at
    }

    /// If a schedule made the job, its name and the instant that the job is for.
    pub fn tick(&self) -> Option<Tick> {
        self.0.options().tick
    }

    /// The run's context: its attempt, idempotency key, signals, log and progress.
    pub fn context(&self) -> Context {
        Context::new(Arc::<Claimed>::clone(&self.0))
    }

    /// Enqueues `job` if this run succeeds, in the same write as that success. Unlike an enqueue through a [`Client`],
    /// it cannot happen twice, however often the handler is retried.
    ///
    /// # Errors
    ///
    /// If `job` is invalid.
    pub fn enqueue_on_success(&self, job: impl Into<NewJob>) -> Result<(), Error> {
        let job = job.into().into_insert()?;
        self.0.journal.lock().on_success.push(job);
        Ok(())
    }

    /// Tells this run from any other, even of the same job.
    pub(super) fn run_id(&self) -> (JobId, Token) {
        (self.0.job.id, self.0.holder.token)
    }

    pub(super) fn claimed_at(&self) -> Instant {
        self.0.batch.clock.read_at
    }

    /// When the run last showed a sign of progress.
    pub(super) fn active_at(&self) -> Instant {
        self.0.journal.lock().written_at.unwrap_or(self.claimed_at())
    }

    pub(super) fn interrupt(&self) {
        self.0.control.out_of_time().raise();
    }
}

impl Claimed {
    pub(super) fn options(&self) -> Options {
        Options::from_stored(self.job.options.as_deref())
    }
}

impl Delivery for Claimed {
    fn control(&self) -> &Control {
        &self.control
    }

    fn attempt(&self) -> u32 {
        self.job.status.attempts.saturating_add(1)
    }

    fn idempotency_key(&self) -> &str {
        self.idempotency_key
            .get_or_init(|| self.options().idempotency_key(self.job.id, &self.job.lane.kind))
    }

    fn log(&self, line: &str) {
        self.journal.lock().log(line);
    }

    fn progress(&self, done: u64, total: u64) {
        self.journal.lock().progress(Progress { done, total });
    }
}

impl Run for CurrentJob {
    fn states(&self) -> &States {
        self.0.batch.host.states()
    }

    fn control(&self) -> &Control {
        &self.0.control
    }

    fn context(&self) -> Context {
        self.context()
    }
}

impl FromRun<Self> for CurrentJob {
    async fn from_run(run: &Self) -> Result<Self, Failure> {
        Ok(run.clone())
    }
}

/// As a handler argument, the client that the worker was made with.
impl FromRun<CurrentJob> for Client {
    async fn from_run(run: &CurrentJob) -> Result<Self, Failure> {
        Ok(run.0.batch.client.clone())
    }
}

impl fmt::Debug for CurrentJob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CurrentJob")
            .field("id", &self.id())
            .field("kind", self.kind())
            .finish_non_exhaustive()
    }
}
