//! Chores that need no handler: recovering the jobs of dead servers, and retention.

use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::in_flight::InFlight;
use crate::error::as_dyn;
use crate::outcome::Report;
use crate::server::live_servers;
use crate::store::{Exchange, Holder, Holders, Holding, Store, StoreResult};
use crate::{Retention, Timestamp};

/// Few enough that their payloads fit in memory.
const RELEASE_BATCH: usize = 100;

/// Any server recovers any job, as soon as a peer is revoked. Looking again every `period` covers for a server that
/// revoked a peer and then died itself.
pub(super) async fn recover_forever(store: &dyn Store, in_flight: &InFlight, period: Duration) {
    loop {
        drop(timeout(period, in_flight.peers_departed.notified()).await);
        let recovery = async {
            let mut orphans = store.holdings(Holders::Departed).await?;
            // After a revocation, the departed server may be an earlier life of this one.
            orphans.retain(|orphan| !in_flight.contains((orphan.id, orphan.token)));
            release(store, &orphans, Report::lost).await
        };
        match recovery.await {
            Ok(0) => {}
            Ok(jobs) => tracing::warn!(jobs, "recovered the jobs of a dead server"),
            Err(error) => {
                tracing::debug!(error = as_dyn(&error), "cannot look for jobs to recover")
            }
        }
    }
}

/// Settles jobs that nobody is running, and returns how many. One that changes meanwhile is left for the next look.
pub(super) async fn release(
    store: &dyn Store,
    holdings: &[Holding],
    report: impl Fn(&Holder, Timestamp) -> Report,
) -> StoreResult<usize> {
    let mut released = 0;
    for holdings in holdings.chunks(RELEASE_BATCH) {
        let jobs = store.jobs(holdings.iter().map(|holding| holding.id).collect()).await?;
        let now = store.now().await?;
        let changes: Vec<_> = jobs
            .iter()
            .filter_map(|job| Some((job, job.holder.as_ref()?)))
            .filter(|(job, holder)| {
                holdings.iter().any(|seen| (seen.id, seen.token) == (job.id, holder.token))
            })
            .map(|(job, holder)| report(holder, now).settle(job, holder))
            .collect();
        released += changes.len();
        released -= store.exchange(Exchange { changes, claim: None }).await?.refused.len();
    }
    Ok(released)
}

pub(super) async fn prune_forever(store: &dyn Store, in_flight: &InFlight, own: Retention) {
    // Soon after the start too, or workers that never run for long would never prune.
    sleep(Duration::from_millis(250)).await;
    loop {
        prune(store, in_flight).await;
        sleep(own.period()).await;
    }
}

pub(super) async fn prune(store: &dyn Store, in_flight: &InFlight) {
    if let Err(error) = prune_if_first(store, in_flight).await {
        tracing::warn!(error = as_dyn(&error), "cannot remove old jobs");
    }
}

/// The first of the live workers does it for all, and keeps what any of them wants kept.
async fn prune_if_first(store: &dyn Store, in_flight: &InFlight) -> StoreResult<()> {
    let (servers, now) = (store.servers().await?, store.now().await?);
    let mut workers =
        live_servers(&servers, now).into_iter().filter_map(|info| Some((info.id, info.retention?)));
    let Some((_, own)) =
        workers.next().filter(|(first, _)| in_flight.server().as_ref() == Some(first))
    else {
        return Ok(());
    };
    let prune = workers.fold(own, |longest, (_, theirs)| longest.longest(theirs)).prune_at(now);
    while store.prune(prune.clone()).await? >= prune.limit {}
    Ok(())
}
