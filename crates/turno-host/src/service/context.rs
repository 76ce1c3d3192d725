use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use super::Shared;
use crate::health::{Condition, Severity};
use crate::runner::Control;
use crate::{Lifetime, Signal, States};

/// What a host gives to each of its services. Cheap to clone. Every wait is cancel safe.
#[derive(Clone, Debug)]
pub struct ServiceContext {
    pub(crate) host: Arc<Shared>,
    name: Arc<str>,
    partition: Partition,
    stopping: Signal,
    pub(super) out_of_time: Signal,
}

/// Which of a service's [instances](crate::Host::instances) this is. Functions can take it as an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Partition {
    /// From 0 to `count - 1`.
    pub index: u32,
    /// How many instances there are.
    pub count: u32,
}

impl Partition {
    /// The partition of a service that has one instance.
    pub const ONLY: Self = Self { index: 0, count: 1 };
}

impl ServiceContext {
    pub(crate) fn new(host: &Arc<Shared>, name: &str, partition: Partition) -> Self {
        Self {
            host: Arc::clone(host),
            name: name.into(),
            partition,
            stopping: host.lifetime.stopping.clone(),
            out_of_time: host.lifetime.out_of_time.clone(),
        }
    }

    /// The context of a service that stops with this one, and can also be stopped alone.
    pub(super) fn child(&self, name: &str, partition: Partition) -> Self {
        Self {
            stopping: self.stopping.child(),
            out_of_time: self.out_of_time.child(),
            ..Self::new(&self.host, name, partition)
        }
    }

    /// The service's name, without its partition.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name that tells instances apart.
    pub(crate) fn label(&self) -> String {
        match self.partition {
            Partition::ONLY => self.name.to_string(),
            Partition { index, .. } => format!("{}[{index}]", self.name),
        }
    }

    /// Which instance of the service this is.
    pub fn partition(&self) -> Partition {
        self.partition
    }

    /// The host's shared state.
    pub fn states(&self) -> &States {
        &self.host.states
    }

    /// The life of the whole host, which a service may ask to stop.
    pub fn lifetime(&self) -> &Lifetime {
        &self.host.lifetime
    }

    /// Waits until the service should take no more work and finish what it has.
    pub async fn stopping(&self) {
        self.stopping.raised().await;
    }

    /// Whether the service has been asked to stop.
    pub fn is_stopping(&self) -> bool {
        self.stopping.is_raised()
    }

    /// The signal behind [`stopping`](Self::stopping), to hand to a [`Control`].
    pub fn stopping_signal(&self) -> &Signal {
        &self.stopping
    }

    /// Waits until the shutdown deadline, when the service has half a second to give up what is unfinished.
    pub async fn out_of_time(&self) {
        self.out_of_time.raised().await;
    }

    /// Whether the shutdown deadline has passed.
    pub fn is_out_of_time(&self) -> bool {
        self.out_of_time.is_raised()
    }

    /// The control of a new run of a handler, which gets both of this service's signals.
    pub fn control(&self) -> Control {
        Control::until(self.stopping.clone(), &self.out_of_time)
    }

    /// Whether a service with a backlog should return once that backlog is empty.
    pub fn is_until_empty(&self) -> bool {
        self.host.until_empty
    }

    /// Whether the service should take no work for now. What it already has goes on.
    pub fn is_paused(&self) -> bool {
        self.lifetime().is_paused()
    }

    /// Waits until the host is paused.
    pub async fn paused(&self) {
        self.lifetime().until(|| self.is_paused()).await;
    }

    /// Waits until the host is not paused. A stop does not end this wait, so race it with [`stopping`](Self::stopping).
    pub async fn resumed(&self) {
        self.lifetime().until(|| !self.is_paused()).await;
    }

    /// Shows `reason` in the host's health, without failing a probe, until the result is dropped.
    pub fn warning(&self, reason: impl Into<String>) -> Condition {
        self.host.health.note(&self.label(), Severity::Warning, reason.into())
    }

    /// Fails readiness until the result is dropped. For trouble that a restart would not mend, such as an outage.
    pub fn not_ready(&self, reason: impl Into<String>) -> Condition {
        self.host.health.note(&self.label(), Severity::NotReady, reason.into())
    }

    /// Fails liveness until the result is dropped. For trouble that only a restart of the process would mend.
    pub fn not_live(&self, reason: impl Into<String>) -> Condition {
        self.host.health.note(&self.label(), Severity::NotLive, reason.into())
    }

    /// Awaits `run`, and fails liveness for as long as it goes on well past its `timeout`.
    pub(crate) async fn watch_overrun<F: Future>(
        &self,
        timeout: Option<Duration>,
        run: F,
    ) -> F::Output {
        const PATIENCE: Duration = Duration::from_secs(30);
        let Some(timeout) = timeout else { return run.await };
        let mut run = pin!(run);
        if let Ok(ended) = tokio::time::timeout(timeout.saturating_add(PATIENCE), &mut run).await {
            return ended;
        }
        let _stuck =
            self.not_live(format!("a handler has not stopped {PATIENCE:?} after its timeout"));
        run.await
    }
}
