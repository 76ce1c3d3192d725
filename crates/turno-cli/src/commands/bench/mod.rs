pub(crate) mod drain;
mod enqueue;
mod latency;
mod order;
mod schedules;
mod scratch;

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use serde::Serialize;

use crate::output::progress;
use crate::session::Session;
use scratch::Scratch;

const EXAMPLES: &str = "Examples:
  turno bench drain --jobs 200000
  turno bench latency --store 'sqlite://turno.db?synchronous=normal'

It works in a temporary store beside the real one, and prints one line of JSON.";

/// Measure Turno on this machine and store, apart from the real jobs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Bench {
    /// What to time
    workload: Workload,

    /// How many jobs or schedules [default: 200000; 100000 for enqueue-bulk, schedule-rush and schedule-idle; 300 for
    /// latency; 100 for schedule-latency]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// How many jobs the worker runs at once
    #[arg(long, value_name = "N", default_value = "16")]
    concurrency: NonZeroUsize,
}

#[derive(Clone, Copy, ValueEnum, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Workload {
    /// A new worker process finishes a backlog
    Drain,
    /// One producer enqueues batches of 1,000
    EnqueueBulk,
    /// 64 producers each enqueue one job at a time, for at most 3 s
    EnqueueOne,
    /// From just before an enqueue until the handler starts, on an idle worker
    Latency,
    /// From a schedule's tick until its handler starts, on an idle worker
    ScheduleLatency,
    /// N schedules fall due together: until all their jobs exist
    ScheduleRush,
    /// The processor time of an idle worker, with N schedules and with ten
    ScheduleIdle,
}

/// The line that is printed.
#[derive(Serialize)]
struct Line<T> {
    peer: &'static str,
    version: &'static str,
    store: &'static str,
    workload: Workload,
    #[serde(flatten)]
    figures: T,
}

#[derive(Serialize)]
struct Rate {
    jobs: usize,
    value: u64,
    unit: &'static str,
    seconds: f64,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Figures {
    Drain(drain::Figures),
    EnqueueBulk(Rate),
    EnqueueOne(enqueue::Figures),
    Latency(latency::Figures),
    ScheduleRush(Rate),
    ScheduleIdle(schedules::IdleFigures),
}

impl Rate {
    fn new(jobs: usize, time: Duration) -> Self {
        let seconds = time.as_secs_f64();
        Self { jobs, value: (jobs as f64 / seconds).round() as u64, unit: "jobs/s", seconds }
    }
}

impl Bench {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let interruption = interruption()?;
        let scratch = Scratch::beside(&session.store)?;
        let measured = tokio::select! {
            figures = self.measure(&scratch) => Some(figures),
            () = interruption => None,
        };
        let store = scratch.kind();
        scratch.remove().await?;
        let Some(figures) = measured.transpose()? else { bail!("interrupted") };

        let is_complete = !matches!(&figures, Figures::Drain(drain) if !drain.is_complete());
        let (version, workload) = (env!("CARGO_PKG_VERSION"), self.workload);
        session.output.json(&[Line { peer: "turno", version, store, workload, figures }])?;
        ensure!(
            is_complete,
            "the drain did not finish within {:?}; try fewer --jobs",
            drain::TIME_LIMIT
        );
        Ok(())
    }

    async fn measure(&self, scratch: &Scratch) -> Result<Figures> {
        let (jobs, concurrency) = (self.jobs(), self.concurrency.get());
        let _bar = progress::waiting(format!("timing {jobs} jobs"));
        Ok(match self.workload {
            Workload::Drain => Figures::Drain(drain::measure(scratch, jobs, concurrency).await?),
            Workload::EnqueueBulk => {
                Figures::EnqueueBulk(enqueue::in_bulk(&scratch.connect().await?, jobs).await?)
            }
            Workload::EnqueueOne => {
                Figures::EnqueueOne(enqueue::one_by_one(&scratch.connect().await?, jobs).await?)
            }
            Workload::ScheduleLatency => Figures::Latency(
                schedules::lateness(&scratch.connect().await?, jobs, concurrency).await?,
            ),
            Workload::ScheduleRush => Figures::ScheduleRush(
                schedules::rush(&scratch.connect().await?, jobs, concurrency).await?,
            ),
            Workload::ScheduleIdle => Figures::ScheduleIdle(
                schedules::idle(&scratch.connect().await?, jobs, concurrency).await?,
            ),
            Workload::Latency => Figures::Latency(
                latency::measure(&scratch.connect().await?, jobs, concurrency).await?,
            ),
        })
    }

    fn jobs(&self) -> usize {
        let default = match self.workload {
            Workload::Drain | Workload::EnqueueOne => 200_000,
            Workload::EnqueueBulk | Workload::ScheduleRush | Workload::ScheduleIdle => 100_000,
            Workload::Latency => 300,
            Workload::ScheduleLatency => 100,
        };
        self.jobs.map_or(default, NonZeroUsize::get)
    }
}

/// Catches Ctrl+C and SIGTERM from now on, so that the temporary store is removed after them too.
#[cfg(unix)]
fn interruption() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn interruption() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
