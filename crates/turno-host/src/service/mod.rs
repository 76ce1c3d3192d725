//! Services: the long-running parts of a host.

mod child;
mod context;
mod critical;
mod function;
mod routine;
mod shared;
pub(crate) mod supervisor;

pub use child::Child;
pub use context::{Partition, ServiceContext};
pub use critical::{Critical, critical};
pub use function::{ServiceFn, service_fn};
pub(crate) use routine::{AnyRoutine, name_of};
pub use routine::{Routine, ServiceRun};
pub(crate) use shared::Shared;

use crate::Failure;

/// Long-running work under a [`Host`](crate::Host). For a plain async function, see [`service_fn`].
pub trait Service: Send + 'static {
    /// The name under which it appears in logs, health and metrics.
    fn name(&self) -> &str;

    /// Prepares the service. No service runs until all have started, and a failure here stops the host.
    ///
    /// If the host is stopped meanwhile, this future is dropped and [`stop`](Self::stop) is not called.
    fn start(&mut self, _ctx: &ServiceContext) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }

    /// Does the work. On [`ServiceContext::stopping`] it should take no more, finish what it has, and return.
    ///
    /// After a failure or a panic it is called again, with backoff, unless the failure is
    /// [permanent](Failure::permanent). After `Ok` it is not. The host never drops this future.
    fn run(&mut self, ctx: &ServiceContext) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Releases what [`start`](Self::start) acquired. Called once, when the service will not run again.
    fn stop(&mut self, _ctx: &ServiceContext) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }

    /// Whether a failure of [`run`](Self::run) stops the host in place of restarting the service. See [`critical`].
    fn is_critical(&self) -> bool {
        false
    }

    /// Whether [`run`](Self::run) returns only when asked to stop, as a timer's does.
    /// [`Host::run_until_empty`](crate::Host::run_until_empty) waits for every service that is not endless.
    fn is_endless(&self) -> bool {
        false
    }
}
