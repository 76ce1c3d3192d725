use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, sleep_until};
use turno_host::ServiceContext;
use turno_host::health::Condition;
use turno_host::runner::Slots;

use super::audit::Audit;
use super::current::Batch;
use super::executor::Executor;
use super::in_flight::InFlight;
use super::outbox::{Ended, Outbox};
use super::outlook::Outlook;
use super::pace::{HAND_BACK_AFTER, Pace};
use super::{CurrentJob, Worker};
use crate::error::as_dyn;
use crate::outcome::Report;
use crate::store::{Claim, Exchange, Store, StoreError, StoreResult, StoredJob, Token};
use crate::{Client, ServerId};

const MAX_CLAIM_JOBS: usize = 1_000;
const MAX_CLAIM_BYTES: usize = 4 << 20;

/// The pause before trying again for work that could be seen but not had, because someone else had it locked.
const CONTENDED_PAUSE: Duration = Duration::from_millis(5);

const LONGEST_BACKOFF: Duration = Duration::from_millis(500);

/// How long a stop waits for a call to the store that carries no outcome. A claim that it abandons is recovered later.
const LAST_CALL: Duration = Duration::from_secs(1);

/// The worker's loop: one exchange with the store at a time, each carrying all that has ended since the last.
pub(super) struct Dispatcher {
    client: Client,
    store: Arc<dyn Store>,
    host: ServiceContext,
    concurrency: usize,
    poll_interval: Duration,

    outlook: Outlook,
    pace: Pace,
    slots: Slots<Executor>,
    in_flight: Arc<InFlight>,
    ended: mpsc::UnboundedReceiver<Ended>,
    outbox: Outbox,
    audit: Audit,

    next_poll: Instant,
    next_hand_back: Option<Instant>,
    /// While the store fails: the pause before the next try, and the note in the host's health.
    outage: Option<(Duration, Condition)>,
}

impl Dispatcher {
    pub(super) fn new(
        worker: &Worker,
        host: &ServiceContext,
        in_flight: Arc<InFlight>,
        outbox: Outbox,
    ) -> Self {
        let (store, settings) = (Arc::clone(worker.client.store()), &worker.settings);
        let (report, ended) = mpsc::unbounded_channel();
        Self {
            client: worker.client.clone(),
            host: host.clone(),
            concurrency: settings.concurrency,
            poll_interval: settings.poll_interval,
            outlook: Outlook::new(&*store, worker.describe(), settings.order.clone()),
            pace: Pace::default(),
            slots: Slots::new(settings.concurrency, Executor::new(worker.registry.clone(), report)),
            in_flight,
            ended,
            outbox,
            audit: Audit::new(settings.poll_interval, settings.lease),
            next_poll: Instant::now(),
            next_hand_back: None,
            outage: None,
            store,
        }
    }

    /// Returns when the host has stopped, or the backlog is empty if so asked, and every handler has really ended.
    pub(super) async fn run(mut self) -> StoreResult<()> {
        loop {
            self.collect();
            if self.host.is_stopping() && self.is_drained() {
                return Ok(());
            }
            let (host, has_nothing_to_lose) = (self.host.clone(), self.is_drained());
            let patience = async {
                host.stopping().await;
                sleep(LAST_CALL).await;
            };
            let turn = tokio::select! {
                biased;
                turn = self.turn() => turn,
                () = patience, if has_nothing_to_lose => continue,
            };
            if turn.is_ok() && self.outage.take().is_some() {
                tracing::info!("the store is back");
            }
            match turn {
                Ok(Turn::Busy) => {}
                Ok(Turn::Idle) => self.wait().await,
                Ok(Turn::Empty) => return Ok(()),
                Err(error) if self.host.is_out_of_time() && self.in_flight.len() == 0 => {
                    return Err(error);
                }
                Err(error) => self.back_off(&error).await,
            }
        }
    }

    fn is_drained(&self) -> bool {
        self.in_flight.len() == 0 && self.outbox.len() == 0
    }

    fn takes_work(&self) -> bool {
        !self.host.is_stopping() && !self.host.is_paused()
    }

    /// Takes in all that has happened in this process, without waiting.
    fn collect(&mut self) {
        let mut ended: Vec<_> = std::iter::from_fn(|| self.ended.try_recv().ok()).collect();
        let now = Instant::now();
        if !self.takes_work() || self.next_hand_back.is_some_and(|time| time <= now) {
            ended.extend(self.withdraw_unstarted(now));
        }
        self.note_ended(ended);
        self.outlook.collect();
    }

    /// All go back together, so that none starts before an older one.
    fn withdraw_unstarted(&mut self, now: Instant) -> Vec<Ended> {
        let mut is_overdue = !self.takes_work();
        let withdrawn = self.slots.withdraw(|job| {
            is_overdue |= job.claimed_at() + HAND_BACK_AFTER <= now;
            is_overdue
        });
        let may_be_waiting = self.in_flight.len() - withdrawn.len() > self.concurrency;
        self.next_hand_back = may_be_waiting.then(|| now + HAND_BACK_AFTER / 2);
        self.outlook.board.note_returned(withdrawn.iter().map(CurrentJob::queue));
        let now = self.outlook.clock.now();
        withdrawn.into_iter().map(|job| Ended::new(job, Report::unstarted(now))).collect()
    }

