use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio::process::Command;
use turno::{Client, Failure, Host, JobState, State, Worker};

use super::order::Order;
use super::scratch::Scratch;
use super::{Rate, enqueue};
use crate::output::Output;

/// The hidden subcommand that makes `turno` a [`WorkerProcess`].
pub(crate) const SUBCOMMAND: &str = "bench-worker";

pub(super) const TIME_LIMIT: Duration = Duration::from_secs(60);
const CHECK_EVERY: Duration = Duration::from_millis(5);

#[derive(Serialize)]
pub(super) struct Figures {
    #[serde(flatten)]
    rate: Rate,
    complete: bool,
    duplicates: usize,
    peak_rss_mib: Option<u64>,
    enqueued: usize,
    fill_jobs_per_s: u64,
    finished_jobs: &'static str,
    concurrency: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    wal_bytes_per_job: Option<u64>,
}

/// Drains the store that `TURNO_STORE` names, for `turno bench drain`
#[derive(clap::Args)]
pub(crate) struct WorkerProcess {
    jobs: usize,
    concurrency: usize,
}

/// What the worker process tells its parent.
#[derive(Serialize, Deserialize)]
struct Drained {
    jobs: usize,
    time: Duration,
    complete: bool,
    duplicates: usize,
    peak_rss_mib: Option<u64>,
}

/// Which jobs the handler has seen.
struct Tally {
    seen: Vec<AtomicBool>,
    distinct: AtomicUsize,
    duplicates: AtomicUsize,
}

impl Figures {
    pub(super) fn is_complete(&self) -> bool {
        self.complete
    }
}

/// Fills the store, and has a new process drain it, so that the peak memory is the worker's alone.
pub(super) async fn measure(scratch: &Scratch, jobs: usize, concurrency: usize) -> Result<Figures> {
    let (client, wal_before) = (scratch.connect().await?, scratch.wal_bytes().await?);
    let fill = enqueue::in_bulk(&client, jobs).await?;
    drop(client);
    let worker = Command::new(std::env::current_exe()?)
        .args([SUBCOMMAND, &jobs.to_string(), &concurrency.to_string()])
        .env("TURNO_STORE", scratch.url().reveal())
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .context("cannot start the worker process")?
        .wait_with_output()
        .await?;
    ensure!(worker.status.success(), "the worker process failed ({})", worker.status);

    let drained: Drained = serde_json::from_slice(&worker.stdout)?;
    let wal = wal_before.zip(scratch.wal_bytes().await?);
    Ok(Figures {
        wal_bytes_per_job: wal.map(|(before, after)| after.saturating_sub(before) / jobs as u64),
        rate: Rate::new(drained.jobs, drained.time),
        complete: drained.complete,
        duplicates: drained.duplicates,
        peak_rss_mib: drained.peak_rss_mib,
        enqueued: jobs,
        fill_jobs_per_s: fill.value,
        finished_jobs: "kept",
        concurrency,
    })
}

impl WorkerProcess {
    #[tokio::main]
    pub(crate) async fn run(self) -> Result<()> {
        let client = turno::connect(&std::env::var("TURNO_STORE")?).await?;
        Output::new(true).json(&[work(&client, self.jobs, self.concurrency).await?])
    }
}

/// Times from the worker's start until the store shows that every job has succeeded.
async fn work(client: &Client, jobs: usize, concurrency: usize) -> Result<Drained> {
    let seen = (0..jobs).map(|_| AtomicBool::new(false)).collect();
    let tally = Arc::new(Tally { seen, distinct: 0.into(), duplicates: 0.into() });

    let start = Instant::now();
    let worker = Worker::new(client).concurrency(concurrency).handle(mark_as_seen);
    let host = Host::new("bench").state(Arc::clone(&tally)).service(worker).start().await?;
    let (mut complete, mut time) = (false, Duration::ZERO);
    while !complete && time < TIME_LIMIT {
        tokio::time::sleep(CHECK_EVERY).await;
        // The check itself is not the worker's time.
        time = start.elapsed();
        complete = tally.distinct.load(Relaxed) == jobs
            && client.stats().await?.counts.of(JobState::Succeeded) == jobs as u64;
    }
    let (jobs, peak_rss_mib) = (tally.distinct.load(Relaxed), peak_rss_mib());
    host.stop().await?;
    Ok(Drained { jobs, time, complete, duplicates: tally.duplicates.load(Relaxed), peak_rss_mib })
}

async fn mark_as_seen(order: Order, State(tally): State<Arc<Tally>>) -> Result<(), Failure> {
    let seen = tally.seen.get(order.id).ok_or("this order was never enqueued")?;
    let count = if seen.swap(true, Relaxed) { &tally.duplicates } else { &tally.distinct };
    count.fetch_add(1, Relaxed);
    Ok(())
}

/// Known only on Linux.
fn peak_rss_mib() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kib: u64 = line.trim().strip_suffix(" kB")?.parse().ok()?;
    Some((kib + 512) / 1024)
}
