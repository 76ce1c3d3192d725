//! A small application: its jobs, a table of its own, and a worker whose runs the test steers.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::any::AnyPoolOptions;
use sqlx::{AnyPool, AssertSqlSafe, Row};
use tokio::sync::{mpsc, oneshot};
use turno::{Client, Completion, Failure, Host, HostHandle, Job, JobFilter, JobInfo, Worker};
use turno_testbed::{TestStore, soon};

#[derive(Debug, Serialize, Deserialize, Job)]
#[job(kind = "task", backoff = "1ms", max_backoff = "1ms")]
pub(crate) struct Task(pub(crate) u32);

/// No worker handles it, so it stays as it was enqueued.
#[derive(Debug, Serialize, Deserialize, Job)]
#[job(kind = "note")]
pub(crate) struct Note(pub(crate) String);

pub(crate) fn note(text: &str) -> Note {
    Note(text.to_owned())
}

/// The URL that an application's driver takes, which is the store's without Turno's own options.
pub(crate) fn database_url(store: &TestStore) -> &str {
    store.postgres.as_ref().map_or(&store.url, |(database, _)| database)
}

#[derive(Clone)]
pub(crate) struct App {
    pub(crate) jobs: Client,
    /// Four connections.
    pub(crate) pool: AnyPool,
    /// The name of the application's table, which has one integer column, `value`.
    pub(crate) table: String,
}

impl App {
    pub(crate) async fn on(store: &TestStore) -> Self {
        sqlx::any::install_default_drivers();
        let jobs = turno::connect(&store.url).await.unwrap();
        let pool = AnyPoolOptions::new().max_connections(4);
        let pool = pool.connect(database_url(store)).await.unwrap();
        let table = match &store.postgres {
            Some((_, schema)) => format!("{schema}.effects"),
            None => "effects".to_owned(),
        };
        let app = Self { jobs, pool, table };
        app.run(&format!("CREATE TABLE {} (value BIGINT NOT NULL)", app.table)).await.unwrap();
        app
    }

    pub(crate) async fn run(&self, sql: &str) -> sqlx::Result<()> {
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&self.pool).await.map(drop)
    }

    /// A statement that adds `value` to the application's table.
    pub(crate) fn write(&self, value: u32) -> String {
        format!("INSERT INTO {} VALUES ({value})", self.table)
    }

    /// The values that have been committed, in order.
    pub(crate) async fn written(&self) -> Vec<i64> {
        let select = format!("SELECT value FROM {} ORDER BY value", self.table);
        let rows = sqlx::raw_sql(AssertSqlSafe(select)).fetch_all(&self.pool).await.unwrap();
        rows.iter().map(|row| row.get(0)).collect()
    }

    pub(crate) async fn jobs_of(&self, kind: &str) -> Vec<JobInfo> {
        let kind = Some(turno::Kind::new(kind).unwrap());
        let filter = JobFilter { kind, limit: Some(10_000), ..JobFilter::default() };
        self.jobs.list(&filter).await.unwrap().jobs
    }

    /// Starts a worker that hands each run of a [`Task`] to the test.
    pub(crate) async fn steer(&self) -> (Runs, HostHandle) {
        let (started, runs) = mpsc::unbounded_channel();
        let handler = move |_: Task, completion: Completion| {
            let (result, decided) = oneshot::channel();
            drop(started.send(Run { completion, result }));
            async { decided.await? }
        };
        let worker = Worker::new(&self.jobs).poll_interval(Duration::from_millis(20));
        // A stop drops the handlers that are still running.
        let host = Host::new("test").shutdown_timeout(Duration::ZERO);
        (Runs(runs), host.service(worker.handle(handler)).start().await.unwrap())
    }
}

/// A run that has started, and ends when the test says so.
pub(crate) struct Run {
    pub(crate) completion: Completion,
    result: oneshot::Sender<Result<(), Failure>>,
}

impl Run {
    /// Makes the handler return `result`, unless it has been dropped.
    pub(crate) fn end(self, result: Result<(), Failure>) {
        drop(self.result.send(result));
    }

    /// Waits until the handler has been dropped.
    pub(crate) async fn dropped(&mut self) {
        soon(self.result.closed()).await;
    }
}

pub(crate) struct Runs(mpsc::UnboundedReceiver<Run>);

impl Runs {
    pub(crate) async fn next(&mut self) -> Run {
        soon(self.0.recv()).await.unwrap()
    }
}
