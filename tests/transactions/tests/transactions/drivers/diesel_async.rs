use diesel_async::{
    AnsiTransactionManager, AsyncPgConnection, SimpleAsyncConnection, TransactionManager,
};
use turno::{Completion, Enqueue, Error, JobId};

use super::{Driver, Open};

impl Driver for AsyncPgConnection {
    async fn connect(url: &str) -> Self {
        // Diesel sets a connection up with named statements, which PgBouncer loses unless they are in a transaction.
        let client = tokio_postgres::Client::connect(url).await;
        client.batch_execute("BEGIN").await.unwrap();
        let mut connection = Self::try_from(client).await.unwrap();
        connection.batch_execute("COMMIT").await.unwrap();
        connection
    }

    async fn begin(&mut self) -> impl Open {
        AnsiTransactionManager::begin_transaction(self).await.unwrap();
        self
    }
}

impl Open for &mut AsyncPgConnection {
    async fn run(&mut self, sql: &str) {
        self.batch_execute(sql).await.unwrap();
    }

    async fn enqueue(&mut self, job: Enqueue<'_>) -> Result<JobId, Error> {
        job.in_transaction(*self).await
    }

    async fn complete(&mut self, completion: &Completion) -> Result<(), Error> {
        completion.in_transaction(*self).await
    }

    async fn commit(self) {
        AnsiTransactionManager::commit_transaction(self).await.unwrap();
    }

    async fn rollback(self) {
        AnsiTransactionManager::rollback_transaction(self).await.unwrap();
    }
}
