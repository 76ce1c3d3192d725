use tokio_postgres::{Client, NoTls, Transaction};
use turno::{Completion, Enqueue, Error, JobId};

use super::{Driver, Open};

impl Driver for Client {
    async fn connect(url: &str) -> Self {
        let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
        tokio::spawn(connection);
        client
    }

    async fn begin(&mut self) -> impl Open {
        self.transaction().await.unwrap()
    }
}

impl Open for Transaction<'_> {
    async fn run(&mut self, sql: &str) {
        self.batch_execute(sql).await.unwrap();
    }

    async fn enqueue(&mut self, job: Enqueue<'_>) -> Result<JobId, Error> {
        job.in_transaction(self).await
    }

    async fn complete(&mut self, completion: &Completion) -> Result<(), Error> {
        completion.in_transaction(self).await
    }

    async fn commit(self) {
        self.commit().await.unwrap();
    }

    async fn rollback(self) {
        self.rollback().await.unwrap();
    }
}
