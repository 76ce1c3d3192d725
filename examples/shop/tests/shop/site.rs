//! Where a test's shop lives: a working folder and a database that no other test uses.

use std::fs;
use std::path::PathBuf;
use std::process::Output;

use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use tokio::process::Command;
use turno::{Client, JobFilter, JobInfo, Kind};
use turno_testbed::{TestStore, eventually, soon};

pub(crate) struct Site {
    pub(crate) folder: PathBuf,
    pub(crate) database: String,
}

impl Site {
    pub(crate) async fn on(store: &TestStore) -> Self {
        sqlx::any::install_default_drivers();
        let mut site = Self { folder: store.folder().to_owned(), database: store.url.clone() };
        // The shop's own tables have no schema, so it needs a whole database.
        if let Some((database, name)) = &store.postgres {
            run(database, &format!("CREATE DATABASE {name}")).await;
            site.database = format!("{}/{name}", database.rsplit_once('/').unwrap().0);
        }
        site
    }

    /// The program, with none of the settings that the developer's shell may have.
    pub(crate) fn program(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shop"));
        command
            .env_clear()
            .env("TMPDIR", &self.folder)
            .current_dir(&self.folder)
            .kill_on_drop(true);
        command
    }

    /// The program in `mode`, on this site's database.
    pub(crate) fn command(&self, mode: &str) -> Command {
        let mut command = self.program();
        command.arg(mode).env("SHOP__DATABASE", &self.database);
        command
    }

    pub(crate) async fn execute(&self, sql: &str) {
        run(&self.database, sql).await;
    }

    /// The one integer that `sql` selects.
    pub(crate) async fn number(&self, sql: &'static str) -> i64 {
        let mut db = AnyConnection::connect(&self.database).await.unwrap();
        sqlx::query_scalar(sql).fetch_one(&mut db).await.unwrap()
    }

    pub(crate) async fn jobs(&self) -> Client {
        turno::connect(&self.database).await.unwrap()
    }

    pub(crate) async fn jobs_of(&self, kind: &str) -> Vec<JobInfo> {
        let kind = Some(Kind::new(kind).unwrap());
        let filter = JobFilter { kind, limit: Some(10_000), ..JobFilter::default() };
        self.jobs().await.list(&filter).await.unwrap().jobs
    }

    /// Waits until every job has ended.
    pub(crate) async fn settled(&self) {
        let jobs = self.jobs().await;
        let is_idle = async || jobs.stats().await.unwrap().counts.unfinished() == 0;
        // Twice, because a job may end, and stage its follow-ups, in the middle of one look.
        eventually(async || is_idle().await && is_idle().await).await;
    }

    /// The emails that were written to files.
    pub(crate) fn emails(&self) -> Vec<String> {
        let files = fs::read_dir(self.folder.join("shop-mail")).into_iter().flatten();
        files.map(|file| fs::read_to_string(file.unwrap().path()).unwrap()).collect()
    }
}

async fn run(database: &str, sql: &str) {
    let mut db = AnyConnection::connect(database).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut db).await.unwrap();
}

/// Runs a command to its end, and returns what it printed: standard output if it succeeded, else standard error.
pub(crate) async fn outcome(command: &mut Command) -> Result<String, String> {
    let Output { status, stdout, stderr } = soon(command.output()).await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if status.success() { Ok(text(stdout)) } else { Err(text(stderr)) }
}
