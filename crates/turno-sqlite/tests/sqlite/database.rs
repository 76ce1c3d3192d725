//! A throwaway database file.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::Connection;
use tempfile::TempDir;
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
}

pub(crate) fn url(path: &Path) -> String {
    format!("sqlite://{}", path.display())
}
