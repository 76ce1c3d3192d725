use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::metrics::RunMetrics;
use crate::service::{AnyRoutine, Routine, name_of};
use crate::{Failure, Service, ServiceContext};

/// A service that calls `tick` when the host has started, and then once in every `period`.
///
/// Ticks keep to their grid, whatever the wall clock does and however long each takes. They never overlap, and those
/// that fall due during a slow tick, a stall or a pause are skipped. A failed tick is logged and shown in health until
/// one succeeds.
///
/// Every process runs its own timer. For work that must happen once among all replicas, use a job schedule.
pub fn every<F: Routine<Args>, Args>(period: Duration, tick: F) -> Every {
    Every { name: name_of::<F>("timer").into(), period, timeout: None, tick: AnyRoutine::new(tick) }
}

/// The service that [`every`] returns.
#[derive(Clone, Debug)]
#[must_use = "a service does nothing until it is given to a host"]
pub struct Every {
    name: String,
    period: Duration,
    timeout: Option<Duration>,
    tick: AnyRoutine,
}

impl Every {
    /// The name in logs, health and metrics. The default is the function's.
    pub fn named(mut self, name: impl Into<String>) -> Self {
        self.name = name.into();
        self
    }

    /// How long one tick may take. By default there is no limit.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// How far the present is past the latest point of the grid.
    fn lateness(&self, origin: Instant) -> Duration {
        Duration::from_nanos_u128(origin.elapsed().as_nanos() % self.period.as_nanos())
    }
}

impl Service for Every {
    fn name(&self) -> &str {
        &self.name
    }

    async fn start(&mut self, ctx: &ServiceContext) -> Result<(), Failure> {
        if self.period.is_zero() {
            return Err("the timer's period is 0; give `every` a longer one".into());
        }
        Ok((self.tick.check)(ctx.states())?)
    }

    async fn run(&mut self, ctx: &ServiceContext) -> Result<(), Failure> {
        let (metrics, origin) = (RunMetrics::new(&self.name), Instant::now());
        let mut warning = None;
        while !ctx.is_stopping() {
            if !ctx.is_paused() {
                let in_flight = metrics.begin(self.lateness(origin));
                let tick = self.tick.run(ctx, ctx.control(), self.timeout);
                let ending = ctx.watch_overrun(self.timeout, tick).await;
                in_flight.end(&ending);
                warning = ending.into_result().err().map(|error| {
                    tracing::error!(%error, "tick failed");
                    ctx.warning(format!("the last tick failed: {error}"))
                });
            }
            tokio::select! {
                () = sleep(self.period - self.lateness(origin)) => {}
                () = ctx.stopping() => {}
            }
        }
        drop(warning);
        Ok(())
    }

    fn is_endless(&self) -> bool {
        true
    }
}
