use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::time::sleep;
use turno::{Client, Failure, Host, State, Worker};

use super::order::Order;

const WARM_UPS: usize = 20;
const UNTIL_IDLE: Duration = Duration::from_millis(500);
const BETWEEN_JOBS: Duration = Duration::from_millis(10);

#[derive(Serialize)]
pub(super) struct Figures {
    jobs: usize,
    value: f64,
    unit: &'static str,
    p50_ms: f64,
    p99_ms: f64,
    max_ms: f64,
}

impl Figures {
    /// Of at least one sample.
    pub(super) fn of(samples: &mut [Duration]) -> Self {
        samples.sort_unstable();
        let jobs = samples.len();
        let [p50_ms, p99_ms, max_ms] = [50, 99, 100]
            .map(|percent| samples[(jobs * percent).div_ceil(100) - 1].as_micros() as f64 / 1000.0);
        Self { jobs, value: p50_ms, unit: "ms", p50_ms, p99_ms, max_ms }
    }
}

pub(super) async fn measure(client: &Client, jobs: usize, concurrency: usize) -> Result<Figures> {
    let (sender, mut starts) = unbounded_channel::<Instant>();
    let worker = Worker::new(client).concurrency(concurrency).handle(note_start);
    let host = Host::new("bench").state(sender).service(worker).start().await?;
    sleep(UNTIL_IDLE).await;

    let mut samples = vec![];
    for id in 0..jobs.saturating_add(WARM_UPS) {
        let before = Instant::now();
        client.enqueue(Order::new(id)).await?;
        samples.push(starts.recv().await.context("the worker stopped")? - before);
        sleep(BETWEEN_JOBS).await;
    }
    host.stop().await?;

    Ok(Figures::of(&mut samples[WARM_UPS..]))
}

async fn note_start(
    _: Order,
    State(starts): State<UnboundedSender<Instant>>,
) -> Result<(), Failure> {
    Ok(starts.send(Instant::now())?)
}
