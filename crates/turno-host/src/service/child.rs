use futures_util::future::{Fuse, FusedFuture, FutureExt};
use tokio::task::JoinHandle;

use super::supervisor;
use crate::{Failure, Partition, Service, ServiceContext};

/// A service that another one started, and that can be stopped while the host goes on.
///
/// It is restarted and shown in health as any service is, and it gets its parent's signals as well as its own.
/// Dropping this handle [interrupts](Self::interrupt) it.
#[derive(Debug)]
#[must_use = "the child is interrupted when this handle is dropped"]
pub struct Child {
    ctx: ServiceContext,
    task: Fuse<JoinHandle<Result<(), Failure>>>,
}

impl ServiceContext {
    /// Starts, runs and stops `service` in the background. The host does not end before it has.
    pub fn spawn(&self, service: impl Service) -> Child {
        self.spawn_partition(self.partition(), service)
    }

    /// As [`spawn`](Self::spawn), for one partition of a service.
    pub fn spawn_partition(&self, partition: Partition, service: impl Service) -> Child {
        let ctx = self.child(service.name(), partition);
        let unfinished = ctx.host.unfinished.enter(ctx.label());
        let life = {
            let ctx = ctx.clone();
            async move {
                let _unfinished = unfinished;
                match supervisor::start(service, &ctx).await? {
                    Some(service) => supervisor::run_and_stop(service, &ctx).await,
                    None => Ok(()),
                }
            }
        };
        Child { ctx, task: tokio::spawn(life).fuse() }
    }
}

impl Child {
    /// Asks the child to take no more work and finish what it has. It sets no deadline.
    pub fn stop(&self) {
        self.ctx.stopping_signal().raise();
    }

    /// Tells the child that it is out of time as well.
    pub fn interrupt(&self) {
        self.stop();
        self.ctx.out_of_time.raise();
    }

    /// Waits until the child has really ended. Cancel safe. Once it has returned, further calls return `Ok` at once.
    ///
    /// # Errors
    ///
    /// If the child failed to start, or failed and was not restarted.
    pub async fn ended(&mut self) -> Result<(), Failure> {
        if self.task.is_terminated() { Ok(()) } else { (&mut self.task).await? }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.interrupt();
    }
}
