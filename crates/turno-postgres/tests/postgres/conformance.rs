use std::sync::Arc;

use tokio_postgres::Client;
use tokio_postgres::types::Type;
use turno_conformance::{Backend, Transaction};
use turno_core::store::{Store, async_trait};

use crate::database::{DIRECT, Database, POOLED, variable};

mod direct {
    turno_conformance::suite!(#[ignore = "needs PostgreSQL"] super::Postgres<false>);
}

mod pooled {
    turno_conformance::suite!(#[ignore = "needs PostgreSQL"] super::Postgres<true>);
}

struct Postgres<const IS_POOLED: bool>(Database);

#[async_trait]
impl<const IS_POOLED: bool> Backend for Postgres<IS_POOLED> {
    async fn create() -> Self {
        Self(Database::on(variable(if IS_POOLED { POOLED } else { DIRECT })))
    }

    async fn connect(&self) -> Arc<dyn Store> {
        Arc::new(self.0.open().await)
    }

    async fn begin(&self) -> Option<Box<dyn Transaction>> {
        let client = self.0.application().await;
        client.batch_execute("BEGIN").await.unwrap();
        Some(Box::new(Open(client)))
    }

    async fn destroy(&self) {
        self.0.remove().await;
    }
}

struct Open(Client);

#[async_trait]
impl Transaction for Open {
    async fn execute(&mut self, sql: &str, parameters: &[Option<String>]) -> u64 {
        let parameters: Vec<_> = parameters.iter().map(|value| (value as _, Type::TEXT)).collect();
        self.0.execute_typed(sql, &parameters).await.unwrap()
    }

    async fn commit(self: Box<Self>) {
        self.0.batch_execute("COMMIT").await.unwrap();
    }

    async fn roll_back(self: Box<Self>) {
        self.0.batch_execute("ROLLBACK").await.unwrap();
    }
}
