//! A bounded queue within one process, and the service that works it off.
//!
//! Messages live in memory only: a crash loses them, and a failed one is not retried.

mod sender;
mod worker;

use std::fmt;
use std::sync::Arc;
use std::time::Instant;

pub use sender::{SendError, Sender};
pub use worker::{ChannelRun, ChannelWorker};

use crate::runner::Line;

/// A queue in which at most `capacity` messages (and at least one) wait. Give the receiver to a [`ChannelWorker`].
pub fn channel<M>(capacity: usize) -> (Sender<M>, Receiver<M>) {
    let line = Arc::new(Line::new(capacity.max(1), 0));
    (Sender::new(Arc::clone(&line)), Receiver(line))
}

/// The end of a [`channel()`] that a [`ChannelWorker`] reads. Dropping it closes the channel.
pub struct Receiver<M>(Arc<Line<Envelope<M>>>);

struct Envelope<M> {
    message: M,
    /// Known for the messages that are sampled for timing.
    sent: Option<Instant>,
}

impl<M> Drop for Receiver<M> {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl<M> fmt::Debug for Receiver<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver").finish_non_exhaustive()
    }
}
