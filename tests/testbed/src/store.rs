use std::path::Path;

use tempfile::TempDir;

/// The address of a store that no other test uses, and a folder for the test's own files.
#[derive(Debug)]
pub struct TestStore {
    /// The store's URL.
    pub url: String,
    /// On PostgreSQL, the URL of the database alone and the schema within it.
    pub postgres: Option<(String, String)>,
    folder: TempDir,
}

impl TestStore {
    /// A new SQLite file.
    pub fn sqlite() -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        Self {
            url: format!("sqlite://{}", folder.path().join("jobs.db").display()),
            postgres: None,
            folder,
        }
    }

    /// A new schema on the PostgreSQL that `TURNO_TEST_POSTGRES` names.
    pub fn postgres() -> Self {
        Self::schema_at("TURNO_TEST_POSTGRES")
    }

    /// A new schema behind the PgBouncer that `TURNO_TEST_PGBOUNCER` names.
    pub fn pgbouncer() -> Self {
        Self::schema_at("TURNO_TEST_PGBOUNCER")
    }

    /// The test's own folder.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn schema_at(variable: &str) -> Self {
        let database = std::env::var(variable)
            .unwrap_or_else(|_| panic!("{variable} is not set; run scripts/test"));
        let schema = format!("test_{:016x}", fastrand::u64(..));
        let url =
            format!("{database}{}schema={schema}", if database.contains('?') { '&' } else { '?' });
        Self {
            url,
            postgres: Some((database, schema)),
            folder: TempDir::new().expect("a temporary folder"),
        }
    }
}
