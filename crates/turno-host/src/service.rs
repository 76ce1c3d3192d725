use crate::{Failure, Signal, States};

/// Long-running work under a [`Host`](crate::Host).
pub trait Service: Send + 'static {
    /// The name under which it appears in logs.
    fn name(&self) -> &str;

    /// Prepares the service. No service runs until all have started, and a failure here stops the host.
    fn start(&mut self, _ctx: &ServiceContext) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }

    /// Does the work. On [`ServiceContext::stopping`] it should take no more, finish what it has, and return.
    fn run(&mut self, ctx: &ServiceContext) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Releases what [`start`](Self::start) acquired.
    fn stop(&mut self, _ctx: &ServiceContext) -> impl Future<Output = Result<(), Failure>> + Send {
        async { Ok(()) }
    }
}

/// What a host gives to each of its services. Cheap to clone.
#[derive(Clone, Debug)]
pub struct ServiceContext {
    pub(crate) states: States,
    pub(crate) stopping: Signal,
    pub(crate) out_of_time: Signal,
    pub(crate) until_empty: bool,
}

impl ServiceContext {
    /// The host's shared state.
    pub fn states(&self) -> &States {
        &self.states
    }

    /// Waits until the service should take no more work and finish what it has. Cancel safe.
    pub async fn stopping(&self) {
        self.stopping.raised().await;
    }

    /// Whether the service has been asked to stop.
    pub fn is_stopping(&self) -> bool {
        self.stopping.is_raised()
    }

    /// The signal behind [`stopping`](Self::stopping), to hand to a [`Control`](crate::runner::Control).
    pub fn stopping_signal(&self) -> &Signal {
        &self.stopping
    }

    /// Waits until the shutdown deadline, when the service should give up what is unfinished. Cancel safe.
    pub async fn out_of_time(&self) {
        self.out_of_time.raised().await;
    }

    /// Whether the shutdown deadline has passed.
    pub fn is_out_of_time(&self) -> bool {
        self.out_of_time.is_raised()
    }

    /// Whether a service with a backlog should return once that backlog is empty.
    pub fn is_until_empty(&self) -> bool {
        self.until_empty
    }
}
