use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use super::CurrentJob;
use super::housekeeping::release;
use super::in_flight::InFlight;
use super::outbox::Outbox;
use crate::outcome::Report;
use crate::store::{Change, Effect, Exchange, Holders, Store, StoreResult};

/// Compares what this server holds with what the store thinks it holds.
///
/// That finds cancellations, jobs that were taken from us, and claims whose reply was lost. It must not overlap an
/// exchange, or it would take that exchange's claim for a lost one.
pub(super) struct Audit {
    /// Runs shorter than this are not worth a call to the store.
    long_run: Duration,
    /// For how long a request that got no reply may still reach the store.
    longest_delay: Duration,
    suspicious_until: Option<Instant>,
}

impl Audit {
    pub(super) fn new(poll_interval: Duration, lease: Duration) -> Self {
        Self { long_run: poll_interval / 4, longest_delay: lease * 10, suspicious_until: None }
    }

    pub(super) fn note_unanswered_claim(&mut self) {
        self.suspicious_until = Some(Instant::now() + self.longest_delay);
    }

    pub(super) fn is_suspicious(&self) -> bool {
        self.suspicious_until.is_some()
    }

    /// Also saves the logs and progress of the runs that go on.
    pub(super) async fn run(
        &mut self,
        store: &dyn Store,
        in_flight: &InFlight,
        outbox: &Outbox,
    ) -> StoreResult<()> {
        let Some(server) = in_flight.server() else { return Ok(()) };
        let (now, jobs) = (Instant::now(), in_flight.snapshot());
        if !self.is_suspicious() && jobs.iter().all(|job| now - job.claimed_at() < self.long_run) {
            return Ok(());
        }

        let holdings = store.holdings(Holders::Server(server)).await?;
        let mut unmatched: HashMap<_, _> =
            holdings.into_iter().map(|held| ((held.id, held.token), held)).collect();
        let mut changes = vec![];
        for job in &jobs {
            match unmatched.remove(&job.run_id()) {
                Some(held) if !held.cancel_requested => changes.extend(unsaved_journal(job)),
                _ => job.interrupt(),
            }
        }
        if !changes.is_empty() {
            store.exchange(Exchange { changes, claim: None }).await?;
        }

        for job in outbox.jobs() {
            unmatched.remove(&job.run_id());
        }
        let strays: Vec<_> = unmatched.into_values().collect();
        release(store, &strays, |_, now| Report::unstarted(now)).await?;
        self.suspicious_until.take_if(|until| *until < now);
        Ok(())
    }
}

fn unsaved_journal(job: &CurrentJob) -> Option<Change> {
    let ((id, token), mut journal) = (job.run_id(), job.0.journal.lock());
    let attachments = journal.take_unsaved().then(|| journal.attachments(job.0.job.status.runs))?;
    Some(Change { attachments, ..Change::if_held(id, token, Effect::Keep) })
}
