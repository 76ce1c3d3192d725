use std::sync::Arc;

use turno_core::store::{Store, async_trait};

/// One throwaway store. Every method panics if it fails.
///
/// Implement it under [`#[async_trait]`](async_trait). Tests run side by side, so two backends must share nothing.
#[async_trait]
pub trait Backend: Send + Sync + 'static {
    /// Makes room for a new, empty store: a file, a schema, a key prefix.
    async fn create() -> Self
    where
        Self: Sized;

    /// Connects to the store as another process would, sharing nothing with earlier connections. A rule has at most
    /// five open.
    async fn connect(&self) -> Arc<dyn Store>;

    /// Begins a transaction on an application's own connection to the store's database, if that speaks SQL.
    async fn begin(&self) -> Option<Box<dyn Transaction>> {
        None
    }

    /// Removes the store, whether its rule passed or failed.
    async fn destroy(&self) {}
}

/// An application's open transaction. Every method panics if it fails.
#[async_trait]
pub trait Transaction: Send {
    /// Runs one of the store's [`Statements`](turno_core::store::Statements), binding each parameter as text or null.
    /// Returns the number of rows that it affected.
    async fn execute(&mut self, sql: &str, parameters: &[Option<String>]) -> u64;

    /// Commits.
    async fn commit(self: Box<Self>);

    /// Rolls back.
    async fn roll_back(self: Box<Self>);
}
