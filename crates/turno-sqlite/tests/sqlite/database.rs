//! A throwaway database file, and short ways to use it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rusqlite::Connection;
use rusqlite::types::FromSql;
use tempfile::TempDir;
use turno_core::store::{Due, Insert, Lane, Store, StoreResult};
use turno_core::{JobId, Json, Kind, Queue};
use turno_sqlite::SqliteStore;

pub(crate) struct Database {
    folder: TempDir,
}

impl Database {
    /// The file does not exist yet.
    pub(crate) fn new() -> Self {
        Self { folder: TempDir::new().unwrap() }
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.folder.path().join("jobs.db")
    }

    pub(crate) async fn open(&self) -> SqliteStore {
        SqliteStore::open(&url(&self.path())).await.unwrap()
    }

    /// A connection such as an application would have.
    pub(crate) fn application(&self) -> Connection {
        let connection = Connection::open(self.path()).unwrap();
        connection.busy_timeout(Duration::from_mins(1)).unwrap();
        connection
    }

    pub(crate) fn execute(&self, sql: &str) {
        self.application().execute_batch(sql).unwrap();
    }

    pub(crate) fn query<T: FromSql>(&self, sql: &str) -> T {
        self.application().query_row(sql, [], |row| row.get(0)).unwrap()
    }

    /// Holds the write lock until the connection is dropped.
    pub(crate) fn lock(&self) -> Connection {
        let connection = self.application();
        connection.execute_batch("BEGIN IMMEDIATE").unwrap();
        connection
    }
}

pub(crate) fn url(path: &Path) -> String {
    format!("sqlite://{}", path.display())
}

pub(crate) fn lane() -> Lane {
    Lane { queue: Queue::new("default").unwrap(), kind: Kind::new("a").unwrap(), priority: 0 }
}

pub(crate) async fn insert(store: &SqliteStore) -> StoreResult<JobId> {
    let (id, payload) = (JobId::generate(), Json::from_stored("{}"));
    let job = Insert { id, lane: lane(), due: Due::Now, payload, options: None, keys: None };
    store.insert(Arc::new(vec![job])).await.map(|_| id)
}

pub(crate) async fn count_jobs(store: &SqliteStore) -> u64 {
    store.counts().await.unwrap().iter().map(|count| count.jobs).sum()
}

/// An error with its causes, as a program would print it.
pub(crate) fn message(error: &dyn std::error::Error) -> String {
    error.source().map_or(error.to_string(), |cause| format!("{error}: {}", message(cause)))
}
