use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, Statement, Value};
use turno_core::{Dialect, DriverError, Transaction};

/// Marks the implementations of [`Transaction`] for SeaORM 2.
#[derive(Debug)]
pub enum SeaOrm {}

macro_rules! adapt {
    ($($handle:ty),+) => {$(
        impl Transaction<SeaOrm> for $handle {
            fn dialect(&self) -> Option<Dialect> {
                match self.get_database_backend() {
                    DbBackend::Postgres => Some(Dialect::Postgres),
                    DbBackend::Sqlite => Some(Dialect::Sqlite),
                    _ => None,
                }
            }

            async fn execute(
                &mut self,
                sql: &str,
                parameters: &[Option<String>],
            ) -> Result<u64, DriverError> {
                let values = parameters.iter().cloned().map(Value::from);
                let statement = Statement::from_sql_and_values(self.get_database_backend(), sql, values);
                Ok(self.execute_raw(statement).await?.rows_affected())
            }
        }
    )+};
}

// `begin` returns the first, and `transaction` lends the second to its closure.
adapt!(DatabaseTransaction, &DatabaseTransaction);
