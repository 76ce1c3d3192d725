use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use super::Envelope;
use crate::runner::{Line, Refusal};

/// Puts messages in a [`channel`](super::channel()). Cheap to clone.
pub struct Sender<M> {
    line: Arc<Line<Envelope<M>>>,
    sampler: Arc<Sampler>,
}

/// A message that a channel did not accept.
#[derive(PartialEq, Eq, thiserror::Error)]
pub enum SendError<M> {
    /// The channel is at its capacity. Only [`Sender::try_send`] says so.
    #[error("the channel is full")]
    Full(M),
    /// The channel's worker is stopping or gone.
    #[error("the channel's worker has stopped taking messages")]
    Closed(M),
}

impl<M> Sender<M> {
    pub(super) fn new(line: Arc<Line<Envelope<M>>>) -> Self {
        Self { line, sampler: Arc::new(Sampler::new()) }
    }

    /// Adds a message, waiting while the channel is full. If this future is dropped, the message was not sent.
    ///
    /// # Errors
    ///
    /// If the channel is [closed](SendError::Closed).
    pub async fn send(&self, mut message: M) -> Result<(), SendError<M>> {
        tokio::task::coop::consume_budget().await;
        let mut room = None;
        loop {
            match self.try_send(message) {
                Err(SendError::Full(refused)) => message = refused,
                sent => return sent,
            }
            // Each wait is set up before the try that precedes it, so that room made in between is not missed.
            if let Some(room) = room.take() {
                room.await;
            } else {
                room = Some(self.line.room.notified());
            }
        }
    }

    /// Adds a message without waiting. It can be called from any thread.
    ///
    /// # Errors
    ///
    /// If the channel is full or closed.
    pub fn try_send(&self, message: M) -> Result<(), SendError<M>> {
        let envelope = Envelope { message, sent: self.sampler.sample() };
        self.line.try_push(envelope).map_err(|(refusal, envelope)| match refusal {
            Refusal::Full => SendError::Full(envelope.message),
            Refusal::Closed => SendError::Closed(envelope.message),
        })
    }
}

/// Picks the messages to time. Reading the clock and filling histograms costs more than the rest of a delivery, so
/// beyond about one message a millisecond only a sample is timed. Races between senders only blur the sample.
struct Sampler {
    epoch: Instant,
    to_skip: AtomicU64,
    stride: AtomicU64,
    last_micros: AtomicU64,
}

impl Sampler {
    const LONGEST_STRIDE: u64 = 64;

    fn new() -> Self {
        Self { epoch: Instant::now(), to_skip: 0.into(), stride: 1.into(), last_micros: 0.into() }
    }

    fn sample(&self) -> Option<Instant> {
        if let Some(fewer) = self.to_skip.load(Relaxed).checked_sub(1) {
            self.to_skip.store(fewer, Relaxed);
            return None;
        }
        let now = Instant::now();
        let micros = (now - self.epoch).as_micros() as u64;
        let gap = micros.saturating_sub(self.last_micros.swap(micros, Relaxed)).max(1);
        let stride = self.stride.load(Relaxed);
        let stride = (stride * 1000 / gap).clamp(1, Self::LONGEST_STRIDE.min(stride * 2));
        self.stride.store(stride, Relaxed);
        self.to_skip.store(stride - 1, Relaxed);
        Some(now)
    }
}

impl<M> Clone for Sender<M> {
    fn clone(&self) -> Self {
        Self { line: Arc::clone(&self.line), sampler: Arc::clone(&self.sampler) }
    }
}

impl<M> fmt::Debug for Sender<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sender").finish_non_exhaustive()
    }
}

impl<M> fmt::Debug for SendError<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
