use std::collections::VecDeque;

use parking_lot::Mutex;
use tokio::sync::Notify;

/// The items that wait for [`Slots`](super::Slots), and the count of the slots that serve them.
pub(crate) struct Line<T> {
    state: Mutex<State<T>>,
    capacity: usize,
    /// Tells the owner of the slots that one should be opened, or that the last one has left.
    pub(crate) changed: Notify,
    /// Tells producers that found the line full to try again.
    pub(crate) room: Notify,
}

struct State<T> {
    waiting: VecDeque<T>,
    busy_slots: usize,
    concurrency: usize,
    closed: bool,
    room_wanted: bool,
}

pub(crate) enum Refusal {
    Full,
    Closed,
}

impl<T> Line<T> {
    pub(crate) fn new(capacity: usize, concurrency: usize) -> Self {
        let state = State {
            waiting: VecDeque::new(),
            busy_slots: 0,
            concurrency,
            closed: false,
            room_wanted: false,
        };
        Self { state: Mutex::new(state), capacity, changed: Notify::new(), room: Notify::new() }
    }

    pub(crate) fn try_push(&self, item: T) -> Result<(), (Refusal, T)> {
        let mut state = self.state.lock();
        if state.closed {
            return Err((Refusal::Closed, item));
        }
        if state.waiting.len() >= self.capacity {
            state.room_wanted = true;
            return Err((Refusal::Full, item));
        }
        state.waiting.push_back(item);
        let needs_slot = state.waiting.len() <= state.free_slots();
        drop(state);
        if needs_slot {
            self.changed.notify_one();
        }
        Ok(())
    }

    /// Adds `items` whatever the capacity, and returns how many slots the caller must now open.
    pub(super) fn extend(&self, items: impl IntoIterator<Item = T>) -> usize {
        let mut state = self.state.lock();
        let before = state.waiting.len();
        state.waiting.extend(items);
        let opened = (state.waiting.len() - before).min(state.free_slots());
        state.busy_slots += opened;
        opened
    }

    /// Sets the concurrency, and returns how many slots the caller must now open.
    pub(super) fn resize(&self, concurrency: usize) -> usize {
        let mut state = self.state.lock();
        state.concurrency = concurrency;
        let opened = state.waiting.len().min(state.free_slots());
        state.busy_slots += opened;
        opened
    }

    pub(super) fn next_or_leave(&self) -> Option<T> {
        let mut state = self.state.lock();
        let item =
            if state.busy_slots > state.concurrency { None } else { state.waiting.pop_front() };
        if item.is_none() {
            state.busy_slots -= 1;
        }
        let last_has_left = state.busy_slots == 0;
        let made_room = item.is_some() && std::mem::take(&mut state.room_wanted);
        drop(state);
        if made_room {
            self.room.notify_waiters();
        }
        if last_has_left {
            self.changed.notify_one();
        }
        item
    }

    pub(crate) fn withdraw(&self, unwanted: impl FnMut(&T) -> bool) -> Vec<T> {
        let mut state = self.state.lock();
        let (withdrawn, kept): (Vec<_>, Vec<_>) = state.waiting.drain(..).partition(unwanted);
        state.waiting.extend(kept);
        withdrawn
    }

    pub(crate) fn close(&self) {
        self.state.lock().closed = true;
        self.room.notify_waiters();
    }

    pub(crate) fn is_idle(&self) -> bool {
        let state = self.state.lock();
        state.busy_slots == 0 && state.waiting.is_empty()
    }

    pub(crate) fn inspect<R>(&self, look: impl FnOnce(&VecDeque<T>) -> R) -> R {
        look(&self.state.lock().waiting)
    }
}

impl<T> State<T> {
    fn free_slots(&self) -> usize {
        self.concurrency.saturating_sub(self.busy_slots)
    }
}
