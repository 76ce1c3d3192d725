use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;
use tokio::task::JoinSet;
use turno::{Client, Error};

use super::Rate;
use super::order::Order;

const BATCH: usize = 1_000;
const PRODUCERS: usize = 64;
const TIME_LIMIT: Duration = Duration::from_secs(3);

#[derive(Serialize)]
pub(super) struct Figures {
    #[serde(flatten)]
    rate: Rate,
    producers: usize,
}

pub(super) async fn in_bulk(client: &Client, jobs: usize) -> Result<Rate> {
    let start = Instant::now();
    for first in (0..jobs).step_by(BATCH) {
        client.enqueue_all((first..jobs.min(first + BATCH)).map(Order::new)).await?;
    }
    Ok(Rate::new(jobs, start.elapsed()))
}

pub(super) async fn one_by_one(client: &Client, most: usize) -> Result<Figures> {
    // This opens the connections.
    produce(client, PRODUCERS).await?;
    Ok(Figures { rate: produce(client, most).await?, producers: PRODUCERS })
}

async fn produce(client: &Client, most: usize) -> Result<Rate> {
    let (count, start) = (Arc::new(AtomicUsize::new(0)), Instant::now());
    let mut producers = JoinSet::new();
    for _ in 0..PRODUCERS {
        let (client, count) = (client.clone(), Arc::clone(&count));
        producers.spawn(async move {
            while start.elapsed() < TIME_LIMIT
                && let Ok(id) = count
                    .fetch_update(Relaxed, Relaxed, |count| (count < most).then_some(count + 1))
            {
                client.enqueue(Order::new(id)).await?;
            }
            Ok(())
        });
    }
    producers.join_all().await.into_iter().collect::<Result<(), Error>>()?;
    Ok(Rate::new(count.load(Relaxed), start.elapsed()))
}
