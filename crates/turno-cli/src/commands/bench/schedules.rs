//! What schedules cost: how late their jobs start, how long a rush of them takes, and what they cost while none is due.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::Unit;
use serde::Serialize;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::sleep;
use turno::{
    Client, Cron, CurrentJob, Failure, Host, HostHandle, JobState, Overlap, Schedule, State,
    Timestamp, Worker,
};

use super::order::Order;
use super::{Rate, latency};

const DAY: Duration = Duration::from_hours(24);
const BETWEEN_TICKS: Duration = Duration::from_millis(130);
const SETTLING: Duration = Duration::from_secs(1);
const IDLING: Duration = Duration::from_secs(10);
const ZONE: &str = "America/Sao_Paulo";
const FEW: usize = 10;
const WRITE_BATCH: usize = 5_000;

#[derive(Serialize)]
pub(super) struct IdleFigures {
    schedules: usize,
    value: f64,
    unit: &'static str,
    with_ten: f64,
}

/// From each tick until its handler starts. The store's clock must be this machine's.
pub(super) async fn lateness(
    client: &Client,
    ticks: usize,
    concurrency: usize,
) -> Result<latency::Figures> {
    let (sender, mut delays) = unbounded_channel::<Duration>();
    let schedule = Schedule::every(BETWEEN_TICKS).overlap(Overlap::Allow);
    let schedule = schedule.start(client.store().now().await? + SETTLING);
    let worker = Worker::new(client).concurrency(concurrency).handle(note_delay);
    let worker = worker.schedule("bench", schedule, Order::new(0));
    let host = Host::new("bench").state(sender).service(worker).start().await?;

    let mut samples = vec![];
    while samples.len() < ticks {
        samples.push(delays.recv().await.context("the worker stopped")?);
    }
    host.stop().await?;
    Ok(latency::Figures::of(&mut samples))
}

/// From the instant at which all fall due until all their jobs exist. The worker runs those jobs meanwhile.
pub(super) async fn rush(client: &Client, schedules: usize, concurrency: usize) -> Result<Rate> {
    // Writing them once shows how far ahead the real tick has to be.
    let (store, began) = (client.store(), Instant::now());
    create(client, schedules, store.now().await? + DAY).await?;
    let tick = (store.now().await? + began.elapsed() * 3 + SETTLING * 3).round(Unit::Second)?;
    create(client, schedules, tick).await?;
    let host = start_worker(client, concurrency).await?;
    let lead = tick.duration_since(store.now().await?);
    ensure!(lead.is_positive(), "the schedules fell due before the worker was up; try again");

    sleep(lead.unsigned_abs()).await;
    loop {
        let counts = client.stats().await?.counts;
        if counts.unfinished() + counts.of(JobState::Succeeded) >= schedules as u64 {
            break;
        }
        sleep(Duration::from_millis(20)).await;
    }
    let took = store.now().await?.duration_since(tick).unsigned_abs();
    host.stop().await?;
    Ok(Rate::new(schedules, took))
}

/// The processor time that an idle worker uses, with ten schedules and with many.
pub(super) async fn idle(
    client: &Client,
    schedules: usize,
    concurrency: usize,
) -> Result<IdleFigures> {
    let tomorrow = client.store().now().await? + DAY;
    let mut costs = [0.0; 2];
    for (cost, schedules) in costs.iter_mut().zip([FEW, schedules]) {
        create(client, schedules, tomorrow).await?;
        let host = start_worker(client, concurrency).await?;
        sleep(SETTLING).await;
        let before = processor_time()?;
        sleep(IDLING).await;
        *cost =
            ((processor_time()? - before) / IDLING.as_secs() as u32).as_micros() as f64 / 1000.0;
        host.stop().await?;
    }
    let [with_ten, value] = costs;
    Ok(IdleFigures { schedules, value, unit: "ms of processor time a second", with_ten })
}

/// Daily cron schedules in a zone, which cost more than intervals.
async fn create(client: &Client, schedules: usize, first: Timestamp) -> Result<()> {
    let daily = first.in_tz(ZONE)?.strftime("%S %M %H * * *").to_string();
    let schedule = Schedule::cron(Cron::new(&daily, ZONE)?).start(first);
    for batch in (0..schedules).step_by(WRITE_BATCH) {
        let tenant = |id| (format!("tenant-{id}"), schedule.clone(), Order::new(id));
        client.set_schedules((batch..schedules.min(batch + WRITE_BATCH)).map(tenant)).await?;
    }
    Ok(())
}

async fn start_worker(client: &Client, concurrency: usize) -> Result<HostHandle> {
    let worker = Worker::new(client).concurrency(concurrency).handle(async |_: Order| {});
    Ok(Host::new("bench").service(worker).start().await?)
}

async fn note_delay(
    _: Order,
    job: CurrentJob,
    State(delays): State<UnboundedSender<Duration>>,
) -> Result<(), Failure> {
    let tick = job.tick().ok_or("no schedule made this job")?;
    Ok(delays.send(Timestamp::now().duration_since(tick.at).unsigned_abs())?)
}

#[cfg(unix)]
fn processor_time() -> Result<Duration> {
    use rustix::time::{ClockId, clock_gettime};
    Ok(clock_gettime(ClockId::ProcessCPUTime).try_into()?)
}

#[cfg(not(unix))]
fn processor_time() -> Result<Duration> {
    anyhow::bail!("this workload runs only on Unix")
}
