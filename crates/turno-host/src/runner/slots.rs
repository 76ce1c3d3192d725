use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;

/// What [`Slots`] do with each item.
pub trait Work: Send + Sync + 'static {
    /// One unit of work.
    type Item: Send + 'static;

    /// Processes one item. It must not panic: run users' code under [`Control::supervise`](super::Control::supervise).
    fn run(&self, item: Self::Item) -> impl Future<Output = ()> + Send;
}

/// Runs items in the order given, a bounded number at once.
///
/// A slot is a task that lives for as long as items are waiting, so an idle one costs nothing and a busy one spawns
/// nothing.
pub struct Slots<W: Work>(Arc<Shared<W>>);

struct Shared<W: Work> {
    work: W,
    concurrency: usize,
    line: Mutex<Line<W::Item>>,
}

struct Line<T> {
    busy_slots: usize,
    waiting: VecDeque<T>,
}

impl<W: Work> Slots<W> {
    /// Slots that run at most `concurrency` items at once.
    pub fn new(concurrency: usize, work: W) -> Self {
        Self(Arc::new(Shared {
            work,
            concurrency,
            line: Mutex::new(Line { busy_slots: 0, waiting: VecDeque::new() }),
        }))
    }

    /// Starts each item in a free slot, or leaves it waiting for one. Must be called within a Tokio runtime.
    pub fn extend(&self, items: impl IntoIterator<Item = W::Item>) {
        let opened = {
            let mut line = self.0.line.lock();
            let before = line.waiting.len();
            line.waiting.extend(items);
            let opened = (line.waiting.len() - before).min(self.0.concurrency - line.busy_slots);
            line.busy_slots += opened;
            opened
        };
        for _ in 0..opened {
            tokio::spawn(Arc::clone(&self.0).serve());
        }
    }

    /// Takes back the items that have not started and for which `unwanted` is true.
    pub fn withdraw(&self, unwanted: impl FnMut(&W::Item) -> bool) -> Vec<W::Item> {
        let mut line = self.0.line.lock();
        let (withdrawn, kept): (Vec<_>, Vec<_>) = line.waiting.drain(..).partition(unwanted);
        line.waiting.extend(kept);
        withdrawn
    }
}

impl<W: Work> Shared<W> {
    async fn serve(self: Arc<Self>) {
        while let Some(item) = self.next_or_leave() {
            self.work.run(item).await;
            // Handlers that never wait would otherwise keep this thread from every other task.
            tokio::task::coop::consume_budget().await;
        }
    }

    fn next_or_leave(&self) -> Option<W::Item> {
        let mut line = self.line.lock();
        let item = line.waiting.pop_front();
        if item.is_none() {
            line.busy_slots -= 1;
        }
        item
    }
}

impl<W: Work> fmt::Debug for Slots<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Slots").field("concurrency", &self.0.concurrency).finish_non_exhaustive()
    }
}
