use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::watch;
use turno::{Client, JobDetails, JobId, JobState, Outcome, Timestamp};
use turno_faults::{Event, Nap, Naps, Setup};
use turno_testbed::{TestStore, eventually, soon};

pub(crate) const FOREVER: Duration = Duration::from_hours(1);

/// A store, and the means to start servers on it.
pub(crate) struct Fleet {
    pub(crate) jobs: Client,
    pub(crate) lease: Duration,
    url: String,
}

impl Fleet {
    pub(crate) async fn on(store: &TestStore) -> Self {
        Self::at(&store.url).await
    }

    pub(crate) async fn at(url: &str) -> Self {
        // A lease that can lapse has to outlast the stalls of a loaded machine.
        let lease = Duration::from_millis(if url.starts_with("sqlite") { 300 } else { 2_000 });
        Self { jobs: turno::connect(url).await.unwrap(), lease, url: url.to_owned() }
    }

    pub(crate) fn setup(&self, name: &str) -> Setup {
        let (url, name) = (self.url.clone(), name.to_owned());
        Setup {
            url,
            name,
            lease: self.lease,
            grace: FOREVER,
            concurrency: 4,
            naps: Naps::Await,
            singleton: false,
            schedule: None,
        }
    }

    /// Starts a server, and waits until it has joined.
    pub(crate) async fn start(&self, setup: Setup) -> Server {
        self.joined(Server::spawn(&setup, &[]), &setup).await
    }

    pub(crate) async fn joined(&self, server: Server, setup: &Setup) -> Server {
        let id = format!("{}:{}:", setup.name, server.pid.as_raw_pid());
        let has_joined = async || {
            self.jobs.servers().await.unwrap().iter().any(|info| info.id.as_str().starts_with(&id))
        };
        eventually(has_joined).await;
        server
    }

    pub(crate) async fn nap(&self, label: &str, length: Duration) -> JobId {
        self.jobs.enqueue(Nap { label: label.into(), length }).await.unwrap().id
    }

    /// Waits for the job to succeed with one attempt spent, and returns each run's server and outcome.
    pub(crate) async fn history_of_success(&self, id: JobId) -> Vec<(String, Outcome)> {
        soon(self.jobs.wait(id)).await.unwrap();
        let details = self.jobs.details(id).await.unwrap();
        assert_eq!(
            (details.job.state, details.job.attempts),
            (JobState::Succeeded, 1),
            "{details:?}"
        );
        runs(&details)
    }
}

pub(crate) fn runs(details: &JobDetails) -> Vec<(String, Outcome)> {
    details
        .history
        .iter()
        .map(|run| (run.server.as_str().split(':').next().unwrap().into(), run.outcome))
        .collect()
}

pub(crate) fn on(server: &str, outcome: Outcome) -> (String, Outcome) {
    (server.to_owned(), outcome)
}

pub(crate) fn began(label: &str) -> Event {
    Event::Began(label.into())
}

/// A server process. It is killed when dropped.
pub(crate) struct Server {
    process: Child,
    pid: Pid,
    spawned_at: Timestamp,
    events: watch::Receiver<Vec<Event>>,
}

impl Server {
    pub(crate) fn spawn(setup: &Setup, environment: &[(&str, &str)]) -> Self {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fault-server"));
        command.arg(serde_json::to_string(setup).unwrap()).envs(environment.iter().copied());
        let mut process = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();

        let (record, events) = watch::channel(vec![]);
        let mut lines = BufReader::new(process.stdout.take().unwrap()).lines();
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                record.send_modify(|events| events.push(serde_json::from_str(&line).unwrap()));
            }
        });
        // Through the test's own output, so that the log shows only if the test fails.
        let (mut log, name) =
            (BufReader::new(process.stderr.take().unwrap()).lines(), setup.name.clone());
        tokio::spawn(async move {
            while let Ok(Some(line)) = log.next_line().await {
                eprintln!("{name}: {line}");
            }
        });
        Self {
            pid: Pid::from_raw(process.id().unwrap().cast_signed()).unwrap(),
            spawned_at: Timestamp::now(),
            process,
            events,
        }
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(self.pid, signal).unwrap();
    }

    pub(crate) fn count(&self, event: &Event) -> usize {
        self.events.borrow().iter().filter(|seen| *seen == event).count()
    }

    pub(crate) fn clock_offset_in_minutes(&self) -> i64 {
        let Event::Clock(reading) = self.events.borrow()[0] else {
            panic!("the clock is not the first event")
        };
        (reading.duration_since(self.spawned_at).as_secs_f64() / 60.0).round() as i64
    }

    pub(crate) async fn shows(&self, event: &Event) {
        self.until(|events| events.contains(event)).await;
    }

    pub(crate) async fn until(&self, holds: impl Fn(&[Event]) -> bool) {
        soon(self.events.clone().wait_for(|events| holds(events))).await.unwrap();
    }

    pub(crate) async fn becomes_ready(&self, is_ready: bool) {
        let is_readiness = |event: &&Event| matches!(event, Event::Ready(_));
        self.until(|events| events.iter().rfind(is_readiness) == Some(&Event::Ready(is_ready)))
            .await;
    }

    /// Sends `signal`, waits for the end, and returns all that the server printed.
    pub(crate) async fn end_with(mut self, signal: Signal) -> (ExitStatus, Vec<Event>) {
        self.signal(signal);
        let status = soon(self.process.wait()).await.unwrap();
        while self.events.changed().await.is_ok() {}
        (status, self.events.borrow().clone())
    }
}
