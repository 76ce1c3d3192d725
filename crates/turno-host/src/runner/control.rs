use std::any::Any;
use std::future::{pending, poll_fn};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::pin;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::{Failure, Signal};

/// The signals of one run of a handler.
#[derive(Debug)]
pub struct Control {
    stopping: Signal,
    out_of_time: Signal,
    holds: AtomicUsize,
}

/// How a run ended.
#[derive(Debug)]
pub enum Ending<T> {
    /// The handler returned a value.
    Succeeded(T),
    /// The handler returned a failure.
    Failed(Failure),
    /// The handler panicked, with this message.
    Panicked(String),
    /// The handler had not succeeded when this timeout passed.
    TimedOut(Duration),
    /// The handler had not succeeded when someone raised [`Control::out_of_time`].
    Interrupted,
}

impl<T> Ending<T> {
    /// The handler's value.
    ///
    /// # Errors
    ///
    /// For every ending but success, a failure that describes it.
    pub fn into_result(self) -> Result<T, Failure> {
        match self {
            Self::Succeeded(output) => Ok(output),
            Self::Failed(failure) => Err(failure),
            Self::Panicked(message) => Err(format!("panicked: {message}").into()),
            Self::TimedOut(timeout) => Err(format!("timed out after {timeout:?}").into()),
            Self::Interrupted => Err("interrupted before it had finished".into()),
        }
    }
}

impl Control {
    /// The control of a new run, under a host whose stop is announced by `stopping`.
    pub fn new(stopping: Signal) -> Self {
        Self { stopping, out_of_time: Signal::new(), holds: AtomicUsize::new(0) }
    }

    /// As [`new`](Self::new), for a run that is also out of time as soon as `deadline` is raised.
    pub fn until(stopping: Signal, deadline: &Signal) -> Self {
        Self { stopping, out_of_time: deadline.child(), holds: AtomicUsize::new(0) }
    }

    /// Raised when the handler should finish up.
    pub fn stopping(&self) -> &Signal {
        &self.stopping
    }

    /// Raised when the run is over. Raise it to interrupt the run.
    pub fn out_of_time(&self) -> &Signal {
        &self.out_of_time
    }

    /// See [`Context::hold`](crate::Context::hold).
    pub fn hold(&self) -> Hold<'_> {
        self.holds.fetch_add(1, Ordering::Relaxed);
        Hold(self)
    }

    /// Runs `handler` until it has really ended: it returned, or it was out of time and could be dropped.
    pub async fn supervise<T>(
        &self,
        timeout: Option<Duration>,
        handler: impl Future<Output = Result<T, Failure>>,
    ) -> Ending<T> {
        let deadline =
            timeout.and_then(|timeout| Some((Instant::now().checked_add(timeout)?, timeout)));
        let mut alarm = pin!(self.alarm(deadline));
        let mut cut_short = None;
        let mut handler = pin!(Some(handler));

        let mut poll_handler = |cx: &mut std::task::Context<'_>| loop {
            let Some(running) = handler.as_mut().as_pin_mut() else {
                return Poll::Ready(Ending::Interrupted);
            };
            match running.poll(cx) {
                Poll::Ready(Ok(output)) => return Poll::Ready(Ending::Succeeded(output)),
                // An error after the signal is the handler's way of giving up, not a fault of its own.
                Poll::Ready(Err(_)) if self.out_of_time.is_raised() => {
                    return Poll::Ready(cut_short.take().unwrap_or(Ending::Interrupted));
                }
                Poll::Ready(Err(failure)) => return Poll::Ready(Ending::Failed(failure)),
                // The alarm is polled only here, so a handler that never waits pays for no timer. Once it has rung,
                // the handler gets one more poll, in which it can see the signal.
                Poll::Pending if cut_short.is_none() => {
                    cut_short = Some(std::task::ready!(alarm.as_mut().poll(cx)))
                }
                Poll::Pending if self.holds.load(Ordering::Relaxed) > 0 => return Poll::Pending,
                Poll::Pending => {
                    // Dropped here so that a panic in a destructor is caught too.
                    handler.set(None);
                    return Poll::Ready(cut_short.take().unwrap_or(Ending::Interrupted));
                }
            }
        };
        poll_fn(|cx| {
            catch_unwind(AssertUnwindSafe(|| poll_handler(cx)))
                .unwrap_or_else(|panic| Poll::Ready(Ending::Panicked(panic_message(&*panic))))
        })
        .await
    }

    async fn alarm<T>(&self, deadline: Option<(Instant, Duration)>) -> Ending<T> {
        let timed_out = async {
            let Some((deadline, timeout)) = deadline else { return pending().await };
            sleep_until(deadline).await;
            self.out_of_time.raise();
            Ending::TimedOut(timeout)
        };
        tokio::select! {
            biased;
            () = self.out_of_time.raised() => Ending::Interrupted,
            ending = timed_out => ending,
        }
    }
}

/// While this exists, its run is not dropped for being out of time. See [`Context::hold`](crate::Context::hold).
#[derive(Debug)]
#[must_use = "the hold ends when this value is dropped"]
pub struct Hold<'a>(&'a Control);

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.0.holds.fetch_sub(1, Ordering::Relaxed);
    }
}

/// The message of a caught panic.
pub fn panic_message(panic: &(dyn Any + Send)) -> String {
    let text = panic
        .downcast_ref::<&str>()
        .copied()
        .or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("a panic without a message").to_owned()
}
