use super::Run;
use crate::{Context, Failure, MissingState, States};

/// A handler argument, built afresh for each run of type `R` and dropped after it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a handler's argument here",
    note = "after the message, a handler takes `State<T>`, `Scoped<T>`, `Context`, or what its source of messages offers"
)]
pub trait FromRun<R>: Sized + Send + 'static {
    /// Checks, at start-up, that the argument can be supplied.
    ///
    /// # Errors
    ///
    /// If it needs state that is not in `states`.
    fn check(_states: &States) -> Result<(), MissingState> {
        Ok(())
    }

    /// Builds the argument. A failure counts as the handler's own.
    fn from_run(run: &R) -> impl Future<Output = Result<Self, Failure>> + Send;
}

/// A handler argument: a clone of the value of type `T` that was given to [`Host::state`](crate::Host::state).
#[derive(Clone, Copy, Debug)]
pub struct State<T>(pub T);

impl<R: Run, T: Clone + Send + Sync + 'static> FromRun<R> for State<T> {
    fn check(states: &States) -> Result<(), MissingState> {
        states.get::<T>().map(drop)
    }

    async fn from_run(run: &R) -> Result<Self, Failure> {
        Ok(Self(run.states().get::<T>()?.clone()))
    }
}

/// A value that lives for one run, such as a pooled connection or a unit of work. Handlers take it as [`Scoped`].
///
/// ```
/// use turno_host::{Failure, Scope, Scoped};
/// # struct Pool;
/// # struct Connection;
/// # impl Pool { async fn get(&self) -> std::io::Result<Connection> { Ok(Connection) } }
///
/// struct Database(Connection);
///
/// impl Scope for Database {
///     type State = Pool;
///
///     async fn open(pool: &Pool) -> Result<Self, Failure> {
///         Ok(Self(pool.get().await?))
///     }
/// }
///
/// async fn archive(order_id: u64, Scoped(database): Scoped<Database>) {}
/// ```
pub trait Scope: Sized + Send + 'static {
    /// The shared state that it is built from. `()` is always available.
    type State: Send + Sync + 'static;

    /// Builds the value for one run. A failure counts as the handler's own.
    fn open(state: &Self::State) -> impl Future<Output = Result<Self, Failure>> + Send;
}

/// A handler argument: a [`Scope`] opened for this run, and dropped when the run ends, however it ends.
#[derive(Debug)]
pub struct Scoped<T>(pub T);

impl<R: Run, T: Scope> FromRun<R> for Scoped<T> {
    fn check(states: &States) -> Result<(), MissingState> {
        states.get::<T::State>().map(drop)
    }

    async fn from_run(run: &R) -> Result<Self, Failure> {
        T::open(run.states().get()?).await.map(Self)
    }
}

impl<R: Run> FromRun<R> for Context {
    async fn from_run(run: &R) -> Result<Self, Failure> {
        Ok(run.context())
    }
}
