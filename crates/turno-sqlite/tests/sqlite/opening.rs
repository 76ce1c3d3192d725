//! Opening a file.

use std::fs;

use futures_util::future::join_all;
use turno_core::store::Store;
use turno_sqlite::SqliteStore;

use crate::database::{Database, count_jobs, insert, message, url};

#[tokio::test]
async fn a_new_file_is_created_in_wal_mode_and_described_by_its_full_path() {
    let database = Database::new();
    let store = database.open().await;
    assert_eq!(database.query::<String>("PRAGMA journal_mode"), "wal");
    assert_eq!(store.describe(), url(&dunce::canonicalize(database.path()).unwrap()));
}

#[tokio::test]
async fn jobs_are_there_when_the_file_is_opened_again() {
    let database = Database::new();
    let id = insert(&database.open().await).await.unwrap();
    assert_eq!(database.open().await.jobs(vec![id]).await.unwrap().len(), 1);
}

#[tokio::test]
async fn many_connections_can_open_a_new_file_at_once() {
    for _ in 0..10 {
        let database = Database::new();
        join_all((0..8).map(async |_| insert(&database.open().await).await.unwrap())).await;
        assert_eq!(count_jobs(&database.open().await).await, 8);
    }
}

#[tokio::test]
async fn each_store_in_memory_is_its_own() {
    let open = async || SqliteStore::open("sqlite::memory:").await.unwrap();
    let (used, unused) = (open().await, open().await);
    insert(&used).await.unwrap();
    assert_eq!((count_jobs(&used).await, count_jobs(&unused).await), (1, 0));
}

#[tokio::test]
async fn a_missing_folder_is_named() {
    let database = Database::new();
    let path = database.path().with_file_name("missing").join("jobs.db");
    let error = message(&SqliteStore::open(&url(&path)).await.unwrap_err());
    assert!(error.contains(path.to_str().unwrap()), "{error}");
    assert!(error.contains("check that its folder exists"), "{error}");
}

#[tokio::test]
async fn a_file_that_is_not_a_database_is_named_and_left_alone() {
    let (database, text) = (Database::new(), "order,total\n1,9.99\n".repeat(100));
    let path = database.path();
    fs::write(&path, &text).unwrap();

    let error = message(&SqliteStore::open(&url(&path)).await.unwrap_err());
    assert!(error.contains(path.to_str().unwrap()) && error.contains("not a database"), "{error}");
    assert_eq!(fs::read_to_string(path).unwrap(), text);
}
