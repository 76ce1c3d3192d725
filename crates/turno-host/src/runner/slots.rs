use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;

use super::Line;

/// What [`Slots`] do with each item.
pub trait Work: Send + Sync + 'static {
    /// One unit of work.
    type Item: Send + 'static;

    /// Processes one item. It must not panic: run users' code under [`Control::supervise`](super::Control::supervise).
    fn run(&self, item: Self::Item) -> impl Future<Output = ()> + Send;

    /// The life of one slot: processes items until `next` has none. Override it to keep something from one item to the
    /// next.
    fn serve(
        &self,
        mut next: impl FnMut() -> Option<Self::Item> + Send,
    ) -> impl Future<Output = ()> + Send {
        async move {
            while let Some(item) = next() {
                self.run(item).await;
                // Handlers that never wait would otherwise keep this thread from every other task.
                tokio::task::coop::consume_budget().await;
            }
        }
    }
}

/// Runs items in the order given, a bounded number at once.
///
/// A slot is a task that lives for as long as items are waiting, so an idle one costs nothing and a busy one spawns
/// nothing.
pub struct Slots<W: Work>(Arc<Shared<W>>);

struct Shared<W: Work> {
    work: W,
    line: Arc<Line<W::Item>>,
}

impl<W: Work> Slots<W> {
    /// Slots that run at most `concurrency` items at once.
    pub fn new(concurrency: usize, work: W) -> Self {
        Self::serving(Arc::new(Line::new(usize::MAX, concurrency)), work)
    }

    pub(crate) fn serving(line: Arc<Line<W::Item>>, work: W) -> Self {
        Self(Arc::new(Shared { work, line }))
    }

    /// Starts each item in a free slot, or leaves it waiting for one. Must be called within a Tokio runtime.
    pub fn extend(&self, items: impl IntoIterator<Item = W::Item>) {
        self.open(self.0.line.extend(items));
    }

    /// Changes how many items may run at once. Those that are running go on, so zero is a pause. Must be called within
    /// a Tokio runtime.
    pub fn resize(&self, concurrency: usize) {
        self.open(self.0.line.resize(concurrency));
    }

    /// Takes back the items that have not started and for which `unwanted` is true.
    pub fn withdraw(&self, unwanted: impl FnMut(&W::Item) -> bool) -> Vec<W::Item> {
        self.0.line.withdraw(unwanted)
    }

    fn open(&self, slots: usize) {
        for _ in 0..slots {
            tokio::spawn(Arc::clone(&self.0).serve());
        }
    }
}

impl<W: Work> Shared<W> {
    async fn serve(self: Arc<Self>) {
        let life =
            || AssertUnwindSafe(self.work.serve(|| self.line.next_or_leave())).catch_unwind();
        // A panic that gets this far, from an error's `Display` say, costs its item but not the slot.
        while life().await.is_err() {}
    }
}

impl<W: Work> fmt::Debug for Slots<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Slots").finish_non_exhaustive()
    }
}
