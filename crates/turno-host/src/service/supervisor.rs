//! Sees one service through its start, its runs and its stop.

use std::future::pending;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout};
use tracing::Instrument;

use crate::runner::{Control, Ending};
use crate::{Failure, HostError, Remedy, Service, ServiceContext, Signal};

const FIRST_DELAY: Duration = Duration::from_millis(250);
const LONGEST_DELAY: Duration = Duration::from_secs(30);
/// A service that has run for this long has recovered: its warning ends and its backoff starts afresh.
const RECOVERED_AFTER: Duration = Duration::from_secs(60);

/// Returns the service, or `None` if a stop cut its start short.
pub(crate) async fn start<S: Service>(
    mut service: S,
    ctx: &ServiceContext,
) -> Result<Option<S>, Failure> {
    enter_apart(ctx, |ctx| async move {
        match start_control(&ctx).supervise(None, async { service.start(&ctx).await }).await {
            Ending::Interrupted => Ok(None),
            ending => ending.into_result().map(|()| Some(service)),
        }
    })
    .await
}

/// No work has been taken during start-up, so there is nothing to drain: a stop interrupts it at once.
pub(crate) fn start_control(ctx: &ServiceContext) -> Control {
    Control::until(ctx.stopping_signal().clone(), ctx.stopping_signal())
}

/// Runs a started service, again after each failure, and then stops it.
pub(crate) async fn run_and_stop<S: Service>(
    service: S,
    ctx: &ServiceContext,
) -> Result<(), Failure> {
    let (service, ran) = run_with_restarts(service, ctx).await;
    if let (Err(failure), true) = (&ran, service.is_critical()) {
        let failure = failure.to_string().into();
        ctx.host.first_error.lock().get_or_insert(HostError::Failed { name: ctx.label(), failure });
        ctx.lifetime().stop();
    }
    match (ran, stop(service, ctx).await) {
        (Err(ran), Err(stopped)) => Err(format!("{ran}; and its stop failed: {stopped}").into()),
        (ran, stopped) => ran.and(stopped),
    }
}

pub(crate) async fn stop<S: Service>(mut service: S, ctx: &ServiceContext) -> Result<(), Failure> {
    enter_apart(ctx, |ctx| async move { catch_panic(async { service.stop(&ctx).await }).await })
        .await
}

async fn run_with_restarts<S: Service>(
    mut service: S,
    ctx: &ServiceContext,
) -> (S, Result<(), Failure>) {
    let restarts = crate::metrics::restarts(ctx.name());
    let mut backoff = FIRST_DELAY;
    let mut warning = None;
    loop {
        let began = Instant::now();
        let mut run = std::pin::pin!(enter_apart(ctx, |ctx| async move {
            let ran = catch_panic(async { service.run(&ctx).await }).await;
            (service, ran)
        }));
        let early =
            if warning.is_some() { timeout(RECOVERED_AFTER, &mut run).await.ok() } else { None };
        drop(warning.take());
        let ran;
        (service, ran) = match early {
            Some(ended) => ended,
            None => run.await,
        };

        let Err(failure) = ran else { return (service, Ok(())) };
        if began.elapsed() >= RECOVERED_AFTER {
            backoff = FIRST_DELAY;
        }
        let delay = match failure.remedy() {
            _ if service.is_critical() || ctx.is_stopping() => return (service, Err(failure)),
            Remedy::GiveUp => return (service, Err(failure)),
            Remedy::RetryAfter(delay) | Remedy::Snooze(delay) => delay,
            // The jitter keeps replicas that failed together from coming back together.
            Remedy::Retry => backoff.mul_f64(1.0 - fastrand::f64() / 4.0),
        };
        backoff = LONGEST_DELAY.min(backoff * 2);

        tracing::error!(service = ctx.label(), error = %failure, restart_in = ?delay, "service failed");
        let _down = ctx.not_ready(format!("failed, and will be restarted: {failure}"));
        tokio::select! {
            () = sleep(delay) => {}
            () = ctx.stopping() => {
                // A host that runs until empty must not report success for work that was never finished.
                let left_work = ctx.is_until_empty() && !service.is_endless();
                return (service, if left_work { Err(failure) } else { Ok(()) });
            }
        }
        restarts.increment(1);
        warning = Some(ctx.warning(format!("restarted after a failure: {failure}")));
    }
}

async fn catch_panic(call: impl Future<Output = Result<(), Failure>>) -> Result<(), Failure> {
    Control::new(Signal::new()).supervise(None, call).await.into_result()
}

/// Runs users' code in the service's span, and up to its first wait on a thread of its own. Code that blocks on entry
/// then holds up no other service, even on a runtime with one thread.
pub(crate) async fn enter_apart<F>(
    ctx: &ServiceContext,
    code: impl FnOnce(ServiceContext) -> F,
) -> F::Output
where
    F: Future<Output: Send> + Send + 'static,
{
    let span = tracing::info_span!("service", name = ctx.label());
    let mut future = Box::pin(code(ctx.clone()).instrument(span));
    let entry = tokio::task::spawn_blocking(move || {
        (future.as_mut().poll(&mut Context::from_waker(Waker::noop())), future)
    });
    match entry.await {
        Ok((Poll::Ready(output), _)) => output,
        Ok((Poll::Pending, future)) => future.await,
        Err(error) => match error.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            // The runtime is shutting down, and is about to drop this task.
            Err(_) => pending().await,
        },
    }
}
