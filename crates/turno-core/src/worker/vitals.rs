//! Tells the host's health and metrics how the worker is doing.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use turno_host::ServiceContext;
use turno_host::metrics::QueueMetrics;

use super::CurrentJob;
use super::builder::Settings;
use super::in_flight::InFlight;
use crate::store::{Count, Store, StoreResult};
use crate::{JobState, Queue, ServerInfo, Timestamp};

/// Touches no store, so that it goes on through an outage.
pub(super) async fn watch_runs_forever(
    host: &ServiceContext,
    in_flight: &InFlight,
    settings: &Settings,
) {
    let (mut overdue_since, mut conditions) = (HashMap::new(), vec![]);
    loop {
        let (now, jobs) = (Instant::now(), in_flight.snapshot());
        let overdue = jobs.iter().filter(|job| job.0.control.is_out_of_time());
        let since = |job: &CurrentJob| {
            (job.run_id(), overdue_since.get(&job.run_id()).copied().unwrap_or(now))
        };
        overdue_since = overdue.map(since).collect();

        let is_stuck = |job: &&CurrentJob| {
            overdue_since
                .get(&job.run_id())
                .is_some_and(|&since| now - since >= settings.stuck_after)
        };
        let is_silent = |job: &&CurrentJob| {
            now.saturating_duration_since(job.active_at()) >= settings.silent_after
        };
        let stuck = name_some(jobs.iter().filter(is_stuck))
            .map(|jobs| format!("the handler of {jobs} will not stop"));
        let silent = name_some(jobs.iter().filter(is_silent))
            .map(|jobs| format!("{jobs} has shown no progress for {:?}", settings.silent_after));
        let current = [
            stuck.map(|reason| host.not_live(reason)),
            silent.map(|reason| host.warning(reason)),
            in_flight.lease_trouble().map(|reason| host.not_ready(reason)),
        ];
        // The new ones are noted before the old ones end, so that health never flickers.
        conditions.splice(.., current);
        drop(jobs);
        sleep(settings.poll_interval.min(Duration::from_secs(1))).await;
    }
}

fn name_some<'a>(jobs: impl Iterator<Item = &'a CurrentJob> + Clone) -> Option<String> {
    let first = jobs.clone().min_by_key(|job| job.id())?;
    let others = jobs.count() - 1;
    let more = if others > 0 { format!(" (and {others} more)") } else { String::new() };
    Some(format!("job {} of kind `{}`{more}", first.id(), first.kind()))
}

pub(super) async fn watch_store_forever(
    host: &ServiceContext,
    store: &dyn Store,
    info: ServerInfo,
    period: Duration,
) {
    let (mut gauges, mut warnings) = (HashMap::new(), vec![]);
    loop {
        // The dispatcher reports a store that fails.
        drop(measure_queues(store, &info, &mut gauges).await);
        if let Ok(current) = store.warnings().await {
            let current: Vec<_> = current.into_iter().map(|reason| host.warning(reason)).collect();
            warnings.splice(.., current);
        }
        sleep(period).await;
    }
}

/// Each server reports on the whole of every queue that it serves, so take the maximum over servers, not the sum.
async fn measure_queues(
    store: &dyn Store,
    info: &ServerInfo,
    gauges: &mut HashMap<Queue, QueueMetrics>,
) -> StoreResult<()> {
    let (counts, now) = (store.counts().await?, store.now().await?);
    let mut queues: HashMap<Queue, (u64, Timestamp)> =
        gauges.keys().map(|queue| (queue.clone(), (0, now))).collect();
    for Count { lane, state, jobs, earliest } in counts {
        if info.serves_queue(&lane.queue) {
            let (length, oldest) = queues.entry(lane.queue).or_insert((0, now));
            if state == JobState::Ready {
                (*length, *oldest) = (*length + jobs, earliest.unwrap_or(now).min(*oldest));
            }
        }
    }
    for (queue, (length, oldest)) in queues {
        let gauges =
            gauges.entry(queue).or_insert_with_key(|queue| QueueMetrics::new(queue.as_str()));
        gauges.set(length, now.duration_since(oldest).unsigned_abs());
    }
    Ok(())
}
