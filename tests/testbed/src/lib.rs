//! Empty stores and faulty links for Turno's own tests.

#![allow(clippy::expect_used, clippy::panic, reason = "a test fails by panicking")]

mod cluster;
mod link;
mod store;
mod wait;

pub use cluster::Cluster;
pub use link::Link;
pub use store::TestStore;
pub use wait::{eventually, soon};

/// Makes a test for each store from each of these functions, which take a [`TestStore`].
///
/// Those on PostgreSQL are ignored unless asked for. `scripts/test` starts the server and asks.
#[macro_export]
macro_rules! on_every_store {
    ($($test:ident),+ $(,)?) => {
        mod sqlite {
            $(
                #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
                async fn $test() {
                    super::$test(&$crate::TestStore::sqlite()).await;
                }
            )+
        }

        mod postgres {
            $(
                #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
                #[ignore = "needs PostgreSQL"]
                async fn $test() {
                    super::$test(&$crate::TestStore::postgres()).await;
                }
            )+
        }
    };
}
