use sqlx::{AssertSqlSafe, Database};
use turno_core::{Dialect, DriverError, Transaction};

/// Marks the implementations of [`Transaction`] for sqlx 0.9.
#[derive(Debug)]
pub enum Sqlx {}

impl<DB> Transaction<Sqlx> for sqlx::Transaction<'_, DB>
where
    DB: Database<Connection: Transaction<Sqlx>>,
{
    fn dialect(&self) -> Option<Dialect> {
        DB::Connection::dialect(self)
    }

    fn execute(
        &mut self,
        sql: &str,
        parameters: &[Option<String>],
    ) -> impl Future<Output = Result<u64, DriverError>> + Send {
        DB::Connection::execute(self, sql, parameters)
    }
}

/// A macro, because the orphan rule forbids a blanket implementation and no trait of sqlx has `rows_affected`.
macro_rules! adapt {
    ($connection:ty, $dialect:expr) => {
        impl Transaction<Sqlx> for $connection {
            fn dialect(&self) -> Option<Dialect> {
                $dialect(self)
            }

            async fn execute(
                &mut self,
                sql: &str,
                parameters: &[Option<String>],
            ) -> Result<u64, DriverError> {
                // A persistent statement has a name, which a pooler's next connection would not know.
                let query = sqlx::query(AssertSqlSafe(sql)).persistent(false);
                let query = parameters.iter().fold(query, |query, text| query.bind(text.clone()));
                Ok(query.execute(self).await?.rows_affected())
            }
        }
    };
}

#[cfg(feature = "sqlx-postgres")]
adapt!(sqlx::PgConnection, |_| Some(Dialect::Postgres));

#[cfg(feature = "sqlx-sqlite")]
adapt!(sqlx::SqliteConnection, |_| Some(Dialect::Sqlite));

#[cfg(feature = "sqlx-any")]
adapt!(sqlx::AnyConnection, |connection: &Self| match connection.backend_name() {
    "PostgreSQL" => Some(Dialect::Postgres),
    "SQLite" => Some(Dialect::Sqlite),
    _ => None,
});
