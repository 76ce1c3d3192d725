use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::Notify;

use crate::ledger::{Entry, Ledger};

/// The items that wait for [`Slots`](super::Slots), and the count of the slots that serve them.
///
/// Producers add at the back and slots take from the front, each under a lock of their own. The two meet only when the
/// front runs dry or the line seems full, so their cores do not fight over a lock for every item.
pub(crate) struct Line<T> {
    /// Whoever needs both locks takes this one first.
    front: Apart<Mutex<Front<T>>>,
    back: Apart<Mutex<Back<T>>>,
    capacity: usize,
    /// Tells the owner of the slots that one should be opened, or that the last one has left.
    pub(crate) changed: Notify,
    /// Tells producers that found the line full to try again.
    pub(crate) room: Notify,
}

/// Keeps a value out of its neighbours' cache lines.
#[repr(align(128))]
struct Apart<T>(T);

struct Front<T> {
    waiting: VecDeque<T>,
    busy_slots: usize,
    concurrency: usize,
    room_wanted: bool,
}

struct Back<T> {
    waiting: VecDeque<T>,
    closed: bool,
    /// How many items the front had when the two last met. It can only have fewer now.
    ahead: usize,
    free_slots: usize,
    backlog: Option<Backlog>,
}

/// The line's place in a ledger, which it holds while an item waits or runs.
struct Backlog {
    ledger: Ledger<()>,
    entry: Option<Entry<()>>,
}

pub(crate) enum Refusal {
    Full,
    Closed,
}

impl<T> Line<T> {
    pub(crate) fn new(capacity: usize, concurrency: usize) -> Self {
        let front =
            Front { waiting: VecDeque::new(), busy_slots: 0, concurrency, room_wanted: false };
        let back = Back {
            waiting: VecDeque::new(),
            closed: false,
            ahead: 0,
            free_slots: concurrency,
            backlog: None,
        };
        let (front, back) = (Apart(Mutex::new(front)), Apart(Mutex::new(back)));
        Self { front, back, capacity, changed: Notify::new(), room: Notify::new() }
    }

    /// Keeps an entry in `ledger` from before a push returns until the line is idle again.
    pub(crate) fn count_in(&self, ledger: Ledger<()>) {
        self.back.0.lock().backlog = Some(Backlog { ledger, entry: None });
        self.whole(|_| ());
    }

    pub(crate) fn try_push(&self, item: T) -> Result<(), (Refusal, T)> {
        loop {
            let mut back = self.back.0.lock();
            if back.closed {
                return Err((Refusal::Closed, item));
            }
            if back.ahead + back.waiting.len() < self.capacity {
                back.waiting.push_back(item);
                back.declare_backlog(true);
                let needs_slot = back.waiting.len() <= back.free_slots;
                drop(back);
                if needs_slot {
                    self.changed.notify_one();
                }
                return Ok(());
            }
            drop(back);
            let is_full = self.whole(|front| {
                let is_full = front.waiting.len() >= self.capacity;
                front.room_wanted |= is_full;
                is_full
            });
            if is_full {
                return Err((Refusal::Full, item));
            }
        }
    }

    /// Adds `items` whatever the capacity, and returns how many slots the caller must now open.
    pub(super) fn extend(&self, items: impl IntoIterator<Item = T>) -> usize {
        self.whole(|front| {
            let before = front.waiting.len();
            front.waiting.extend(items);
            front.open(front.waiting.len() - before)
        })
    }

    /// Sets the concurrency, and returns how many slots the caller must now open.
    pub(super) fn resize(&self, concurrency: usize) -> usize {
        self.whole(|front| {
            front.concurrency = concurrency;
            front.open(front.waiting.len())
        })
    }

    pub(super) fn next_or_leave(&self) -> Option<T> {
        let mut front = self.front.0.lock();
        let item = front.next().or_else(|| {
            self.meet(&mut front, |front| {
                let item = front.next();
                front.busy_slots -= usize::from(item.is_none());
                item
            })
        });
        let last_has_left = front.busy_slots == 0;
        let made_room = item.is_some() && std::mem::take(&mut front.room_wanted);
        drop(front);
        if made_room {
            self.room.notify_waiters();
        }
        if last_has_left {
            self.changed.notify_one();
        }
        item
    }

    pub(crate) fn withdraw(&self, unwanted: impl FnMut(&T) -> bool) -> Vec<T> {
        self.whole(|front| {
            let (withdrawn, kept): (Vec<_>, Vec<_>) = front.waiting.drain(..).partition(unwanted);
            front.waiting.extend(kept);
            withdrawn
        })
    }

    pub(crate) fn close(&self) {
        self.back.0.lock().closed = true;
        self.room.notify_waiters();
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.whole(|front| front.is_idle())
    }

    pub(crate) fn inspect<R>(&self, look: impl FnOnce(&VecDeque<T>) -> R) -> R {
        self.whole(|front| look(&front.waiting))
    }

    fn whole<R>(&self, work: impl FnOnce(&mut Front<T>) -> R) -> R {
        self.meet(&mut self.front.0.lock(), work)
    }

    /// Does `work` with every item moved to the front, then tells the back how things stand.
    fn meet<R>(&self, front: &mut Front<T>, work: impl FnOnce(&mut Front<T>) -> R) -> R {
        let mut back = self.back.0.lock();
        if front.waiting.is_empty() {
            std::mem::swap(&mut front.waiting, &mut back.waiting);
        } else {
            front.waiting.append(&mut back.waiting);
        }
        let result = work(front);
        (back.ahead, back.free_slots) = (front.waiting.len(), front.free_slots());
        back.declare_backlog(!front.is_idle());
        result
    }
}

impl<T> Back<T> {
    fn declare_backlog(&mut self, has_work: bool) {
        if let Some(Backlog { ledger, entry }) = &mut self.backlog
            && entry.is_some() != has_work
        {
            *entry = has_work.then(|| ledger.enter(()));
        }
    }
}

impl<T> Front<T> {
    fn is_idle(&self) -> bool {
        self.busy_slots == 0 && self.waiting.is_empty()
    }

    fn free_slots(&self) -> usize {
        self.concurrency.saturating_sub(self.busy_slots)
    }

    fn open(&mut self, wanted: usize) -> usize {
        let opened = wanted.min(self.free_slots());
        self.busy_slots += opened;
        opened
    }

    fn next(&mut self) -> Option<T> {
        if self.busy_slots > self.concurrency { None } else { self.waiting.pop_front() }
    }
}
