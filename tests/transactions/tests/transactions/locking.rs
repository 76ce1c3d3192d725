//! Why a transaction on SQLite should start with `BEGIN IMMEDIATE`.

use rusqlite::{Connection, ErrorCode, TransactionBehavior};
use turno::Error;
use turno_testbed::{TestStore, soon};

use crate::app::{App, note};
use crate::drivers::Driver;

const READ: &str = "SELECT count(*) FROM effects";

#[tokio::test]
async fn a_deferred_transaction_that_has_read_cannot_write_after_turno_has() {
    let store = TestStore::sqlite();
    let (app, mut db) = (App::on(&store).await, Connection::connect(&store.url).await);
    let tx = db.transaction().unwrap();
    tx.query_row(READ, [], |_| Ok(())).unwrap();
    app.jobs.enqueue(note("meanwhile")).await.unwrap();

    let enqueued = app.jobs.enqueue(note("mine")).in_blocking_transaction(&tx);
    let Err(Error::Transaction(cause)) = enqueued else { panic!("{enqueued:?}") };
    let code = cause.downcast_ref::<rusqlite::Error>().unwrap().sqlite_error_code();
    assert_eq!(code, Some(ErrorCode::DatabaseBusy));
}

#[tokio::test]
async fn an_immediate_transaction_makes_turno_wait_instead() {
    let store = TestStore::sqlite();
    let (app, mut db) = (App::on(&store).await, Connection::connect(&store.url).await);
    let tx = db.transaction_with_behavior(TransactionBehavior::Immediate).unwrap();
    tx.query_row(READ, [], |_| Ok(())).unwrap();

    let (meanwhile, ()) = tokio::join!(soon(app.jobs.enqueue(note("meanwhile"))), async {
        tokio::task::yield_now().await;
        app.jobs.enqueue(note("mine")).in_blocking_transaction(&tx).unwrap();
        tx.commit().unwrap();
    });
    meanwhile.unwrap();
    assert_eq!(app.jobs_of("note").await.len(), 2);
}
