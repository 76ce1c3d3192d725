use std::time::Duration;

use tokio::task::JoinHandle;
use tokio::time::timeout;
use tracing::Instrument;

use super::{Condition, Severity};
use crate::runner::Ending;
use crate::service::{AnyRoutine, Routine, supervisor};
use crate::{Failure, Service, ServiceContext};

/// A health check of your own, added to a host as a service. It passes when its function returns `()` or `Ok` in time.
///
/// Checks run in the background, the first time during start-up, so a probe never waits for one.
#[derive(Debug)]
#[must_use = "a service does nothing until it is given to a host"]
pub struct Check {
    name: String,
    function: AnyRoutine,
    severity: Severity,
    period: Duration,
    timeout: Duration,
    failing: Option<Condition>,
    /// A run that blocks outlives its timeout. No other begins until it has ended.
    overdue: Option<JoinHandle<Ending<()>>>,
}

impl Check {
    /// A check whose failure makes the host not ready.
    pub fn new<Args>(name: impl Into<String>, function: impl Routine<Args>) -> Self {
        Self {
            name: name.into(),
            function: AnyRoutine::new(function),
            severity: Severity::NotReady,
            period: Duration::from_secs(10),
            timeout: Duration::from_secs(5),
            failing: None,
            overdue: None,
        }
    }

    /// What a failure means. Choose [`Severity::NotLive`] only if restarting the process would help.
    pub fn severity(mut self, severity: Severity) -> Self {
        self.severity = severity;
        self
    }

    /// The time between runs. The default is 10 seconds.
    pub fn period(mut self, period: Duration) -> Self {
        self.period = period;
        self
    }

    /// How long a run may take before it counts as failed. The default is 5 seconds.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    async fn perform(&mut self, ctx: &ServiceContext) {
        if self.overdue.as_ref().is_some_and(|run| !run.is_finished()) {
            return;
        }
        let mut run = self.spawn(ctx);
        let ending = match timeout(self.timeout, &mut run).await {
            Ok(ended) => ended.unwrap_or_else(|error| Ending::Failed(error.into())),
            Err(_) => {
                self.overdue = Some(run);
                Ending::TimedOut(self.timeout)
            }
        };
        if !ctx.is_stopping() {
            let note = |reason| ctx.host.health.note(&self.name, self.severity, reason);
            self.failing = ending.into_result().err().map(|failure| note(failure.to_string()));
        }
    }

    fn spawn(&self, ctx: &ServiceContext) -> JoinHandle<Ending<()>> {
        let (function, limit, ctx) = (self.function.clone(), self.timeout, ctx.clone());
        let unfinished = ctx.host.unfinished.enter(ctx.label());
        let run = async move {
            let _until_it_ends = unfinished;
            function.run(&ctx, supervisor::start_control(&ctx), Some(limit)).await
        };
        tokio::spawn(run.in_current_span())
    }
}

impl Service for Check {
    fn name(&self) -> &str {
        &self.name
    }

    async fn start(&mut self, ctx: &ServiceContext) -> Result<(), Failure> {
        (self.function.check)(ctx.states())?;
        self.perform(ctx).await;
        Ok(())
    }

    async fn run(&mut self, ctx: &ServiceContext) -> Result<(), Failure> {
        while timeout(self.period, ctx.stopping()).await.is_err() {
            self.perform(ctx).await;
        }
        Ok(())
    }

    fn is_endless(&self) -> bool {
        true
    }
}
