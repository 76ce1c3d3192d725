use super::{AnyRoutine, Routine};
use crate::{Failure, Service, ServiceContext};

/// Makes a service of a plain function. It is restarted if it fails, and dropped if it runs out of time.
///
/// ```
/// use turno_host::{Context, Host, service_fn};
///
/// async fn follow_prices(ctx: Context) {
///     // Take work until this returns.
///     ctx.stopping().await;
/// }
///
/// let host = Host::new("prices").service(service_fn("feed", follow_prices));
/// ```
pub fn service_fn<Args>(name: impl Into<String>, function: impl Routine<Args>) -> ServiceFn {
    ServiceFn { name: name.into(), function: AnyRoutine::new(function), endless: true }
}

/// The service that [`service_fn`] returns. Cheap to clone.
#[derive(Clone, Debug)]
#[must_use = "a service does nothing until it is given to a host"]
pub struct ServiceFn {
    name: String,
    function: AnyRoutine,
    endless: bool,
}

impl ServiceFn {
    /// Says that the function returns by itself, so that [`Host::run_until_empty`](crate::Host::run_until_empty) waits
    /// for it.
    pub fn finite(mut self) -> Self {
        self.endless = false;
        self
    }
}

impl Service for ServiceFn {
    fn name(&self) -> &str {
        &self.name
    }

    async fn start(&mut self, ctx: &ServiceContext) -> Result<(), Failure> {
        Ok((self.function.check)(ctx.states())?)
    }

    async fn run(&mut self, ctx: &ServiceContext) -> Result<(), Failure> {
        self.function.run(ctx, ctx.control(), None).await.into_result()
    }

    fn is_endless(&self) -> bool {
        self.endless
    }
}
