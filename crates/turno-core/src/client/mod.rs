//! Everything that producers and operators do.

mod enqueue;
mod inspect;
mod list;
mod merge;
mod operate;
mod schedules;
mod stage;
mod stats;
mod wait;

use std::sync::Arc;

pub use enqueue::{Enqueue, Enqueued};
pub use inspect::{JobDetails, JobInfo};
pub use list::{JobFilter, JobPage};
use merge::Merger;
pub use operate::Cancellation;
pub use schedules::SchedulePage;
pub use stats::{Counts, QueueStats, Stats, Unserved};

use crate::lease::SharedLeases;
use crate::store::Store;

/// A connection to a store, through which jobs are enqueued, inspected and operated on.
///
/// Clones share the connection. Make one and clone it: enqueues through the same client are merged into batches.
#[derive(Clone, Debug)]
pub struct Client {
    store: Arc<dyn Store>,
    merger: Arc<Merger>,
    pub(crate) leases: Arc<SharedLeases>,
}

impl Client {
    /// A client of `store`. `turno::connect` opens the store and calls this.
    pub fn new(store: impl Store) -> Self {
        let store: Arc<dyn Store> = Arc::new(store);
        Self { merger: Arc::new(Merger::new(Arc::clone(&store))), store, leases: Arc::default() }
    }

    /// The store behind this client.
    pub fn store(&self) -> &Arc<dyn Store> {
        &self.store
    }
}
