//! A transaction on a database that does not hold the jobs.

use turno::Error;
use turno_testbed::TestStore;

use crate::app::{App, Task, database_url, note};
use crate::drivers::{Driver, Open};

/// Offers a transaction of `D` on `database` to a client and a run of `store`.
async fn is_refused<D: Driver>(store: &TestStore, database: &TestStore) {
    let (app, other) = (App::on(store).await, App::on(database).await);
    app.jobs.enqueue(Task(0)).await.unwrap();
    let (mut runs, _host) = app.steer().await;
    let run = runs.next().await;

    let mut db = D::connect(database_url(database)).await;
    let mut tx = db.begin().await;
    let enqueued = tx.enqueue(app.jobs.enqueue(note("astray"))).await.map(drop);
    for refusal in [enqueued, tx.complete(&run.completion).await] {
        let refusal = refusal.unwrap_err();
        assert!(matches!(refusal, Error::Invalid { what: "transaction", .. }), "{refusal:?}");
        assert!(refusal.to_string().contains("not on the database that holds the jobs"));
    }
    tx.run(&other.write(1)).await;
    tx.commit().await;

    assert_eq!(other.written().await, [1]);
    assert!(app.jobs_of("note").await.is_empty() && other.jobs_of("note").await.is_empty());
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL"]
async fn a_postgres_store_refuses_sqlite_transactions() {
    let (store, database) = (TestStore::postgres, TestStore::sqlite);
    is_refused::<rusqlite::Connection>(&store(), &database()).await;
    is_refused::<sea_orm::DatabaseConnection>(&store(), &database()).await;
    is_refused::<sqlx::AnyConnection>(&store(), &database()).await;
    is_refused::<sqlx::SqliteConnection>(&store(), &database()).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL"]
async fn a_sqlite_store_refuses_postgres_transactions() {
    let (store, database) = (TestStore::sqlite, TestStore::postgres);
    is_refused::<diesel_async::AsyncPgConnection>(&store(), &database()).await;
    is_refused::<sea_orm::DatabaseConnection>(&store(), &database()).await;
    is_refused::<sqlx::AnyConnection>(&store(), &database()).await;
    is_refused::<sqlx::PgConnection>(&store(), &database()).await;
    is_refused::<tokio_postgres::Client>(&store(), &database()).await;
}

#[tokio::test]
async fn a_database_without_turnos_tables_gives_the_drivers_error() {
    let jobs = turno::connect("sqlite::memory:").await.unwrap();
    let mut db = rusqlite::Connection::open_in_memory().unwrap();
    let enqueued = db.begin().await.enqueue(jobs.enqueue(note("astray"))).await;

    let Err(Error::Transaction(cause)) = enqueued else { panic!("{enqueued:?}") };
    assert!(cause.downcast_ref::<rusqlite::Error>().unwrap().to_string().contains("turno_intake"));
}
