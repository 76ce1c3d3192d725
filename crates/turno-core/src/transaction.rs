//! Running Turno's statements inside a transaction that the application owns.

use crate::store::{Dialect, Statements, Store};
use crate::{DriverError, Error};

/// An open transaction of an async driver, on the database that is also the store.
///
/// The `turno` crate implements it for the usual drivers, each behind a feature. For another driver, implement it with
/// a type of your own as `Marker`, which exists only so that the orphan rule lets you.
#[diagnostic::on_unimplemented(
    message = "Turno cannot run statements in `{Self}`",
    note = "pass `&mut` of a transaction, and enable the feature of `turno` that is named after its driver",
    note = "for a driver that is not async, use `in_blocking_transaction`"
)]
pub trait Transaction<Marker> {
    /// The database's dialect, unless it is one that Turno has no store for.
    fn dialect(&self) -> Option<Dialect>;

    /// Runs one statement, whose parameters are all text or null, and returns the number of rows that it affected.
    fn execute(
        &mut self,
        sql: &str,
        parameters: &[Option<String>],
    ) -> impl Future<Output = Result<u64, DriverError>> + Send;
}

/// As [`Transaction`], for a driver that blocks.
#[diagnostic::on_unimplemented(
    message = "Turno cannot run statements in `{Self}`",
    note = "pass a reference to a transaction, and enable the feature of `turno` that is named after its driver"
)]
pub trait BlockingTransaction<Marker> {
    /// The database's dialect, unless it is one that Turno has no store for.
    fn dialect(&self) -> Option<Dialect>;

    /// Runs one statement, whose parameters are all text or null, and returns the number of rows that it affected.
    ///
    /// # Errors
    ///
    /// The driver's error.
    fn execute(self, sql: &str, parameters: &[Option<String>]) -> Result<u64, DriverError>;
}

pub(crate) fn statements_for(
    store: &dyn Store,
    dialect: Option<Dialect>,
) -> Result<&Statements, Error> {
    store.statements().filter(|statements| Some(statements.dialect) == dialect).ok_or_else(|| {
        let reason = format!(
            "it is not on the database that holds the jobs, {}; use one that is",
            store.describe()
        );
        Error::invalid("transaction", reason)
    })
}
