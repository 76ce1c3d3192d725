//! Merges concurrent single enqueues. A batch is sent when the one before has returned, never on a timer: a lone job
//! is as quick as it can be, and load makes the batches.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::{self, Handle};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep};

use crate::store::{Insert, Inserted, Store, StoreError, StoreResult};

const MAX_BATCH_JOBS: usize = 1_000;
const MAX_BATCH_BYTES: usize = 4 << 20;

/// How long an insert is resent through transient faults: enough for a reconnection, short enough for a web request.
const RESEND_FOR: Duration = Duration::from_secs(5);

type Reply = oneshot::Sender<StoreResult<Inserted>>;

#[derive(Debug)]
pub(super) struct Merger {
    store: Arc<dyn Store>,
    /// A line for each runtime on which a writer is at work. One runtime may stand still while another is in use.
    waiting: Mutex<HashMap<runtime::Id, VecDeque<(Insert, Reply)>>>,
}

impl Merger {
    pub(super) fn new(store: Arc<dyn Store>) -> Self {
        Self { store, waiting: Mutex::default() }
    }

    pub(super) async fn insert(self: &Arc<Self>, job: Insert) -> StoreResult<Inserted> {
        let (reply, result) = oneshot::channel();
        let runtime = Handle::current().id();
        let needs_writer = {
            let mut waiting = self.waiting.lock();
            let needs_writer = !waiting.contains_key(&runtime);
            waiting.entry(runtime).or_default().push_back((job, reply));
            needs_writer
        };
        if needs_writer {
            // A task owns the write, so that a caller who is cancelled cannot drop the jobs of others.
            tokio::spawn(Writer { merger: Arc::clone(self), runtime, retired: false }.run());
        }
        result.await.unwrap_or_else(|_| {
            Err(StoreError::transient("the runtime shut down during the enqueue"))
        })
    }
}

struct Writer {
    merger: Arc<Merger>,
    runtime: runtime::Id,
    retired: bool,
}

impl Writer {
    async fn run(mut self) {
        while let Some((jobs, replies)) = self.next_batch() {
            let results = insert_persistently(&*self.merger.store, &Arc::new(jobs)).await;
            for (index, reply) in replies.into_iter().enumerate() {
                // The caller may have stopped listening.
                drop(
                    reply
                        .send(results.as_ref().map(|results| results[index]).map_err(Clone::clone)),
                );
            }
            // Callers that have just been answered get the chance to join the next batch.
            tokio::task::yield_now().await;
        }
    }

    fn next_batch(&mut self) -> Option<(Vec<Insert>, Vec<Reply>)> {
        let mut waiting = self.merger.waiting.lock();
        let Some(line) = waiting.get_mut(&self.runtime).filter(|line| !line.is_empty()) else {
            waiting.remove(&self.runtime);
            self.retired = true;
            return None;
        };
        let mut bytes = 0;
        let fits = |(job, _): &&(Insert, Reply)| {
            let fits = bytes < MAX_BATCH_BYTES;
            bytes += job.payload.as_str().len();
            fits
        };
        let size = line.iter().take(MAX_BATCH_JOBS).take_while(fits).count();
        Some(line.drain(..size).unzip())
    }
}

/// A client may outlive the runtime that its writer ran on.
impl Drop for Writer {
    fn drop(&mut self) {
        if !self.retired {
            self.merger.waiting.lock().remove(&self.runtime);
        }
    }
}

/// Resending is safe, because the jobs already have their ids.
pub(super) async fn insert_persistently(
    store: &dyn Store,
    jobs: &Arc<Vec<Insert>>,
) -> StoreResult<Vec<Inserted>> {
    let (started, mut pause) = (Instant::now(), Duration::from_millis(10));
    loop {
        match store.insert(Arc::clone(jobs)).await {
            Err(error) if error.is_transient() && started.elapsed() + pause < RESEND_FOR => {
                sleep(pause).await
            }
            result => return result,
        }
        pause = (pause * 2).min(Duration::from_millis(500));
    }
}
