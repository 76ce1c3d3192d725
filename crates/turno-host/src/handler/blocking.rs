use std::sync::Arc;

use crate::Failure;
use crate::runner::Control;

/// Makes a handler of a function that blocks or computes for long. Each run gets a thread apart from the async ones.
///
/// A thread cannot be stopped from outside. After a timeout or a cancellation the run keeps its slot until the function
/// returns, so long loops should call [`Context::check_time`](crate::Context::check_time).
///
/// ```
/// use turno_host::{Context, Failure, blocking};
///
/// fn sum_of_squares(count: u64, ctx: Context) -> Result<u64, Failure> {
///     (0..count).try_fold(0, |sum, n| ctx.check_time().map(|()| sum + n * n))
/// }
///
/// let handler = blocking(sum_of_squares);
/// ```
pub fn blocking<F>(function: F) -> Blocking<F> {
    Blocking(Arc::new(function))
}

/// The handler that [`blocking`] returns.
#[derive(Debug)]
pub struct Blocking<F>(Arc<F>);

impl<F> Clone for Blocking<F> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<F: Send + Sync + 'static> Blocking<F> {
    pub(crate) async fn on_thread<T: Send + 'static>(
        &self,
        control: &Control,
        call: impl FnOnce(&F) -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let _until_the_thread_ends = control.hold();
        let (function, span) = (Arc::clone(&self.0), tracing::Span::current());
        match tokio::task::spawn_blocking(move || span.in_scope(|| call(&function))).await {
            Ok(result) => result,
            // The runner then reports it as it does a panic in an async handler.
            Err(error) => std::panic::resume_unwind(error.try_into_panic()?),
        }
    }
}
