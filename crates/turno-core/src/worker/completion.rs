use turno_host::Failure;
use turno_host::handler::FromRun;

use super::CurrentJob;
use crate::store::Dialect;
use crate::transaction::statements_for;
use crate::{BlockingTransaction, DriverError, Error, Transaction};

/// A handler argument that completes the job inside the handler's own transaction, so that what the transaction writes
/// happens exactly once.
///
/// Once that transaction commits, the job has succeeded, whatever the handler returns and even if the process dies. If
/// it rolls back, the handler's result decides as usual.
#[derive(Clone, Debug)]
pub struct Completion(CurrentJob);

impl Completion {
    /// Marks the job as completed in `transaction`. Call it last, just before the commit.
    ///
    /// # Errors
    ///
    /// [`Error::NotHeld`] if this run no longer owns the job, or has already completed it. The transaction must then be
    /// rolled back, as it is when the error is returned with `?`. Otherwise as
    /// [`Enqueue::in_transaction`](crate::Enqueue::in_transaction).
    pub async fn in_transaction<M>(
        &self,
        transaction: &mut impl Transaction<M>,
    ) -> Result<(), Error> {
        let (sql, parameters) = self.statement(transaction.dialect())?;
        self.judge(transaction.execute(sql, &parameters).await)
    }

    /// As [`in_transaction`](Self::in_transaction), for a driver that blocks, such as rusqlite.
    ///
    /// # Errors
    ///
    /// The same.
    pub fn in_blocking_transaction<M>(
        &self,
        transaction: impl BlockingTransaction<M>,
    ) -> Result<(), Error> {
        let (sql, parameters) = self.statement(transaction.dialect())?;
        self.judge(transaction.execute(sql, &parameters))
    }

    fn statement(&self, dialect: Option<Dialect>) -> Result<(&str, [Option<String>; 2]), Error> {
        let statements = statements_for(&**self.0.0.batch.client.store(), dialect)?;
        let (id, token) = self.0.run_id();
        Ok((&statements.complete, [Some(id.to_string()), Some(token.0.to_string())]))
    }

    fn judge(&self, affected: Result<u64, DriverError>) -> Result<(), Error> {
        match affected.map_err(Error::Transaction)? {
            0 => Err(Error::NotHeld(self.0.id())),
            _ => Ok(()),
        }
    }
}

impl FromRun<CurrentJob> for Completion {
    async fn from_run(run: &CurrentJob) -> Result<Self, Failure> {
        Ok(Self(run.clone()))
    }
}
