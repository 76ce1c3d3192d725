use std::time::Duration;

use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::{RecvError, TryRecvError};

use super::board::{Board, QueueOrder};
use super::current::StoreClock;
use crate::store::{Backlog, ReadyLane, Store, StoreResult, Wakeup};
use crate::{JobState, ServerInfo, Timestamp, intake};

const PROMOTE_BATCH: usize = 1_000;

/// A worker that runs until empty waits for jobs that are due this soon.
const DUE_SOON: Duration = Duration::from_secs(10);

/// What this worker knows of the store's backlog, from its last reading and from the wake-ups since.
pub(super) struct Outlook {
    pub(super) board: Board,
    pub(super) clock: StoreClock,
    info: ServerInfo,
    wakeups: Receiver<Wakeup>,
    next_due: Option<Timestamp>,
    has_staged: bool,
    /// Whether the backlog may have changed since it was read.
    is_stale: bool,
}

impl Outlook {
    pub(super) fn new(store: &dyn Store, info: ServerInfo, order: QueueOrder) -> Self {
        let (board, clock) = (Board::new(order), StoreClock::new(Timestamp::UNIX_EPOCH));
        let wakeups = store.wakeups();
        Self { board, clock, info, wakeups, next_due: None, has_staged: false, is_stale: true }
    }

    pub(super) fn mark_stale(&mut self) {
        self.is_stale = true;
    }

    pub(super) fn replace(&mut self, backlog: Backlog) {
        self.board.replace(backlog.ready.into_iter().filter(|ready| self.info.serves(&ready.lane)));
        self.clock = StoreClock::new(backlog.now);
        self.next_due = backlog.next_due;
        self.has_staged = backlog.has_staged;
        self.is_stale = false;
    }

    /// Waits for a wake-up. Cancel safe.
    pub(super) async fn woken(&mut self) {
        match self.wakeups.recv().await {
            Ok(wakeup) => self.note(wakeup),
            Err(RecvError::Lagged(_)) => self.mark_stale(),
            Err(RecvError::Closed) => std::future::pending().await,
        }
    }

    /// Takes in the wake-ups that have arrived.
    pub(super) fn collect(&mut self) {
        loop {
            match self.wakeups.try_recv() {
                Ok(wakeup) => self.note(wakeup),
                Err(TryRecvError::Lagged(_)) => self.mark_stale(),
                Err(TryRecvError::Empty | TryRecvError::Closed) => return,
            }
        }
    }

    fn note(&mut self, wakeup: Wakeup) {
        match wakeup {
            Wakeup::Ready(lane) if self.info.serves(&lane) => {
                self.board.add(ReadyLane { lane, oldest: self.clock.now() });
            }
            Wakeup::Ready(_) => {}
            Wakeup::Changed => self.mark_stale(),
        }
    }

    /// Brings the board up to date, with one batch each of the jobs that have come due and of those that transactions
    /// have committed. Returns whether there were any.
    pub(super) async fn refresh(&mut self, store: &dyn Store) -> StoreResult<bool> {
        if self.is_stale {
            self.replace(store.backlog().await?);
        }
        let is_due = self.due_in() == Some(Duration::ZERO);
        if !is_due && !self.has_staged {
            return Ok(false);
        }
        let promoted = if is_due { store.promote(PROMOTE_BATCH).await? } else { 0 };
        let admitted = if self.has_staged { intake::admit(store).await? } else { 0 };
        self.replace(store.backlog().await?);
        Ok(promoted + admitted > 0)
    }

    /// How long until there is a job to promote or admit.
    pub(super) fn next_arrival(&self) -> Option<Duration> {
        if self.has_staged { Some(Duration::ZERO) } else { self.due_in() }
    }

    fn due_in(&self) -> Option<Duration> {
        Some(self.next_due?.duration_since(self.clock.now()).try_into().unwrap_or_default())
    }

    /// Whether nothing that this worker could serve is ready, running anywhere, or due soon.
    pub(super) async fn nothing_remains(&self, store: &dyn Store) -> StoreResult<bool> {
        if !self.board.is_empty() {
            return Ok(false);
        }
        // In this order, a job that a peer admits meanwhile is seen in one place or the other.
        if store.backlog().await?.has_staged {
            return Ok(false);
        }
        let (counts, soon) = (store.counts().await?, self.clock.now() + DUE_SOON);
        let mut ours = counts.iter().filter(|count| self.info.serves(&count.lane));
        Ok(!ours.any(|count| match count.state {
            JobState::Ready | JobState::Running => true,
            JobState::Scheduled => count.earliest.is_some_and(|due| due <= soon),
            _ => false,
        }))
    }
}
