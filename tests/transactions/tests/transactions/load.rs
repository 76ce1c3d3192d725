//! Many transactions at once.

use futures_util::future::join_all;
use sqlx::{AssertSqlSafe, PgConnection};
use turno::{Completion, Failure, Host, JobState, State, Worker};
use turno_testbed::{TestStore, on_every_store, soon};

use crate::app::{App, Task, database_url, note};
use crate::drivers::{Driver, Open};

on_every_store!(many_slots_share_a_small_pool);

async fn many_slots_share_a_small_pool(store: &TestStore) {
    const JOBS: u32 = 2_000;

    async fn write(task: Task, State(app): State<App>, done: Completion) -> Result<(), Failure> {
        let mut tx = app.pool.begin().await?;
        sqlx::raw_sql(AssertSqlSafe(app.write(task.0))).execute(&mut *tx).await?;
        done.in_transaction(&mut tx).await?;
        Ok(tx.commit().await?)
    }

    let app = App::on(store).await;
    app.jobs.enqueue_all((0..JOBS).map(Task)).await.unwrap();
    let worker = Worker::new(&app.jobs).concurrency(200).handle(write);
    soon(Host::new("test").state(app.clone()).service(worker).run_until_empty()).await.unwrap();

    assert_eq!(app.written().await, Vec::from_iter(0..i64::from(JOBS)));
    for job in app.jobs_of("task").await {
        assert_eq!((job.state, job.attempts), (JobState::Succeeded, 1), "{job:?}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PgBouncer"]
async fn many_slots_share_a_small_pool_through_pgbouncer() {
    many_slots_share_a_small_pool(&TestStore::pgbouncer()).await;
}

/// No transaction ends until all have enqueued, so one that waited for another would wait for ever.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL"]
async fn no_producer_waits_for_another() {
    let store = TestStore::postgres();
    let app = App::on(&store).await;
    let (mut runs, _host) = app.steer().await;
    let mut producers =
        join_all((0..100).map(|_| PgConnection::connect(database_url(&store)))).await;

    let mut open = vec![];
    for producer in &mut producers {
        let mut tx = producer.begin().await;
        let shared = soon(tx.enqueue(app.jobs.enqueue(note("shared")).once("key"))).await.unwrap();
        soon(tx.enqueue(app.jobs.enqueue(note("own")))).await.unwrap();
        open.push((shared, tx));
    }

    // Nor do they hold up a producer without a transaction, or the worker.
    let holder = soon(app.jobs.enqueue(note("shared")).once("key")).await.unwrap();
    let task = soon(app.jobs.enqueue(Task(0))).await.unwrap().id;
    runs.next().await.end(Ok(()));
    soon(app.jobs.wait(task)).await.unwrap();

    let (ids, transactions): (Vec<_>, Vec<_>) = open.into_iter().unzip();
    soon(join_all(transactions.into_iter().map(Open::commit))).await;
    for id in ids {
        assert_eq!(app.jobs.get(id).await.unwrap().id, holder.id);
    }
    assert_eq!(app.jobs_of("note").await.len(), 101);
}
