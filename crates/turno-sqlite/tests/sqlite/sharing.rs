//! Other connections to the same file.

use std::pin::pin;
use std::time::{Duration, Instant};

use tokio::time::timeout;
use turno_core::store::{Store, Wakeup};
use turno_sqlite::SqliteStore;

use crate::database::{Database, count_jobs, insert, url};

#[tokio::test]
async fn a_write_waits_for_a_busy_file_while_reads_go_on() {
    let database = Database::new();
    let store = database.open().await;
    let lock = database.lock();
    let mut waiting = pin!(insert(&store));
    timeout(Duration::from_millis(100), &mut waiting).await.unwrap_err();
    assert_eq!(count_jobs(&store).await, 0);

    drop(lock);
    waiting.await.unwrap();
    assert_eq!(count_jobs(&store).await, 1);
}

#[tokio::test]
async fn a_file_that_stays_busy_fails_the_write_and_names_the_remedy() {
    let database = Database::new();
    let _creator = database.open().await;
    let store = SqliteStore::open(&(url(&database.path()) + "?busy_timeout=200ms")).await.unwrap();
    let (lock, start) = (database.lock(), Instant::now());
    let error = insert(&store).await.unwrap_err();

    assert!(error.is_transient() && start.elapsed() >= Duration::from_millis(200));
    for part in ["jobs.db stayed locked for 200ms", "raise `busy_timeout`"] {
        assert!(error.to_string().contains(part), "{error}");
    }
    drop(lock);
    insert(&store).await.unwrap();
    assert_eq!(count_jobs(&store).await, 1);
}

#[tokio::test]
async fn each_commit_of_another_connection_is_announced() {
    let database = Database::new();
    let store = database.open().await;
    let mut wakeups = store.wakeups();
    for _ in 0..3 {
        wakeups = wakeups.resubscribe();
        database.execute("INSERT INTO turno_intake (kind) VALUES ('a')");
        let wakeup = timeout(Duration::from_mins(1), wakeups.recv()).await;
        assert_eq!(wakeup, Ok(Ok(Wakeup::Changed)));
    }
}
