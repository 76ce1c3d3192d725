use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until, timeout};

use super::watch::Watch;
use crate::error::as_dyn;
use crate::store::{Lease, Pulse, Server, Store, StoreError, StoreResult};
use crate::{ServerId, ServerInfo};

/// Where a store knows for certain who lives, looking costs little and makes recovery prompt.
const CERTAIN_LOOK: Duration = Duration::from_millis(250);

/// Whoever works under a lease. It is told from the lease's own thread, so it must not wait.
pub(crate) trait Tenant: Send + Sync + 'static {
    /// The lease has been renewed. After a revocation, the identity is new.
    fn hold(&self, server: &ServerId);

    /// Dead peers have been removed, leaving their work to be recovered.
    fn note_departures(&self) {}

    /// A renewal has failed. The lease still holds.
    fn falter(&self, _error: &StoreError) {}

    /// The lease is about to lapse, or has been revoked. All work under it must stop, until the next `hold`.
    fn lapse(&self);
}

/// Keeps a lease on a thread of its own, so that handlers which block every other thread cannot make it lapse.
///
/// Dropping it gives the lease up.
#[derive(Debug)]
pub(crate) struct Keeper {
    leave: oneshot::Sender<()>,
    left: oneshot::Receiver<()>,
}

impl Keeper {
    /// Joins the store as `name`, in the background. The tenant learns when that has happened.
    pub(crate) fn start(
        store: Arc<dyn Store>,
        name: String,
        info: ServerInfo,
        tenant: Arc<dyn Tenant>,
    ) -> std::io::Result<Self> {
        let (leave, asked_to_leave) = oneshot::channel();
        let (has_left, left) = oneshot::channel::<()>();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let watch = Watch::new(info.lease);
        let mut keeping = Keeping {
            store,
            name,
            info,
            tenant,
            watch,
            joined: None,
            dead_peers: vec![],
            good_until: None,
            failing: false,
        };
        std::thread::Builder::new().name("turno-lease".into()).spawn(move || {
            runtime.block_on(async {
                tokio::select! {
                    () = keeping.keep() => {}
                    _ = asked_to_leave => {}
                }
                keeping.leave().await;
            });
            drop(has_left);
        })?;
        Ok(Self { leave, left })
    }

    /// Gives the lease up, and waits until the store has been told or cannot be.
    pub(crate) async fn leave(self) {
        drop(self.leave);
        drop(self.left.await);
    }
}

struct Keeping {
    store: Arc<dyn Store>,
    name: String,
    info: ServerInfo,
    tenant: Arc<dyn Tenant>,
    watch: Watch,
    joined: Option<Box<dyn Lease>>,
    /// Revoked in a step of their own, so that a slow revocation runs against the deadline of the renewal before it.
    dead_peers: Vec<Server>,
    /// When the tenant must stop unless a renewal succeeds first. `None` if it has stopped, or cannot lapse.
    good_until: Option<Instant>,
    failing: bool,
}

impl Keeping {
    fn period(&self) -> Duration {
        self.info.lease / 6
    }

    async fn keep(&mut self) {
        let mut next = Instant::now();
        loop {
            let (good_until, patience) = (self.good_until, self.period() * 2);
            let lapsing = async {
                match good_until {
                    Some(deadline) => sleep_until(deadline).await,
                    None => pending().await,
                }
            };
            let renewal = async {
                if self.dead_peers.is_empty() {
                    sleep_until(next).await;
                }
                let unanswered = || {
                    StoreError::transient(format!("the store did not answer within {patience:?}"))
                };
                timeout(patience, self.step(next)).await.unwrap_or_else(|_| Err(unanswered()))
            };
            next = tokio::select! {
                biased;
                () = lapsing => self.lapse("the lease could not be renewed in time"),
                result = renewal => result.unwrap_or_else(|error| self.note_failure(&error)),
            };
        }
    }

    /// Returns when to renew next.
    async fn step(&mut self, next: Instant) -> StoreResult<Instant> {
        let dead_peers = std::mem::take(&mut self.dead_peers);
        let Some(lease) = self.joined.as_mut().filter(|_| !dead_peers.is_empty()) else {
            return self.renew().await;
        };
        for peer in &dead_peers {
            tracing::warn!(server = %peer.id, "a server has died; its work will be recovered");
            lease.revoke(peer).await?;
        }
        self.tenant.note_departures();
        Ok(next)
    }

    async fn renew(&mut self) -> StoreResult<Instant> {
        let lease = match &mut self.joined {
            Some(lease) => lease,
            None => {
                self.info.id = ServerId::generate(&self.name);
                let info = serde_json::to_string(&self.info).map_err(StoreError::lasting)?;
                self.joined.insert(self.store.join(self.info.id.clone(), info).await?)
            }
        };
        let asked = Instant::now();
        let servers = lease.renew().await?;
        let is_own = |server: &&Server| server.id == self.info.id;
        let Some(own_pulse) =
            servers.iter().find(is_own).map(|own| own.pulse).filter(|&pulse| pulse != Pulse::Dead)
        else {
            self.joined = None;
            return Ok(self.lapse("the lease was revoked"));
        };

        let dead = self.watch.observe(
            servers.iter().filter(|server| !is_own(server)),
            asked,
            Instant::now(),
        );
        self.dead_peers = dead.into_iter().cloned().collect();
        // Peers count from when they see this renewal, which is after it was sent. The last period is our margin.
        let good_until = asked + self.info.lease - self.info.lease / 6;
        self.good_until = (own_pulse != Pulse::Alive).then_some(good_until);
        self.tenant.hold(&self.info.id);
        if std::mem::take(&mut self.failing) {
            tracing::info!(server = %self.info.id, "the lease is being renewed again");
        }

        let period =
            if own_pulse == Pulse::Alive { self.period().min(CERTAIN_LOOK) } else { self.period() };
        Ok(self
            .watch
            .next_deadline(asked)
            .map_or(asked + period, |deadline| deadline.min(asked + period)))
    }

    fn note_failure(&mut self, error: &StoreError) -> Instant {
        self.watch.forget();
        self.tenant.falter(error);
        if !std::mem::replace(&mut self.failing, true) {
            tracing::warn!(error = as_dyn(error), "cannot renew the lease; trying again");
        }
        Instant::now() + self.period() / 4
    }

    fn lapse(&mut self, reason: &str) -> Instant {
        // Before logging, which can block.
        self.tenant.lapse();
        self.good_until = None;
        self.dead_peers.clear();
        self.watch.forget();
        tracing::error!(server = %self.info.id, "{reason}; its work stops until the server is back in the store");
        Instant::now()
    }

    async fn leave(&mut self) {
        self.tenant.lapse();
        let patience = self.period();
        if let Some(lease) = &mut self.joined
            && !matches!(timeout(patience, lease.leave()).await, Ok(Ok(())))
        {
            tracing::warn!(server = %self.info.id, "could not leave the store; a peer will revoke the lease");
        }
    }
}
