use tokio_postgres::types::{ToSql, Type};
use turno_core::{Dialect, DriverError, Transaction};

/// Marks the implementation of [`Transaction`] for tokio-postgres.
#[derive(Debug)]
pub enum TokioPostgres {}

impl Transaction<TokioPostgres> for tokio_postgres::Transaction<'_> {
    fn dialect(&self) -> Option<Dialect> {
        Some(Dialect::Postgres)
    }

    async fn execute(
        &mut self,
        sql: &str,
        parameters: &[Option<String>],
    ) -> Result<u64, DriverError> {
        // Given the types, the driver needs one round trip and no named statement.
        let typed: Vec<_> =
            parameters.iter().map(|text| (text as &(dyn ToSql + Sync), Type::TEXT)).collect();
        Ok(self.execute_typed(sql, &typed).await?)
    }
}
