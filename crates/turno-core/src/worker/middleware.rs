use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use turno_host::Failure;

use super::CurrentJob;
use super::registry::Call;

pub(super) type Middleware =
    Arc<dyn Fn(CurrentJob, Next) -> BoxFuture<'static, Result<(), Failure>> + Send + Sync>;

/// The rest of the way to a job's handler. See [`Worker::around`](crate::Worker::around).
pub struct Next {
    job: CurrentJob,
    handler: Call,
    middleware: Arc<[Middleware]>,
    position: usize,
}

impl Next {
    pub(super) fn start(
        job: CurrentJob,
        handler: &Call,
        middleware: &Arc<[Middleware]>,
    ) -> BoxFuture<'static, Result<(), Failure>> {
        if middleware.is_empty() {
            return handler(job);
        }
        Box::pin(
            Self {
                job,
                handler: Arc::clone(handler),
                middleware: Arc::clone(middleware),
                position: 0,
            }
            .run(),
        )
    }

    /// Runs the remaining middleware, then the handler.
    ///
    /// # Errors
    ///
    /// The failure of either.
    pub async fn run(self) -> Result<(), Failure> {
        match self.middleware.get(self.position).cloned() {
            Some(middleware) => {
                middleware(self.job.clone(), Self { position: self.position + 1, ..self }).await
            }
            None => (self.handler)(self.job).await,
        }
    }
}

impl fmt::Debug for Next {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next").field("job", &self.job).finish_non_exhaustive()
    }
}
