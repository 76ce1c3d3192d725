//! Turns rules into tests.

use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::runtime::Builder;
use tokio::time::timeout;

use crate::Backend;
use crate::fixture::Fixture;

const HUNG_AFTER: Duration = Duration::from_mins(2);

/// Defines a module for each topic, with a test for each rule, all run on the given [`Backend`].
///
/// Attributes go before the backend, and are put on every test. A store that is not a SQL database says `without_sql`.
///
/// ```no_run
/// # use std::sync::Arc;
/// # use turno_core::store::{Store, async_trait};
/// # struct Postgres;
/// # type Redis = Postgres;
/// # #[async_trait]
/// # impl turno_conformance::Backend for Postgres {
/// #     async fn create() -> Self { Self }
/// #     async fn connect(&self) -> Arc<dyn Store> { unimplemented!() }
/// # }
/// mod postgres {
///     turno_conformance::suite!(#[ignore = "needs PostgreSQL"] super::Postgres);
/// }
///
/// mod redis {
///     turno_conformance::suite!(#[ignore = "needs Redis"] super::Redis, without_sql);
/// }
/// # fn main() {}
/// ```
#[macro_export]
macro_rules! suite {
    (@topics $attributes:tt $backend:ty: $($particular:ident)*) => {
        type ConformingBackend = $backend;
        $crate::suite!(@each $attributes
            insert keys claim change commit promote backlog wakeups listing counts attachments records servers prune
            values races random_walk $($particular)*
        );
    };
    (@each $attributes:tt $($topic:ident)*) => {
        $($crate::topic!($topic $attributes);)*
    };
    ($(#[$attribute:meta])* $backend:ty) => {
        $crate::suite!(@topics [$(#[$attribute])*] $backend: intake completion);
    };
    ($(#[$attribute:meta])* $backend:ty, without_sql) => {
        $crate::suite!(@topics [$(#[$attribute])*] $backend: without_sql);
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! tests {
    ($attributes:tt $topic:ident: $($rule:ident)*) => {
        mod $topic {
            $($crate::tests!(@one $attributes $topic $rule);)*
        }
    };
    (@one [$($attribute:tt)*] $topic:ident $rule:ident) => {
        #[test]
        $($attribute)*
        fn $rule() {
            $crate::run::<super::ConformingBackend>($crate::rules::$topic::$rule);
        }
    };
}

/// Runs one rule on a new store.
pub fn run<B: Backend>(rule: impl AsyncFnOnce(&Fixture)) {
    let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap();
    runtime.block_on(async {
        let backend = Arc::new(B::create().await);
        let test = async {
            let store = Fixture::new(backend.clone()).await;
            rule(&store).await;
            store.audit().await;
        };
        let ending = AssertUnwindSafe(timeout(HUNG_AFTER, test)).catch_unwind().await;
        backend.destroy().await;
        let in_time = ending.unwrap_or_else(|panic| resume_unwind(panic));
        assert!(in_time.is_ok(), "the rule was still waiting after {HUNG_AFTER:?}");
    });
}
