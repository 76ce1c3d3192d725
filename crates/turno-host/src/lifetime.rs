use std::fmt;

use tokio::sync::watch;

use crate::Signal;

/// Follows and steers a host from outside. Cheap to clone.
///
/// Get it from [`Host::lifetime`](crate::Host::lifetime), or in a handler as `State<Lifetime>`. Every wait is cancel safe.
#[derive(Clone, Debug, Default)]
pub struct Lifetime {
    pub(crate) stopping: Signal,
    pub(crate) out_of_time: Signal,
    milestones: watch::Sender<Milestones>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Milestones {
    started: bool,
    paused: bool,
    stopped: bool,
}

/// Where a host is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Start hooks are running, or services are starting. No work is taken yet.
    Starting,
    /// Services take work.
    Running,
    /// Services finish what they have and take no more until the host is resumed.
    Paused,
    /// Services are draining, or stop hooks are running.
    Stopping,
    /// The host has ended.
    Stopped,
}

impl Lifetime {
    /// Where the host is now.
    pub fn phase(&self) -> Phase {
        match *self.milestones.borrow() {
            Milestones { stopped: true, .. } => Phase::Stopped,
            _ if self.stopping.is_raised() => Phase::Stopping,
            Milestones { started: false, .. } => Phase::Starting,
            Milestones { paused: true, .. } => Phase::Paused,
            _ => Phase::Running,
        }
    }

    /// Waits for the end of start-up. Returns whether every service started; if not, the host is stopping.
    pub async fn started(&self) -> bool {
        self.until(|| self.phase() != Phase::Starting).await;
        self.milestones.borrow().started
    }

    /// Waits until the host begins to stop.
    pub async fn stopping(&self) {
        self.stopping.raised().await;
    }

    /// Waits until the host has ended.
    pub async fn stopped(&self) {
        self.until(|| self.phase() == Phase::Stopped).await;
    }

    /// Asks for a graceful stop, as SIGTERM does, and returns at once.
    pub fn stop(&self) {
        self.stopping.raise();
        self.milestones.send_modify(|_| ());
    }

    /// Asks services to take no more work until [`resume`](Self::resume). Work in progress goes on.
    pub fn pause(&self) {
        self.milestones.send_modify(|milestones| milestones.paused = true);
    }

    /// Ends a [`pause`](Self::pause).
    pub fn resume(&self) {
        self.milestones.send_modify(|milestones| milestones.paused = false);
    }

    pub(crate) fn is_paused(&self) -> bool {
        self.milestones.borrow().paused
    }

    /// Does nothing once a stop has begun, so that every service gets the same answer from [`started`](Self::started).
    pub(crate) fn mark_started(&self) {
        self.milestones.send_modify(|milestones| milestones.started = !self.stopping.is_raised());
    }

    pub(crate) fn mark_stopped(&self) {
        self.milestones.send_modify(|milestones| milestones.stopped = true);
    }

    /// Waits until `reached` holds, testing it whenever the phase may have changed.
    pub(crate) async fn until(&self, reached: impl Fn() -> bool) {
        let mut changes = self.milestones.subscribe();
        while !reached() && changes.changed().await.is_ok() {}
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Starting => "starting",
            Self::Running => "running",
            Self::Paused => "paused",
            Self::Stopping => "stopping",
            Self::Stopped => "stopped",
        })
    }
}
