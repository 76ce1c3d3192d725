//! The host: [`Host`] collects a `plan`, which runs on the caller's runtime while a `warden` watches from a thread
//! of its own.

mod handle;
mod plan;
mod signals;
mod warden;

use std::fmt;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use handle::HostHandle;
use plan::Plan;
use warden::{Orders, Warden};

use crate::health::Health;
use crate::service::{Routine, Shared, name_of};
use crate::{HostError, Lifetime, Partition, Service, States};

/// Starts services, restarts those that fail, and stops them gracefully.
///
/// ```
/// use turno_host::{Host, HostError, Lifetime, State, service_fn};
///
/// async fn greet(State(name): State<&'static str>, State(lifetime): State<Lifetime>) {
///     println!("hello, {name}");
///     lifetime.stop();
/// }
///
/// #[tokio::main]
/// async fn main() -> Result<(), HostError> {
///     Host::new("greeter").state("world").service(service_fn("greet", greet)).run().await
/// }
/// ```
#[must_use = "a host does nothing until it is run or started"]
pub struct Host {
    states: States,
    lifetime: Lifetime,
    health: Health,
    plan: Plan,
    orders: Orders,
}

impl Host {
    /// A host with no services. `name` appears in its logs.
    pub fn new(name: impl Into<String>) -> Self {
        let lifetime = Lifetime::default();
        let health = Health::new(lifetime.clone());
        let mut states = States::default();
        states.insert(());
        states.insert(lifetime.clone());
        states.insert(health.clone());
        Self { states, lifetime, health, plan: Plan::new(name.into()), orders: Orders::default() }
    }

    /// Shares `value` with handlers, which take it as [`State<T>`](crate::State).
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.states.insert(value);
        self
    }

    /// Adds a function to run before any service starts. Start hooks run one at a time, in the order added, and a
    /// failure stops the host. A stop during start-up interrupts the hook that is running.
    pub fn on_start<F: Routine<Args>, Args>(mut self, hook: F) -> Self {
        self.plan.on_start(name_of::<F>("start hook"), hook);
        self
    }

    /// Adds a function to run after every service has stopped. Stop hooks run one at a time, last added first. One is
    /// skipped only if a start hook added before it did not succeed.
    pub fn on_stop<F: Routine<Args>, Args>(mut self, hook: F) -> Self {
        self.plan.on_stop(name_of::<F>("stop hook"), hook);
        self
    }

    /// Adds a service.
    pub fn service(mut self, service: impl Service) -> Self {
        self.plan.add(Partition::ONLY, service);
        self
    }

    /// Adds `count` instances of a service, each with its own [`Partition`], and each restarted apart from the others.
    pub fn instances<S: Service>(
        mut self,
        count: u32,
        mut make: impl FnMut(Partition) -> S,
    ) -> Self {
        for partition in (0..count).map(|index| Partition { index, count }) {
            self.plan.add(partition, make(partition));
        }
        self
    }

    /// How long a whole stop may take, hooks included. The default is 25 seconds.
    pub fn shutdown_timeout(mut self, timeout: Duration) -> Self {
        self.orders.shutdown_timeout = timeout;
        self
    }

    /// Begins a graceful stop this long after start-up began. Meant for [`run_until_empty`](Self::run_until_empty),
    /// under a platform that allows only so much time; leave room in that for the shutdown timeout.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.orders.time_limit = Some(limit);
        self
    }

    /// Rewrites this file every second while the host is live, and removes it when the host ends.
    /// [`probe`](crate::health::probe) reads it.
    pub fn heartbeat_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.orders.outlets.heartbeat_file = Some(path.into());
        self
    }

    /// Accepts TCP connections at this address while the host is live, and refuses them otherwise.
    pub fn health_tcp(mut self, address: impl Into<SocketAddr>) -> Self {
        self.orders.outlets.tcp = Some(address.into());
        self
    }

    /// Serves `/healthz`, `/readyz` and `/metrics` at this address, without authentication. Installs the
    /// [`Prometheus`](crate::metrics::Prometheus) recorder, unless the program has another.
    #[cfg(feature = "http")]
    pub fn health_http(mut self, address: impl Into<SocketAddr>) -> Self {
        self.orders.outlets.http = Some(address.into());
        self
    }

    /// How long the runtime may leave a task unstarted before liveness fails. The default is 30 seconds.
    pub fn stall_timeout(mut self, timeout: Duration) -> Self {
        self.orders.outlets.stall_timeout = timeout;
        self
    }

    /// The means to wait for this host's start and stop, and to stop or pause it.
    pub fn lifetime(&self) -> Lifetime {
        self.lifetime.clone()
    }

    /// This host's health.
    pub fn health(&self) -> Health {
        self.health.clone()
    }

    /// Starts the host in the background of a program that has other things to do, and returns once it is ready.
    ///
    /// It installs no signal handlers and never ends the process. Dropping this future stops the host.
    ///
    /// # Errors
    ///
    /// If start-up fails. What had started has been stopped again.
    pub async fn start(self) -> Result<HostHandle, HostError> {
        self.launch(false)?.started().await
    }

    /// Runs the host as the whole of the process, until it is told to stop or all of its services have ended.
    ///
    /// SIGTERM or Ctrl+C begins a graceful stop, and a second one cuts it short. If something is still running half a
    /// second after the shutdown deadline, this **ends the process** with status 1: a thread that blocks cannot be
    /// stopped in any other way. Dropping this future stops the host, and leaves the process alone.
    ///
    /// # Errors
    ///
    /// If start-up fails, a service fails and is not restarted, or a stop hook fails.
    pub async fn run(mut self) -> Result<(), HostError> {
        self.orders.owns_process = true;
        self.launch(false)?.ended().await
    }

    /// As [`run`](Self::run), but services with a backlog end once it is empty, and the host then stops those that are
    /// [endless](Service::is_endless). See also [`time_limit`](Self::time_limit).
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub async fn run_until_empty(mut self) -> Result<(), HostError> {
        self.orders.owns_process = true;
        self.launch(true)?.ended().await
    }

    fn launch(self, until_empty: bool) -> Result<HostHandle, HostError> {
        let host = Arc::new(Shared::new(self.states, self.lifetime, self.health, until_empty));
        let warden = Warden::post(&host, self.orders).inspect_err(|_| {
            host.lifetime.stop();
            host.lifetime.mark_stopped();
        })?;
        let (plan, shared, on_duty) = (self.plan, Arc::clone(&host), warden.on_duty());
        tokio::spawn(async move {
            let _on_duty = on_duty;
            plan.carry_out(&shared).await;
        });
        Ok(HostHandle::new(host, warden))
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("name", &self.plan.name).finish_non_exhaustive()
    }
}
