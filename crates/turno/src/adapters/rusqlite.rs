use rusqlite::{Connection, params_from_iter};
use turno_core::{BlockingTransaction, Dialect, DriverError};

/// Marks the implementations of [`BlockingTransaction`] for rusqlite.
#[derive(Debug)]
pub enum Rusqlite {}

macro_rules! adapt {
    ($($handle:ty),+) => {$(
        impl BlockingTransaction<Rusqlite> for &$handle {
            fn dialect(&self) -> Option<Dialect> {
                Some(Dialect::Sqlite)
            }

            fn execute(self, sql: &str, parameters: &[Option<String>]) -> Result<u64, DriverError> {
                Ok(Connection::execute(self, sql, params_from_iter(parameters))? as u64)
            }
        }
    )+};
}

adapt!(rusqlite::Transaction<'_>, rusqlite::Savepoint<'_>, Connection);
