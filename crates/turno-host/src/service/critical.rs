use crate::{Failure, Service, ServiceContext};

/// Marks a service without which the process is of no use. If it fails or panics, the host stops and returns the error,
/// so that whatever supervises the process can see it and act.
pub fn critical<S: Service>(service: S) -> Critical<S> {
    Critical(service)
}

/// The service that [`critical`] returns.
#[derive(Debug)]
#[must_use = "a service does nothing until it is given to a host"]
pub struct Critical<S>(S);

impl<S: Service> Service for Critical<S> {
    fn name(&self) -> &str {
        self.0.name()
    }

    async fn start(&mut self, ctx: &ServiceContext) -> Result<(), Failure> {
        self.0.start(ctx).await
    }

    async fn run(&mut self, ctx: &ServiceContext) -> Result<(), Failure> {
        self.0.run(ctx).await
    }

    async fn stop(&mut self, ctx: &ServiceContext) -> Result<(), Failure> {
        self.0.stop(ctx).await
    }

    fn is_critical(&self) -> bool {
        true
    }

    fn is_endless(&self) -> bool {
        self.0.is_endless()
    }
}
