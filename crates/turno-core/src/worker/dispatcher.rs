use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::broadcast::error::{RecvError, TryRecvError};
use tokio::sync::{broadcast, mpsc};
use tokio::time::{Instant, sleep_until};
use turno_host::ServiceContext;
use turno_host::runner::Slots;

use super::board::Board;
use super::current::{Batch, StoreClock};
use super::executor::Executor;
use super::housekeeping::release;
use super::in_flight::InFlight;
use super::outbox::{Ended, Outbox};
use super::pace::{HAND_BACK_AFTER, Pace};
use super::{CurrentJob, Worker};
use crate::error::as_dyn;
use crate::outcome::Report;
use crate::store::{
    Backlog, Change, Claim, Effect, Exchange, Holders, ReadyLane, Store, StoreResult, StoredJob,
    Token, Wakeup,
};
use crate::{Client, JobState, ServerId, ServerInfo, Timestamp, intake};

const MAX_CLAIM_JOBS: usize = 1_000;
const MAX_CLAIM_BYTES: usize = 4 << 20;
const PROMOTE_BATCH: usize = 1_000;

/// The pause before trying again for work that could be seen but not had, because someone else had it locked.
const CONTENDED_PAUSE: Duration = Duration::from_millis(5);

/// A worker that runs until empty waits for jobs that are due this soon.
const DUE_SOON: Duration = Duration::from_secs(10);

/// The worker's loop: one exchange with the store at a time, each carrying all that has ended since the last.
pub(super) struct Dispatcher {
    client: Client,
    store: Arc<dyn Store>,
    host: ServiceContext,
    info: ServerInfo,
    poll_interval: Duration,

    slots: Slots<Executor>,
    in_flight: Arc<InFlight>,
    ended: mpsc::UnboundedReceiver<Ended>,
    outbox: Outbox,
    pace: Pace,

    wakeups: broadcast::Receiver<Wakeup>,
    board: Board,
    clock: StoreClock,
    next_due: Option<Timestamp>,
    has_staged: bool,
    /// Whether the backlog may have changed since it was read.
    is_stale: bool,
    next_poll: Instant,
    next_hand_back: Option<Instant>,
    /// The store may hold jobs for us that we never heard of, until this time has passed and we have looked.
    suspect_strays_until: Option<Instant>,
}

impl Dispatcher {
    pub(super) fn new(worker: &Worker, host: &ServiceContext, in_flight: Arc<InFlight>) -> Self {
        let (report, ended) = mpsc::unbounded_channel();
        let store = Arc::clone(worker.client.store());
        Self {
            client: worker.client.clone(),
            host: host.clone(),
            info: worker.describe(),
            poll_interval: worker.settings.poll_interval,
            slots: Slots::new(
                worker.settings.concurrency,
                Executor::new(worker.registry.clone(), report),
            ),
            in_flight,
            ended,
            outbox: Outbox::default(),
            pace: Pace::default(),
            wakeups: store.wakeups(),
            store,
            board: Board::new(worker.settings.order.clone()),
            clock: StoreClock::new(Timestamp::UNIX_EPOCH),
            next_due: None,
            has_staged: false,
            is_stale: true,
            next_poll: Instant::now(),
            next_hand_back: None,
            suspect_strays_until: None,
        }
    }

    /// Returns when the host has stopped, or the backlog is empty if so asked, and every handler has really ended.
    pub(super) async fn run(mut self) -> StoreResult<()> {
        let mut failures = 0;
        loop {
            self.collect();
            if self.host.is_stopping() && self.is_drained() {
                return Ok(());
            }
            match self.turn().await {
                Ok(turn) => {
                    if std::mem::take(&mut failures) > 0 {
                        tracing::info!("the store is back");
                    }
                    match turn {
                        Turn::Busy => {}
                        Turn::Idle => self.wait().await,
                        Turn::Empty => return Ok(()),
                    }
                }
                Err(error) if self.host.is_out_of_time() && self.in_flight.len() == 0 => {
                    return Err(error);
                }
                Err(error) => {
                    if failures == 0 {
                        tracing::warn!(
                            error = as_dyn(&error),
                            "the store has failed; trying again"
                        );
                    }
                    failures += 1;
                    let pause =
                        Duration::from_millis(10 << failures.min(7)).min(self.poll_interval);
                    tokio::time::sleep(pause).await;
                }
            }
        }
    }

    fn is_drained(&self) -> bool {
        self.in_flight.len() == 0 && self.outbox.len() == 0
    }

