use sea_orm::{
    ConnectOptions, ConnectionTrait, Database, DatabaseConnection, DatabaseTransaction,
    TransactionTrait,
};
use turno::{Completion, Enqueue, Error, JobId};

use super::{Driver, Open};

impl Driver for DatabaseConnection {
    async fn connect(url: &str) -> Self {
        let mut options = ConnectOptions::new(url);
        // SeaORM names every statement unless the cache is off, which an application behind PgBouncer needs anyway.
        options.map_sqlx_postgres_opts(|options| options.statement_cache_capacity(0));
        Database::connect(options).await.unwrap()
    }

    async fn begin(&mut self) -> impl Open {
        TransactionTrait::begin(self).await.unwrap()
    }
}

impl Open for DatabaseTransaction {
    async fn run(&mut self, sql: &str) {
        self.execute_unprepared(sql).await.unwrap();
    }

    /// Passes the transaction that `begin` returns.
    async fn enqueue(&mut self, job: Enqueue<'_>) -> Result<JobId, Error> {
        job.in_transaction(self).await
    }

    /// Passes a reference, such as `transaction` lends to its closure.
    async fn complete(&mut self, completion: &Completion) -> Result<(), Error> {
        completion.in_transaction(&mut &*self).await
    }

    async fn commit(self) {
        self.commit().await.unwrap();
    }

    async fn rollback(self) {
        self.rollback().await.unwrap();
    }
}
