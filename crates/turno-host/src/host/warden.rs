//! The thread that sees signals, keeps the shutdown deadline and tells the outside world how the host is. It has a
//! runtime of its own, so that all of this goes on when handlers block every thread of the caller's.

use std::future::pending;
use std::io::{self, Write};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::{sleep, timeout};

use super::signals::StopSignals;
use crate::health::Outlets;
use crate::service::Shared;
#[cfg(all(windows, feature = "windows-service"))]
use crate::windows::Manager;
use crate::{HostError, Lifetime, Signal};

/// How long services have, once out of time, to record what they leave unfinished.
const LAST_WORDS: Duration = Duration::from_millis(500);
/// How long a stuck host waits for its last log line and for its reporters.
const FAREWELL_WHEN_STUCK: Duration = Duration::from_millis(200);
/// How long a host that ended in time waits for its reporters, which may be writing to a slow disk.
const FAREWELL: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(super) struct Orders {
    pub(super) shutdown_timeout: Duration,
    pub(super) time_limit: Option<Duration>,
    pub(super) outlets: Outlets,
    /// Whether to handle signals, speak to the service manager, and end the process if the host is stuck.
    pub(super) owns_process: bool,
}

impl Default for Orders {
    fn default() -> Self {
        Self {
            shutdown_timeout: Duration::from_secs(25),
            time_limit: None,
            outlets: Outlets::default(),
            owns_process: false,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Warden {
    /// The host has ended, or has been given up as stuck.
    over: Signal,
    spared: Signal,
    /// Held by the thread for as long as it works.
    at_work: Arc<parking_lot::Mutex<()>>,
}

/// Dropped when the host has ended, also if that is because its runtime was shut down.
pub(super) struct OnDuty(Signal);

impl Drop for OnDuty {
    fn drop(&mut self) {
        self.0.raise();
    }
}

/// What the thread sets up before the host may start.
struct Post {
    runtime: Runtime,
    signals: Option<StopSignals>,
    reporters: JoinSet<()>,
}

impl Warden {
    /// Starts the thread, and returns once it listens for signals and holds its ports.
    pub(super) fn post(host: &Arc<Shared>, orders: Orders) -> Result<Self, HostError> {
        let warden = Self::default();
        let (report, posted) = mpsc::channel();
        let (this, host) = (warden.clone(), Arc::clone(host));
        let watched = Handle::current();
        let work = move || {
            let _at_work = this.at_work.lock();
            match Post::take(&host, &orders, watched) {
                Ok(post) => {
                    drop(report);
                    this.keep(post, &host, &orders);
                }
                Err(error) => drop(report.send(error)),
            }
        };
        let thread = thread::Builder::new().name("turno-warden".into());
        thread.spawn(work).map_err(HostError::setup("start the host's thread"))?;
        posted.recv().map_or(Ok(warden), Err)
    }

    pub(super) fn on_duty(&self) -> OnDuty {
        OnDuty(self.over.clone())
    }

    pub(super) fn spare_process(&self) {
        self.spared.raise();
    }

    /// Waits until the host is over and the thread has tidied up.
    pub(super) async fn relieved(&self) {
        self.over.raised().await;
        // Waiting for another thread as a blocking task keeps a test's paused clock from leaping ahead meanwhile.
        let at_work = Arc::clone(&self.at_work);
        let _ = spawn_blocking(move || drop(at_work.lock())).await;
    }

    fn keep(&self, post: Post, host: &Shared, orders: &Orders) {
        let Post { runtime, signals, mut reporters } = post;
        runtime.block_on(async {
            let stuck = tokio::select! {
                biased;
                () = self.over.raised() => false,
                () = deadline(&host.lifetime, orders, signals) => true,
            };
            let ends_process = stuck && orders.owns_process && !self.spared.is_raised();
            if stuck {
                let error = stuck_error(host);
                let message = error.to_string();
                reporters.spawn_blocking(move || announce(&message, ends_process));
                *host.first_error.lock() = Some(error);
            }
            host.lifetime.stop();
            host.lifetime.mark_stopped();
            let farewell = if stuck { FAREWELL_WHEN_STUCK } else { FAREWELL };
            let _ =
                timeout(farewell, async { while reporters.join_next().await.is_some() {} }).await;
            if ends_process {
                std::process::exit(1);
            }
        });
        runtime.shutdown_background();
        self.over.raise();
    }
}

impl Post {
    fn take(host: &Arc<Shared>, orders: &Orders, watched: Handle) -> Result<Self, HostError> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(HostError::setup("start the host's own runtime"))?;
        let _inside = runtime.enter();
        let signals = orders.owns_process.then(StopSignals::listen).transpose();
        let signals = signals.map_err(HostError::setup("listen for signals"))?;
        let mut reporters = JoinSet::new();
        #[cfg(all(windows, feature = "windows-service"))]
        let manager =
            orders.owns_process.then(|| Manager::connect(&host.lifetime)).transpose()?.flatten();
        let opened = orders.outlets.open(&host.health, watched, &mut reporters);
        #[cfg(all(windows, feature = "windows-service"))]
        match (manager, &opened) {
            (Some(manager), Ok(())) => {
                drop(reporters.spawn(manager.report(Arc::clone(host), orders.shutdown_timeout)))
            }
            (Some(manager), Err(_)) => manager.report_failed_setup(),
            (None, _) => {}
        }
        opened?;
        #[cfg(unix)]
        if orders.owns_process {
            reporters.spawn(crate::systemd::report(host.health.clone(), orders.shutdown_timeout));
        }
        Ok(Self { runtime, signals, reporters })
    }
}

/// Begins the stop when it is called for, and returns when all the time for it has passed.
async fn deadline(lifetime: &Lifetime, orders: &Orders, mut signals: Option<StopSignals>) {
    let mut signal = async || match &mut signals {
        Some(signals) => signals.next().await,
        None => pending().await,
    };
    let (cause, signalled) = tokio::select! {
        () = signal() => ("signal", true),
        () = lifetime.stopping() => ("request", false),
        () = sleep(orders.time_limit.unwrap_or(Duration::MAX)) => ("time limit", false),
    };
    lifetime.stop();
    // Logging can block, on a full pipe for one, and this thread must not.
    let shutdown_timeout = orders.shutdown_timeout;
    spawn_blocking(move || tracing::info!(cause, ?shutdown_timeout, "stopping"));

    let second_signal = async {
        if !signalled {
            signal().await;
        }
        signal().await;
    };
    let _ = timeout(shutdown_timeout, second_signal).await;
    lifetime.out_of_time.raise();
    sleep(LAST_WORDS).await;
}

fn stuck_error(host: &Shared) -> HostError {
    let mut names = host.unfinished.items();
    names.dedup();
    if names.is_empty() {
        names.push("a task that blocks the runtime".into());
    }
    HostError::Stuck { names }
}

fn announce(error: &str, ends_process: bool) {
    if tracing::enabled!(tracing::Level::ERROR) {
        tracing::error!("{error}");
    } else if ends_process {
        // `main` will never get the error to print.
        let _ = writeln!(io::stderr(), "Error: {error}");
    }
}
