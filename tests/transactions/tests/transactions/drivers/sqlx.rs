use sqlx::{AnyConnection, AssertSqlSafe, Connection, PgConnection, SqliteConnection};
use turno::{Completion, Enqueue, Error, JobId};

use super::{Driver, Open};

macro_rules! drive {
    ($($connection:ty: $database:ty),+) => {$(
        impl Driver for $connection {
            async fn connect(url: &str) -> Self {
                <Self as Connection>::connect(url).await.unwrap()
            }

            async fn begin(&mut self) -> impl Open {
                Connection::begin(self).await.unwrap()
            }
        }

        impl Open for sqlx::Transaction<'_, $database> {
            async fn run(&mut self, sql: &str) {
                sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut **self).await.unwrap();
            }

            /// Passes the transaction, as `&mut tx`.
            async fn enqueue(&mut self, job: Enqueue<'_>) -> Result<JobId, Error> {
                job.in_transaction(self).await
            }

            /// Passes the connection within it, as `&mut *tx`.
            async fn complete(&mut self, completion: &Completion) -> Result<(), Error> {
                completion.in_transaction(&mut **self).await
            }

            async fn commit(self) {
                self.commit().await.unwrap();
            }

            async fn rollback(self) {
                self.rollback().await.unwrap();
            }
        }
    )+};
}

drive!(AnyConnection: sqlx::Any, PgConnection: sqlx::Postgres, SqliteConnection: sqlx::Sqlite);
