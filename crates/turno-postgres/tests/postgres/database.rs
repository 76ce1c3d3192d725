use tokio_postgres::{Client, NoTls};
use turno_core::store::Token;
use turno_postgres::PostgresStore;

pub(crate) const DIRECT: &str = "TURNO_TEST_POSTGRES";
pub(crate) const POOLED: &str = "TURNO_TEST_PGBOUNCER";

pub(crate) fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; see scripts/servers"))
}

/// A schema of its own on a server.
pub(crate) struct Database {
    pub(crate) server: String,
    pub(crate) schema: String,
}

impl Database {
    pub(crate) fn on(server: String) -> Self {
        Self { server, schema: format!("test_{:016x}", Token::generate().0) }
    }

    pub(crate) fn direct() -> Self {
        Self::on(variable(DIRECT))
    }

    pub(crate) fn url(&self, options: &str) -> String {
        format!("{}?schema={}&{options}", self.server, self.schema)
    }

    pub(crate) async fn open(&self) -> PostgresStore {
        PostgresStore::open(&self.url("")).await.unwrap()
    }

    /// A connection of the application's own.
    pub(crate) async fn application(&self) -> Client {
        let (client, connection) = tokio_postgres::connect(&self.server, NoTls).await.unwrap();
        tokio::spawn(connection);
        client
    }

    /// Runs statements, in which `turno.` stands for the schema.
    pub(crate) async fn run(&self, sql: &str) {
        self.application().await.batch_execute(&self.qualify(sql)).await.unwrap();
    }

    pub(crate) async fn number(&self, sql: &str) -> i64 {
        self.application().await.query_typed_one(&self.qualify(sql), &[]).await.unwrap().get(0)
    }

    pub(crate) fn qualify(&self, sql: &str) -> String {
        sql.replace("turno.", &format!("{}.", self.schema))
    }

    pub(crate) async fn remove(&self) {
        self.run(&format!("DROP SCHEMA IF EXISTS {} CASCADE", self.schema)).await;
    }
}
