use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use super::Ending;
use super::supervised::Supervised;
use crate::{Failure, Signal};

/// The signals of one run of a handler.
#[derive(Debug)]
pub struct Control {
    stopping: Signal,
    out_of_time: Signal,
    holds: AtomicUsize,
    timer: Mutex<Timer>,
}

#[derive(Clone, Copy, Debug)]
enum Timer {
    Off,
    Running { deadline: Instant, timeout: Duration },
    Expired(Duration),
}

impl Control {
    /// The control of a new run, under a host whose stop is announced by `stopping`.
    pub fn new(stopping: Signal) -> Self {
        Self::with(stopping, Signal::new())
    }

    /// As [`new`](Self::new), for a run that is also out of time as soon as `deadline` is raised.
    pub fn until(stopping: Signal, deadline: &Signal) -> Self {
        Self::with(stopping, deadline.child())
    }

    fn with(stopping: Signal, out_of_time: Signal) -> Self {
        Self { stopping, out_of_time, holds: AtomicUsize::new(0), timer: Mutex::new(Timer::Off) }
    }

    /// Raised when the handler should finish up.
    pub fn stopping(&self) -> &Signal {
        &self.stopping
    }

    /// Raised when the run is over. Raise it to interrupt the run.
    pub fn out_of_time(&self) -> &Signal {
        &self.out_of_time
    }

    /// Whether the run is over. It reads the clock, so it sees the timeout of a handler that never yields to a timer.
    pub fn is_out_of_time(&self) -> bool {
        let mut timer = self.timer.lock();
        if let Timer::Running { deadline, timeout } = *timer
            && deadline <= Instant::now()
            && !self.out_of_time.is_raised()
        {
            *timer = Timer::Expired(timeout);
            self.out_of_time.raise();
        }
        self.out_of_time.is_raised()
    }

    /// See [`Context::hold`](crate::Context::hold).
    pub fn hold(&self) -> Hold<'_> {
        self.holds.fetch_add(1, Ordering::Relaxed);
        Hold(self)
    }

    /// Runs `handler` until it has really ended: it returned, or it was out of time and could be dropped. The timeout
    /// counts from this call.
    pub fn supervise<T>(
        &self,
        timeout: Option<Duration>,
        handler: impl Future<Output = Result<T, Failure>>,
    ) -> impl Future<Output = Ending<T>> {
        if let Some(timeout) = timeout {
            let running = |deadline| Timer::Running { deadline, timeout };
            *self.timer.lock() = Instant::now().checked_add(timeout).map_or(Timer::Off, running);
        }
        Supervised::new(self, handler)
    }

    pub(super) async fn run_out_of_time(&self) {
        while !self.is_out_of_time() {
            let timer = *self.timer.lock();
            match timer {
                Timer::Running { deadline, .. } => {
                    drop(timeout_at(deadline, self.out_of_time.raised()).await)
                }
                Timer::Off | Timer::Expired(_) => self.out_of_time.raised().await,
            }
        }
    }

    pub(super) fn cut_short<T>(&self) -> Ending<T> {
        match *self.timer.lock() {
            Timer::Expired(timeout) => Ending::TimedOut(timeout),
            Timer::Off | Timer::Running { .. } => Ending::Interrupted,
        }
    }

    pub(super) fn is_held(&self) -> bool {
        self.holds.load(Ordering::Relaxed) > 0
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