    fn note_ended(&mut self, ended: Vec<Ended>) {
        if !ended.is_empty() {
            self.pace
                .note_ended(ended.iter().filter_map(|run| run.report.length()), Instant::now());
            self.in_flight.remove(ended.iter().map(|run| &run.job));
            self.outbox.extend(ended);
        }
    }

    async fn turn(&mut self) -> StoreResult<Turn> {
        // Outcomes go out even if the rest fails, as it may on a store that is full.
        let arrived = self.look().await;
        let exchanged = self.exchange().await?;
        self.outbox.reconsider(&*self.store).await?;
        if arrived? || exchanged {
            return Ok(Turn::Busy);
        }
        let may_end = self.host.is_until_empty() && self.is_drained();
        Ok(if may_end && self.outlook.nothing_remains(&*self.store).await? {
            Turn::Empty
        } else {
            Turn::Idle
        })
    }

    /// Returns whether jobs have become ready.
    async fn look(&mut self) -> StoreResult<bool> {
        if self.next_poll <= Instant::now() || self.outage.is_some() {
            self.outlook.mark_stale();
            self.audit.run(&*self.store, &self.in_flight, &self.outbox).await?;
            self.next_poll = Instant::now() + self.poll_interval;
        }
        if self.takes_work() { self.outlook.refresh(&*self.store).await } else { Ok(false) }
    }

    /// Settles and claims. Returns whether either got anywhere.
    async fn exchange(&mut self) -> StoreResult<bool> {
        let (changes, claim) = (self.outbox.next_changes(), self.next_claim());
        if changes.is_empty() && claim.is_none() {
            return Ok(false);
        }
        let (sent, claimant) = (changes.len(), claim.as_ref().map(|claim| claim.server.clone()));
        let reply = self.store.exchange(Exchange { changes, claim }).await;
        if reply.is_err() && claimant.is_some() {
            self.audit.note_unanswered_claim();
        }
        let reply = reply?;

        let moved = reply.refused.len() < sent || !reply.claimed.is_empty();
        self.outbox.sent(sent, reply.refused);
        self.outlook.board.note_claimed(reply.claimed.iter().map(|job| &job.lane.queue));
        self.outlook.replace(reply.backlog);
        if let Some(server) = claimant {
            self.start(&server, reply.claimed);
        }
        Ok(moved)
    }

    /// How many jobs to claim now, if there are any to claim.
    fn room(&mut self) -> usize {
        if !self.takes_work() || self.outlook.board.is_empty() {
            return 0;
        }
        let capacity = self.concurrency + self.pace.prefetch(Instant::now());
        capacity.saturating_sub(self.in_flight.len()).min(MAX_CLAIM_JOBS)
    }

    fn next_claim(&mut self) -> Option<Claim> {
        let room = Some(self.room()).filter(|&room| room > 0)?;
        let (server, takes) = (self.in_flight.server()?, self.outlook.board.plan(room));
        Some(Claim { server, token: Token::generate(), takes, bytes: MAX_CLAIM_BYTES })
    }

    fn start(&mut self, server: &ServerId, claimed: Vec<StoredJob>) {
        let bytes = claimed.iter().map(|job| job.payload.as_str().len()).sum();
        self.pace.note_claimed(claimed.len(), bytes);
        let clock = self.outlook.clock;
        let batch = Arc::new(Batch { client: self.client.clone(), host: self.host.clone(), clock });
        let jobs: Vec<_> =
            claimed.into_iter().filter_map(|job| CurrentJob::new(job, &batch)).collect();
        self.in_flight.add(server, &jobs);
        self.slots.extend(jobs);
        if self.in_flight.len() > self.concurrency {
            self.next_hand_back.get_or_insert(clock.read_at + HAND_BACK_AFTER);
        }
    }

    /// Waits until there may be something to do.
    async fn wait(&mut self) {
        let (is_stopping, is_paused) = (self.host.is_stopping(), self.host.is_paused());
        if is_stopping && self.is_drained() {
            return;
        }
        let arrival = self.outlook.next_arrival().filter(|_| self.takes_work());
        let is_contended = self.outbox.len() > 0
            || arrival == Some(Duration::ZERO)
            || (self.room() > 0 && self.in_flight.server().is_some());
        let pause = if is_contended { Some(CONTENDED_PAUSE) } else { arrival };
        let alarm = pause.map(|pause| Instant::now() + pause.min(self.poll_interval));
        let alarm = alarm.into_iter().chain(self.next_hand_back).fold(self.next_poll, Instant::min);

        tokio::select! {
            biased;
            Some(run) = self.ended.recv() => self.note_ended(vec![run]),
            () = self.outlook.woken() => {}
            () = sleep_until(alarm) => {}
            () = self.in_flight.lease_changed.notified() => {}
            () = self.host.stopping(), if !is_stopping => {}
            () = self.host.paused(), if !is_paused && self.next_hand_back.is_some() => {}
            () = self.host.resumed(), if is_paused => {}
        }
    }

    async fn back_off(&mut self, error: &StoreError) {
        let (pause, _) = self.outage.get_or_insert_with(|| {
            tracing::warn!(error = as_dyn(error), "the store has failed; trying again");
            (CONTENDED_PAUSE, self.host.not_ready(format!("the store has failed: {error}")))
        });
        *pause = (*pause * 2).min(LONGEST_BACKOFF);
        sleep(*pause).await;
    }
}

enum Turn {
    /// Something moved, so there may be more to do at once.
    Busy,
    Idle,
    /// The worker runs until empty, and it is.
    Empty,
}