    /// Takes in all that has happened in this process, without waiting.
    fn collect(&mut self) {
        let (now, mut ended) = (Instant::now(), vec![]);
        while let Ok(run) = self.ended.try_recv() {
            ended.push(run);
        }
        if self.host.is_stopping() || self.next_hand_back.is_some_and(|time| time <= now) {
            ended.extend(self.withdraw_unstarted(now));
        }
        self.note_ended(ended);
        loop {
            match self.wakeups.try_recv() {
                Ok(wakeup) => self.note_wakeup(wakeup),
                Err(TryRecvError::Lagged(_)) => self.is_stale = true,
                Err(TryRecvError::Empty | TryRecvError::Closed) => break,
            }
        }
    }

    fn withdraw_unstarted(&mut self, now: Instant) -> Vec<Ended> {
        let is_stopping = self.host.is_stopping();
        let withdrawn = self
            .slots
            .withdraw(|job| is_stopping || job.0.batch.clock.read_at + HAND_BACK_AFTER <= now);
        let may_be_waiting = self.in_flight.len() - withdrawn.len() > self.info.concurrency;
        self.next_hand_back = may_be_waiting.then(|| now + HAND_BACK_AFTER / 2);
        withdrawn
            .into_iter()
            .map(|job| Ended::new(job, Report::unstarted(self.clock.now())))
            .collect()
    }

    fn note_ended(&mut self, ended: Vec<Ended>) {
        if !ended.is_empty() {
            self.in_flight.remove(ended.iter().map(|run| &run.job));
            self.pace.note_ended(
                ended.iter().filter(|run| run.report.outcome.is_some()).count(),
                Instant::now(),
            );
            self.outbox.extend(ended);
        }
    }

    fn note_wakeup(&mut self, wakeup: Wakeup) {
        match wakeup {
            Wakeup::Ready(lane) if self.info.serves(&lane) => {
                self.board.add(ReadyLane { lane, oldest: self.clock.now() })
            }
            Wakeup::Ready(_) => {}
            Wakeup::Changed => self.is_stale = true,
        }
    }

    fn note_backlog(&mut self, backlog: Backlog) {
        self.board.replace(backlog.ready.into_iter().filter(|ready| self.info.serves(&ready.lane)));
        self.clock = StoreClock::new(backlog.now);
        (self.next_due, self.has_staged, self.is_stale) =
            (backlog.next_due, backlog.has_staged, false);
    }

    async fn turn(&mut self) -> StoreResult<Turn> {
        if self.next_poll <= Instant::now() {
            self.audit().await?;
            (self.next_poll, self.is_stale) = (Instant::now() + self.poll_interval, true);
        }
        let mut moved = false;
        if !self.host.is_stopping() {
            moved |= self.refresh().await?;
        }
        moved |= self.exchange().await?;
        self.outbox.reconsider(&*self.store).await?;

        Ok(match moved {
            true => Turn::Busy,
            false
                if self.host.is_until_empty()
                    && self.is_drained()
                    && self.nothing_remains().await? =>
            {
                Turn::Empty
            }
            false => Turn::Idle,
        })
    }

    /// Brings the board up to date, with jobs that have come due or been committed. Returns whether there were any.
    async fn refresh(&mut self) -> StoreResult<bool> {
        let mut arrived = 0;
        if self.next_due.is_some_and(|due| due <= self.clock.now()) {
            arrived += self.store.promote(PROMOTE_BATCH).await?;
            self.is_stale = true;
        }
        if self.has_staged {
            arrived += intake::admit(&*self.store).await?;
            self.is_stale = true;
        }
        if self.is_stale {
            let (had_staged, was_due) = (self.has_staged, self.next_due);
            let backlog = self.store.backlog().await?;
            self.note_backlog(backlog);
            arrived += usize::from(self.has_staged && !had_staged || self.next_due != was_due);
        }
        Ok(arrived > 0)
    }

    /// Settles and claims. Returns whether there was anything of either.
    async fn exchange(&mut self) -> StoreResult<bool> {
        let (changes, claim) = (self.outbox.next_changes(), self.next_claim());
        if changes.is_empty() && claim.is_none() {
            return Ok(false);
        }
        let (settled, server) = (changes.len(), claim.as_ref().map(|claim| claim.server.clone()));
        let exchanged =
            self.store.exchange(Exchange { changes, claim }).await.inspect_err(|_| {
                if server.is_some() {
                    self.suspect_strays_until = Some(Instant::now() + self.info.lease * 5);
                }
            })?;

        let moved = settled > exchanged.refused.len() || !exchanged.claimed.is_empty();
        self.outbox.sent(settled, exchanged.refused);
        self.board.note_claimed(exchanged.claimed.iter().map(|job| &job.lane));
        self.note_backlog(exchanged.backlog);
        if let Some(server) = server {
            self.start(&server, exchanged.claimed);
        }
        Ok(moved)
    }

    fn room(&mut self) -> usize {
        if self.host.is_stopping() {
            return 0;
        }
        let room = self.info.concurrency + self.pace.prefetch(Instant::now());
        room.saturating_sub(self.in_flight.len()).min(MAX_CLAIM_JOBS)
    }

