use std::sync::Arc;

use rusqlite::{Connection, params_from_iter};
use turno_conformance::{Backend, Transaction};
use turno_core::store::{Store, async_trait};

use crate::database::Database;

turno_conformance::suite!(Database);

#[async_trait]
impl Backend for Database {
    async fn create() -> Self {
        Self::new()
    }

    async fn connect(&self) -> Arc<dyn Store> {
        Arc::new(self.open().await)
    }

    async fn begin(&self) -> Option<Box<dyn Transaction>> {
        let connection = self.application();
        connection.execute_batch("BEGIN").unwrap();
        Some(Box::new(Open(connection)))
    }
}

/// Its calls may block, because the store works on threads of its own.
struct Open(Connection);

#[async_trait]
impl Transaction for Open {
    async fn execute(&mut self, sql: &str, parameters: &[Option<String>]) -> u64 {
        self.0.execute(sql, params_from_iter(parameters)).unwrap() as u64
    }

    async fn commit(self: Box<Self>) {
        self.0.execute_batch("COMMIT").unwrap();
    }

    async fn roll_back(self: Box<Self>) {
        self.0.execute_batch("ROLLBACK").unwrap();
    }
}
