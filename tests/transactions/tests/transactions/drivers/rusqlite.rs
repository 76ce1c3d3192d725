use rusqlite::{Connection, Transaction, TransactionBehavior};
use turno::{Completion, Enqueue, Error, JobId};

use super::{Driver, Open};

impl Driver for Connection {
    async fn connect(url: &str) -> Self {
        Self::open(url.strip_prefix("sqlite://").unwrap()).unwrap()
    }

    async fn begin(&mut self) -> impl Open {
        self.transaction_with_behavior(TransactionBehavior::Immediate).unwrap()
    }
}

impl Open for Transaction<'_> {
    async fn run(&mut self, sql: &str) {
        self.execute_batch(sql).unwrap();
    }

    async fn enqueue(&mut self, job: Enqueue<'_>) -> Result<JobId, Error> {
        job.in_blocking_transaction(&*self)
    }

    async fn complete(&mut self, completion: &Completion) -> Result<(), Error> {
        let savepoint = self.savepoint().unwrap();
        completion.in_blocking_transaction(&savepoint)?;
        savepoint.commit().unwrap();
        Ok(())
    }

    async fn commit(self) {
        self.commit().unwrap();
    }

    async fn rollback(self) {
        self.rollback().unwrap();
    }
}
