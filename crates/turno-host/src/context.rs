use std::fmt;
use std::sync::{Arc, OnceLock};

use crate::Failure;
use crate::runner::{Control, Hold};

/// What a source of messages (a job store, a channel, a broker) tells a handler through its [`Context`].
pub trait Delivery: Send + Sync + 'static {
    /// The signals of this run.
    fn control(&self) -> &Control;

    /// See [`Context::attempt`].
    fn attempt(&self) -> u32;

    /// See [`Context::idempotency_key`].
    fn idempotency_key(&self) -> &str;

    /// See [`Context::log`].
    fn log(&self, line: &str) {
        tracing::info!("{line}");
    }

    /// See [`Context::progress`].
    fn progress(&self, done: u64, total: u64) {
        tracing::debug!(done, total, "progress");
    }
}

/// A handler argument that describes the current run. Cheap to clone.
///
/// Two signals reach a handler. [`stopping`](Self::stopping) asks it to finish up.
/// [`out_of_time`](Self::out_of_time) says that the run is over: an async handler is dropped at its next `.await`, and a
/// [`blocking`](crate::blocking) one should return an error.
#[derive(Clone)]
pub struct Context(Arc<dyn Delivery>);

impl Context {
    /// The context of one delivery. Only sources of messages need this.
    pub fn new(delivery: Arc<dyn Delivery>) -> Self {
        Self(delivery)
    }

    /// The number of this attempt, from 1.
    pub fn attempt(&self) -> u32 {
        self.0.attempt()
    }

    /// A key that is the same on every attempt at this message. Pass it to outside services, so that they can ignore a
    /// repeat.
    pub fn idempotency_key(&self) -> &str {
        self.0.idempotency_key()
    }

    /// Adds a line to the job's stored log. For messages that are not stored, it goes to `tracing`.
    pub fn log(&self, line: impl AsRef<str>) {
        self.0.log(line.as_ref());
    }

    /// Reports that `done` out of `total` units of work are finished. Cheap enough to call for every unit.
    pub fn progress(&self, done: u64, total: u64) {
        self.0.progress(done, total);
    }

    /// Waits until the host begins to stop. Cancel safe.
    pub async fn stopping(&self) {
        self.0.control().stopping().raised().await;
    }

    /// Whether the host has begun to stop.
    pub fn is_stopping(&self) -> bool {
        self.0.control().stopping().is_raised()
    }

    /// Waits until the run times out, is cancelled, or meets the host's shutdown deadline. Cancel safe.
    ///
    /// A handler that gives up here must return an error: `Ok` always counts as success.
    pub async fn out_of_time(&self) {
        self.0.control().out_of_time().raised().await;
    }

    /// Whether the run is [out of time](Self::out_of_time).
    pub fn is_out_of_time(&self) -> bool {
        self.0.control().is_out_of_time()
    }

    /// The check that a loop in a blocking handler makes on each turn: `ctx.check_time()?`.
    ///
    /// # Errors
    ///
    /// If the run is [out of time](Self::out_of_time).
    pub fn check_time(&self) -> Result<(), Failure> {
        if self.is_out_of_time() { Err("the run is out of time".into()) } else { Ok(()) }
    }

    /// Keeps the handler from being dropped when it runs out of time, so that it can clean up with `.await`.
    ///
    /// The run keeps its slot meanwhile, so watch [`out_of_time`](Self::out_of_time) and return soon after it.
    pub fn hold(&self) -> Hold<'_> {
        self.0.control().hold()
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("attempt", &self.attempt()).finish_non_exhaustive()
    }
}

/// A delivery that is not stored anywhere and is attempted once: a channel message, a timer's tick, a hook.
#[derive(Debug)]
pub(crate) struct Transient {
    pub(crate) control: Control,
    key: OnceLock<String>,
}

impl Transient {
    pub(crate) fn new(control: Control) -> Arc<Self> {
        Arc::new(Self { control, key: OnceLock::new() })
    }
}

impl Delivery for Transient {
    fn control(&self) -> &Control {
        &self.control
    }

    fn attempt(&self) -> u32 {
        1
    }

    fn idempotency_key(&self) -> &str {
        self.key.get_or_init(|| uuid::Uuid::new_v4().to_string())
    }
}
