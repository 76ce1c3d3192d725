use std::iter::successors;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::future::select_all;
use tokio::sync::Notify;

/// A flag that is raised once and can be awaited. Clones share the flag.
///
/// Every run of a handler makes one, so making and reading it take no lock.
#[derive(Clone, Debug, Default)]
pub struct Signal(Arc<Flag>);

#[derive(Debug, Default)]
struct Flag {
    raised: AtomicBool,
    waiters: Notify,
    parent: Option<Signal>,
}

impl Signal {
    /// A signal that has not been raised.
    pub fn new() -> Self {
        Self::default()
    }

    /// A signal that is raised whenever this one is, and that can also be raised alone.
    #[must_use]
    pub fn child(&self) -> Self {
        Self(Arc::new(Flag { parent: Some(self.clone()), ..Flag::default() }))
    }

    /// Raises the signal. Raising it again does nothing.
    pub fn raise(&self) {
        self.0.raised.store(true, Ordering::SeqCst);
        self.0.waiters.notify_waiters();
    }

    /// Whether the signal has been raised.
    pub fn is_raised(&self) -> bool {
        self.lineage().any(|flag| flag.raised.load(Ordering::SeqCst))
    }

    /// Waits until the signal is raised. Cancel safe.
    pub async fn raised(&self) {
        if self.0.parent.is_none() {
            return self.0.raised().await;
        }
        let any = select_all(self.lineage().map(|flag| Box::pin(flag.raised())));
        any.await;
    }

    fn lineage(&self) -> impl Iterator<Item = &Flag> {
        successors(Some(&*self.0), |flag| flag.parent.as_ref().map(|parent| &*parent.0))
    }
}

impl Flag {
    async fn raised(&self) {
        // Made before the flag is read, so that a raise in between is not missed.
        let notified = self.waiters.notified();
        if !self.raised.load(Ordering::SeqCst) {
            notified.await;
        }
    }
}
