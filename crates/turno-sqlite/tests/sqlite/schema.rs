//! Turno's tables, in a file that may be the application's.

use std::fs;

use turno_sqlite::SqliteStore;

use crate::child::{self, Child};
use crate::database::{Database, count_jobs, insert, message, url};

const FOREIGN_OBJECTS: &str =
    "SELECT group_concat(sql, ';') FROM sqlite_master WHERE name NOT GLOB 'turno_*'";

#[tokio::test]
async fn the_applications_tables_and_version_are_left_alone() {
    let database = Database::new();
    database.execute(
        "CREATE TABLE jobs (title TEXT); INSERT INTO jobs VALUES ('baker');
         CREATE TABLE _sqlx_migrations (version INTEGER); INSERT INTO _sqlx_migrations VALUES (99);
         PRAGMA user_version = 99; PRAGMA application_id = 7",
    );
    let before: String = database.query(FOREIGN_OBJECTS);
    insert(&database.open().await).await.unwrap();

    assert_eq!(database.query::<String>(FOREIGN_OBJECTS), before);
    assert_eq!(database.query::<String>("SELECT group_concat(title) FROM jobs"), "baker");
    assert_eq!(database.query::<i64>("SELECT sum(version) FROM _sqlx_migrations"), 99);
    assert_eq!(database.query::<i64>("PRAGMA user_version"), 99);
    assert_eq!(database.query::<i64>("PRAGMA application_id"), 7);
}

#[tokio::test]
async fn the_application_can_migrate_and_vacuum_under_an_open_store() {
    let database = Database::new();
    let store = database.open().await;
    insert(&store).await.unwrap();
    assert_eq!(database.query::<i64>("PRAGMA user_version"), 0);

    database.execute(
        "CREATE TABLE orders (id INTEGER); ALTER TABLE orders RENAME TO sales;
         PRAGMA user_version = 99; VACUUM",
    );
    insert(&store).await.unwrap();
    assert_eq!((count_jobs(&store).await, count_jobs(&database.open().await).await), (2, 2));
}

#[tokio::test]
async fn a_current_schema_is_opened_and_read_without_the_write_lock() {
    let database = Database::new();
    let first = database.open().await;
    insert(&first).await.unwrap();
    let _lock = database.lock();
    assert_eq!(count_jobs(&database.open().await).await, 1);
}

#[tokio::test]
async fn a_schema_from_a_later_version_is_refused_and_left_alone() {
    let database = Database::new();
    database.open().await;
    database.execute("UPDATE turno_schema SET version = 999");

    let error = message(&SqliteStore::open(&url(&database.path())).await.unwrap_err());
    assert!(error.contains("version 999") && error.contains("upgrade Turno"), "{error}");
    assert_eq!(database.query::<i64>("SELECT version FROM turno_schema"), 999);
}

#[tokio::test]
async fn a_kill_during_the_first_migration_leaves_nothing_behind() {
    if let Some(path) = child::role() {
        SqliteStore::open(&url(&path)).await.unwrap();
        return;
    }
    // The migration ends by noting its version. There the trigger spills its pages to disk, and then never returns.
    let database = Database::new();
    database.execute(
        "CREATE TABLE turno_schema (version INTEGER NOT NULL);
         CREATE TABLE ballast (bytes BLOB);
         CREATE TRIGGER stall AFTER INSERT ON turno_schema BEGIN
             INSERT INTO ballast VALUES (zeroblob(100000000));
             SELECT count(*) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i FROM n);
         END",
    );
    let log = database.path().with_extension("db-wal");
    let has_spilled = async || fs::metadata(&log).is_ok_and(|log| log.len() > 1_000_000);
    Child::spawn(
        "schema::a_kill_during_the_first_migration_leaves_nothing_behind",
        &database.path(),
    )
    .kill_when(has_spilled)
    .await;

    database.execute("DROP TRIGGER stall; DROP TABLE ballast");
    let left: String = database.query("SELECT group_concat(name) FROM sqlite_master");
    assert_eq!(left, "turno_schema");
    let store = database.open().await;
    insert(&store).await.unwrap();
    assert_eq!(count_jobs(&store).await, 1);
}
