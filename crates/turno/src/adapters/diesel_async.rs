use diesel::sql_types::{Nullable, Text};
use diesel_async::AsyncPgConnection;
use turno_core::{Dialect, DriverError, Transaction};

/// Marks the implementation of [`Transaction`] for diesel-async 0.10, on PostgreSQL.
#[derive(Debug)]
pub enum DieselAsync {}

impl Transaction<DieselAsync> for AsyncPgConnection {
    fn dialect(&self) -> Option<Dialect> {
        Some(Dialect::Postgres)
    }

    async fn execute(
        &mut self,
        sql: &str,
        parameters: &[Option<String>],
    ) -> Result<u64, DriverError> {
        let query = diesel::sql_query(sql).into_boxed();
        let query =
            parameters.iter().fold(query, |query, text| query.bind::<Nullable<Text>, _>(text));
        Ok(diesel_async::RunQueryDsl::execute(query, self).await? as u64)
    }
}
