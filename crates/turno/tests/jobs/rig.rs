//! What most tests need: a client, a running worker, and jobs whose handlers the test steers.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::{mpsc, oneshot};
use turno::{
    Client, Context, Failure, Host, HostHandle, Job, JobDetails, JobId, JobState, Outcome, Worker,
};
use turno_testbed::{TestStore, eventually, soon};

pub(crate) const HOUR: Duration = Duration::from_hours(1);

#[derive(Debug, Serialize, Deserialize, Job)]
#[job(kind = "task", backoff = "1ms", max_backoff = "1ms")]
pub(crate) struct Task(pub(crate) u32);

pub(crate) async fn connect(store: &TestStore) -> Client {
    turno::connect(&store.url).await.unwrap()
}

pub(crate) fn worker(jobs: &Client) -> Worker {
    Worker::new(jobs).poll_interval(Duration::from_millis(20))
}

pub(crate) async fn start(worker: Worker) -> HostHandle {
    Host::new("test").service(worker).start().await.unwrap()
}

/// Runs the worker until it has nothing left to do.
pub(crate) async fn drain(worker: Worker) {
    soon(Host::new("test").service(worker).run_until_empty()).await.unwrap();
}

pub(crate) async fn reaches(jobs: &Client, id: JobId, state: JobState) -> JobDetails {
    eventually(async || jobs.get(id).await.unwrap().state == state).await;
    jobs.details(id).await.unwrap()
}

pub(crate) fn outcomes(details: &JobDetails) -> Vec<Outcome> {
    details.history.iter().map(|run| run.outcome).collect()
}

/// A run of a [`Task`] that has started, and ends when the test says so.
pub(crate) struct Run {
    pub(crate) task: u32,
    pub(crate) ctx: Context,
    result: oneshot::Sender<Result<(), Failure>>,
}

impl Run {
    pub(crate) fn succeed(self) {
        self.result.send(Ok(())).unwrap();
    }

    pub(crate) fn fail(self, failure: impl Into<Failure>) {
        self.result.send(Err(failure.into())).unwrap();
    }

    /// Waits until the handler's future has been dropped.
    pub(crate) async fn dropped(mut self) {
        soon(self.result.closed()).await;
    }
}

pub(crate) struct Runs(mpsc::UnboundedReceiver<Run>);

impl Runs {
    pub(crate) async fn next(&mut self) -> Run {
        soon(self.0.recv()).await.unwrap()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Gives the worker a handler for [`Task`] that hands each run to the test.
pub(crate) fn steered(worker: Worker) -> (Worker, Runs) {
    let (started, runs) = mpsc::unbounded_channel();
    let handler = move |Task(task): Task, ctx: Context| {
        let (result, decided) = oneshot::channel();
        drop(started.send(Run { task, ctx, result }));
        async { decided.await? }
    };
    (worker.handle(handler), Runs(runs))
}

/// A client, and a running worker whose runs the test steers.
pub(crate) async fn steering(store: &TestStore) -> (Client, Runs, HostHandle) {
    let jobs = connect(store).await;
    let (worker, runs) = steered(worker(&jobs));
    (jobs, runs, start(worker).await)
}

/// Gives the worker a handler for [`Task`] that succeeds at once. The function returns the tasks that have run.
pub(crate) fn recording(worker: Worker) -> (Worker, impl FnMut() -> Vec<u32>) {
    let (started, mut tasks) = mpsc::unbounded_channel();
    let worker = worker.handle(move |Task(task): Task| std::future::ready(started.send(task)));
    (worker, move || std::iter::from_fn(|| tasks.try_recv().ok()).collect())
}
