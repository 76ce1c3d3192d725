use std::any::type_name;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::context::Transient;
use crate::handler::{Blocking, FromRun, IntoResult, Run, for_each_arity};
use crate::runner::{Control, Ending};
use crate::{Context, Failure, MissingState, Partition, ServiceContext, States};

/// A function that takes no message: a hook, a timer's tick, a health check or the body of a service.
///
/// It is implemented for async functions of up to eight [`FromRun`] arguments, and for the same in
/// [`blocking`](crate::blocking) form. Beside what handlers take, those can be [`ServiceContext`] and [`Partition`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a function that a host can run",
    label = "not such a function",
    note = "it must be an `async fn` whose arguments are all of the kinds `State<T>`, `Scoped<T>`, `Context`, \
            `ServiceContext` and `Partition`",
    note = "it returns `()` or a `Result` whose error converts into `Failure`, and its future is `Send`",
    note = "wrap a function that is not async in `blocking(..)`"
)]
pub trait Routine<Args>: Send + Sync + 'static {
    /// Checks, at start-up, that the arguments can be supplied.
    ///
    /// # Errors
    ///
    /// If an argument needs state that is not in `states`.
    fn check(states: &States) -> Result<(), MissingState>;

    /// Builds the arguments and calls the function.
    fn call(&self, run: &ServiceRun) -> impl Future<Output = Result<(), Failure>> + Send;
}

/// One run of a [`Routine`].
#[derive(Debug)]
pub struct ServiceRun {
    ctx: ServiceContext,
    delivery: Arc<Transient>,
}

impl Run for ServiceRun {
    fn states(&self) -> &States {
        self.ctx.states()
    }

    fn control(&self) -> &Control {
        &self.delivery.control
    }

    fn context(&self) -> Context {
        Context::new(self.delivery.clone())
    }
}

impl FromRun<ServiceRun> for ServiceContext {
    async fn from_run(run: &ServiceRun) -> Result<Self, Failure> {
        Ok(run.ctx.clone())
    }
}

impl FromRun<ServiceRun> for Partition {
    async fn from_run(run: &ServiceRun) -> Result<Self, Failure> {
        Ok(run.ctx.partition())
    }
}

type Call = dyn Fn(Arc<ServiceRun>) -> BoxFuture<'static, Result<(), Failure>> + Send + Sync;

/// A [`Routine`] without its type.
#[derive(Clone)]
pub(crate) struct AnyRoutine {
    pub(crate) check: fn(&States) -> Result<(), MissingState>,
    call: Arc<Call>,
}

impl AnyRoutine {
    pub(crate) fn new<F: Routine<Args>, Args>(routine: F) -> Self {
        let routine = Arc::new(routine);
        let call: Arc<Call> = Arc::new(move |run| {
            let routine = Arc::clone(&routine);
            Box::pin(async move { routine.call(&run).await })
        });
        Self { check: F::check, call }
    }

    pub(crate) async fn run(
        &self,
        ctx: &ServiceContext,
        control: Control,
        timeout: Option<Duration>,
    ) -> Ending<()> {
        let run = Arc::new(ServiceRun { ctx: ctx.clone(), delivery: Transient::new(control) });
        run.control().supervise(timeout, (self.call)(Arc::clone(&run))).await
    }
}

impl fmt::Debug for AnyRoutine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Routine").finish_non_exhaustive()
    }
}

/// The name of a function without its path, or `unnamed` for a closure.
pub(crate) fn name_of<F>(unnamed: &'static str) -> &'static str {
    let path = type_name::<F>().trim_start_matches("turno_host::handler::blocking::Blocking<");
    let without_generics = path.split(['<', '>']).next().unwrap_or_default();
    let name = without_generics.rsplit("::").next().unwrap_or_default();
    if name.is_empty() || name == "{{closure}}" { unnamed } else { name }
}

macro_rules! implement_routines {
    ($($Arg:ident $arg:ident),*) => {
        #[allow(unused_variables, reason = "a function may have no arguments")]
        impl<F, Fut, $($Arg),*> Routine<($($Arg,)*)> for F
        where
            F: Fn($($Arg),*) -> Fut + Send + Sync + 'static,
            Fut: Future<Output: IntoResult> + Send,
            $($Arg: FromRun<ServiceRun>,)*
        {
            fn check(states: &States) -> Result<(), MissingState> {
                $($Arg::check(states)?;)*
                Ok(())
            }

            async fn call(&self, run: &ServiceRun) -> Result<(), Failure> {
                $(let $arg = $Arg::from_run(run).await?;)*
                self($($arg),*).await.into_result().map(drop)
            }
        }

        #[allow(unused_variables, reason = "a function may have no arguments")]
        impl<F, T, $($Arg),*> Routine<Blocking<($($Arg,)*)>> for Blocking<F>
        where
            F: Fn($($Arg),*) -> T + Send + Sync + 'static,
            T: IntoResult,
            $($Arg: FromRun<ServiceRun>,)*
        {
            fn check(states: &States) -> Result<(), MissingState> {
                $($Arg::check(states)?;)*
                Ok(())
            }

            async fn call(&self, run: &ServiceRun) -> Result<(), Failure> {
                $(let $arg = $Arg::from_run(run).await?;)*
                self.on_thread(run.control(), move |function| function($($arg),*).into_result().map(drop)).await
            }
        }
    };
}

for_each_arity!(implement_routines);