    fn next_claim(&mut self) -> Option<Claim> {
        let room = self.room();
        if room == 0 || self.board.is_empty() {
            return None;
        }
        let server = self.in_flight.server()?;
        Some(Claim {
            server,
            token: Token::generate(),
            takes: self.board.plan(room),
            bytes: MAX_CLAIM_BYTES,
        })
    }

    fn start(&mut self, server: &ServerId, claimed: Vec<StoredJob>) {
        self.pace.note_claimed(
            claimed.len(),
            claimed.iter().map(|job| job.payload.as_str().len()).sum(),
        );
        let batch = Arc::new(Batch {
            client: self.client.clone(),
            host: self.host.clone(),
            clock: self.clock,
        });
        let jobs: Vec<_> =
            claimed.into_iter().filter_map(|job| CurrentJob::new(job, &batch)).collect();
        self.in_flight.add(server, &jobs);
        self.slots.extend(jobs);
        if self.in_flight.len() > self.info.concurrency {
            self.next_hand_back.get_or_insert(self.clock.read_at + HAND_BACK_AFTER);
        }
    }

    /// Saves the journals of long runs, and compares what we hold with what the store thinks we hold. That finds
    /// cancellations, jobs that were taken from us, and claims whose reply was lost.
    async fn audit(&mut self) -> StoreResult<()> {
        let Some(server) = self.in_flight.server() else { return Ok(()) };
        let (now, jobs) = (Instant::now(), self.in_flight.snapshot());
        let has_long_run =
            jobs.iter().any(|job| now - job.0.batch.clock.read_at > self.poll_interval / 4);
        if !has_long_run && self.suspect_strays_until.is_none() {
            return Ok(());
        }

        let holdings = self.store.holdings(Holders::Server(server)).await?;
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
            self.store.exchange(Exchange { changes, claim: None }).await?;
        }

        unmatched.retain(|run_id, _| self.outbox.jobs().all(|job| job.run_id() != *run_id));
        let strays: Vec<_> = unmatched.into_values().collect();
        release(&*self.store, &strays, |_, now| Report::unstarted(now)).await?;
        self.suspect_strays_until.take_if(|until| *until < now);
        Ok(())
    }

    async fn nothing_remains(&self) -> StoreResult<bool> {
        if !self.board.is_empty() || self.has_staged {
            return Ok(false);
        }
        let (counts, soon) = (self.store.counts().await?, self.clock.now() + DUE_SOON);
        Ok(!counts.iter().filter(|count| self.info.serves(&count.lane)).any(|count| {
            match count.state {
                JobState::Ready | JobState::Running => true,
                JobState::Scheduled => count.earliest.is_some_and(|due| due <= soon),
                _ => false,
            }
        }))
    }

    /// Waits until there may be something to do.
    async fn wait(&mut self) {
        let (now, is_stopping) = (Instant::now(), self.host.is_stopping());
        if is_stopping && self.is_drained() {
            return;
        }
        let due_in = self
            .next_due
            .map(|due| due.duration_since(self.clock.now()).try_into().unwrap_or(CONTENDED_PAUSE));
        let could_claim =
            !self.board.is_empty() && self.room() > 0 && self.in_flight.server().is_some();
        let contended = (could_claim || self.has_staged).then_some(CONTENDED_PAUSE);
        let unsettled = (self.outbox.len() > 0).then_some(CONTENDED_PAUSE);
        let pauses =
            [due_in, contended].into_iter().flatten().filter(|_| !is_stopping).chain(unsettled);
        let alarms = pauses
            .map(|pause: Duration| now + pause.min(self.poll_interval))
            .chain(self.next_hand_back);

        tokio::select! {
            Some(run) = self.ended.recv() => self.note_ended(vec![run]),
            wakeup @ (Ok(_) | Err(RecvError::Lagged(_))) = self.wakeups.recv() => {
                self.note_wakeup(wakeup.unwrap_or(Wakeup::Changed));
            }
            () = sleep_until(alarms.fold(self.next_poll, Instant::min)) => {}
            () = self.in_flight.lease_changed.notified() => {}
            () = self.host.stopping(), if !is_stopping => {}
        }
    }
}

enum Turn {
    /// Something moved, so there may be more to do at once.
    Busy,
    Idle,
    /// The worker runs until empty, and it is.
    Empty,
}

fn unsaved_journal(job: &CurrentJob) -> Option<Change> {
    let ((id, token), mut journal) = (job.run_id(), job.0.journal.lock());
    let attachments = journal.take_unsaved().then(|| journal.attachments(job.0.job.status.runs))?;
    Some(Change { attachments, ..Change::if_held(id, token, Effect::Keep) })
}
