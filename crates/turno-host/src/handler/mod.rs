//! Handlers: plain functions that take a message, then any number of extracted arguments.

mod arguments;
mod blocking;

pub use arguments::{FromRun, Scope, Scoped, State};
pub use blocking::{Blocking, blocking};

use crate::runner::Control;
use crate::{Context, Failure, MissingState, States};

/// One run of a handler, as its source of messages presents it. Arguments are extracted from it.
///
/// Each source has its own type of run, which is how an argument that only stored jobs can supply fails to compile
/// elsewhere.
pub trait Run: Send + Sync {
    /// The host's shared state.
    fn states(&self) -> &States;

    /// The signals of this run.
    fn control(&self) -> &Control;

    /// Makes the [`Context`] argument. Called only for handlers that take one.
    fn context(&self) -> Context;
}

/// A function that handles messages of type `M` in runs of type `R`.
///
/// It is implemented for async functions that take the message and then up to eight [`FromRun`] arguments, and for the
/// same in [`blocking`] form. `Args` only tells those implementations apart.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a handler",
    label = "not a handler",
    note = "a handler is an `async fn` that takes its message first, by value, then arguments such as `State<T>`, \
            `Scoped<T>` and `Context`",
    note = "it returns `()` or a `Result` whose error converts into `Failure`, and its future is `Send`",
    note = "wrap a function that is not async in `blocking(..)`"
)]
pub trait Handler<M, R, Args>: Send + Sync + 'static {
    /// What a successful run returns.
    type Output: Send + 'static;

    /// Checks, at start-up, that the arguments can be supplied.
    ///
    /// # Errors
    ///
    /// If an argument needs state that is not in `states`.
    fn check(states: &States) -> Result<(), MissingState>;

    /// Builds the arguments and calls the function.
    fn call(
        &self,
        message: M,
        run: &R,
    ) -> impl Future<Output = Result<Self::Output, Failure>> + Send;
}

/// What a handler may return: `()`, or a `Result` whose error converts into [`Failure`].
#[diagnostic::on_unimplemented(
    message = "a handler cannot return `{Self}`",
    note = "return `()`, or a `Result` whose error converts into `Failure`"
)]
pub trait IntoResult: Send + 'static {
    /// The value of a success.
    type Output: Send + 'static;

    /// Converts the error.
    ///
    /// # Errors
    ///
    /// If the handler failed.
    fn into_result(self) -> Result<Self::Output, Failure>;
}

impl IntoResult for () {
    type Output = ();

    fn into_result(self) -> Result<(), Failure> {
        Ok(())
    }
}

impl<T: Send + 'static, E: Into<Failure> + Send + 'static> IntoResult for Result<T, E> {
    type Output = T;

    fn into_result(self) -> Result<T, Failure> {
        self.map_err(Into::into)
    }
}

macro_rules! implement_handlers {
    ($($Arg:ident $arg:ident),*) => {
        #[allow(unused_variables, reason = "a handler may have no arguments")]
        impl<F, Fut, M, R, $($Arg),*> Handler<M, R, ($($Arg,)*)> for F
        where
            F: Fn(M, $($Arg),*) -> Fut + Send + Sync + 'static,
            Fut: Future<Output: IntoResult> + Send,
            M: Send,
            R: Run,
            $($Arg: FromRun<R>,)*
        {
            type Output = <Fut::Output as IntoResult>::Output;

            fn check(states: &States) -> Result<(), MissingState> {
                $($Arg::check(states)?;)*
                Ok(())
            }

            async fn call(&self, message: M, run: &R) -> Result<Self::Output, Failure> {
                $(let $arg = $Arg::from_run(run).await?;)*
                self(message, $($arg),*).await.into_result()
            }
        }

        #[allow(unused_variables, reason = "a handler may have no arguments")]
        impl<F, T, M, R, $($Arg),*> Handler<M, R, Blocking<($($Arg,)*)>> for Blocking<F>
        where
            F: Fn(M, $($Arg),*) -> T + Send + Sync + 'static,
            T: IntoResult,
            M: Send + 'static,
            R: Run,
            $($Arg: FromRun<R>,)*
        {
            type Output = T::Output;

            fn check(states: &States) -> Result<(), MissingState> {
                $($Arg::check(states)?;)*
                Ok(())
            }

            async fn call(&self, message: M, run: &R) -> Result<Self::Output, Failure> {
                $(let $arg = $Arg::from_run(run).await?;)*
                self.on_thread(run.control(), move |function| function(message, $($arg),*).into_result()).await
            }
        }
    };
}

/// Calls a macro once for each number of arguments that a function may take.
macro_rules! for_each_arity {
    ($implement:ident) => {
        $implement!();
        $implement!(A1 a1);
        $implement!(A1 a1, A2 a2);
        $implement!(A1 a1, A2 a2, A3 a3);
        $implement!(A1 a1, A2 a2, A3 a3, A4 a4);
        $implement!(A1 a1, A2 a2, A3 a3, A4 a4, A5 a5);
        $implement!(A1 a1, A2 a2, A3 a3, A4 a4, A5 a5, A6 a6);
        $implement!(A1 a1, A2 a2, A3 a3, A4 a4, A5 a5, A6 a6, A7 a7);
        $implement!(A1 a1, A2 a2, A3 a3, A4 a4, A5 a5, A6 a6, A7 a7, A8 a8);
    };
}
pub(crate) use for_each_arity;

for_each_arity!(implement_handlers);
