//! Telling workers of new work: those of this process at once, and the others by NOTIFY, merged in time.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::broadcast;
use tokio::time::{Instant, sleep_until};
use tokio_postgres::types::Type;
use turno_core::store::{Lane, Token, Wakeup};

use crate::pool::Pool;
use crate::row::{self, lane_name};

/// A process notifies no more often than this, however many jobs it writes.
const NOTIFY_EVERY: Duration = Duration::from_millis(10);

/// With more lanes than this to name, a worker may as well look.
const MAX_LANES: usize = 16;

/// The lanes that have new ready jobs. `None` stands for any other change.
#[derive(Debug, Default)]
pub(crate) struct News(BTreeSet<Option<Lane>>);

impl News {
    pub(crate) fn add(&mut self, lane: Option<&Lane>) {
        self.0.insert(lane.filter(|_| self.0.len() < MAX_LANES).cloned());
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|lane| self.add(lane.as_ref()));
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Herald {
    pool: Arc<Pool>,
    pub(crate) wakeups: broadcast::Sender<Wakeup>,
    /// Starts each of our payloads, so that we can tell them when they come back.
    signature: Arc<str>,
    pending: Arc<Mutex<Pending>>,
}

#[derive(Debug)]
struct Pending {
    /// If there is any, a task will send it.
    news: News,
    sender: Option<tokio::task::JoinHandle<()>>,
    quiet_until: Instant,
}

/// The news of a write that is about to be sent.
pub(crate) struct Notice<'a> {
    herald: &'a Herald,
    news: &'a News,
    /// For the write itself to send, so that they go out even if this process ends at once. Empty if it is too soon.
    pub(crate) payloads: Vec<String>,
}

impl Notice<'_> {
    /// Does the rest, once the write has succeeded.
    pub(crate) fn follow_up(self) {
        if self.payloads.is_empty() {
            self.herald.tell(self.news)
        } else {
            self.herald.wake(self.news)
        }
    }
}

impl Herald {
    pub(crate) fn new(pool: Arc<Pool>) -> Self {
        let pending = Pending { news: News::default(), sender: None, quiet_until: Instant::now() };
        Self {
            pool,
            wakeups: broadcast::Sender::new(256),
            signature: format!("{:016x}", Token::generate().0).into(),
            pending: Arc::new(Mutex::new(pending)),
        }
    }

    pub(crate) fn notice<'a>(&'a self, news: &'a News) -> Notice<'a> {
        let (mut pending, now) = (self.pending.lock(), Instant::now());
        let is_due = !news.0.is_empty() && pending.quiet_until <= now && pending.news.0.is_empty();
        if is_due {
            pending.quiet_until = now + NOTIFY_EVERY;
        }
        Notice { herald: self, news, payloads: if is_due { self.payloads(news) } else { vec![] } }
    }

    /// Spreads the news of a write that has succeeded.
    pub(crate) fn tell(&self, news: &News) {
        if news.0.is_empty() {
            return;
        }
        self.wake(news);
        let mut pending = self.pending.lock();
        pending.news.merge(news);
        // A task is finished without having cleared its place if its runtime has shut down.
        if pending.sender.as_ref().is_none_or(|task| task.is_finished()) {
            pending.sender = Some(tokio::spawn(self.clone().send_pending()));
        }
    }

    /// Passes on a notification from another process.
    pub(crate) fn hear(&self, payload: &str) {
        match payload.split_at_checked(self.signature.len()) {
            Some((signature, _)) if *signature == *self.signature => {}
            Some((_, lane)) => self.send(row::lane(lane).map_or(Wakeup::Changed, Wakeup::Ready)),
            None => self.send(Wakeup::Changed),
        }
    }

    pub(crate) fn send(&self, wakeup: Wakeup) {
        // A process that only produces has nobody to wake.
        drop(self.wakeups.send(wakeup));
    }

    fn wake(&self, news: &News) {
        news.0
            .iter()
            .for_each(|lane| self.send(lane.clone().map_or(Wakeup::Changed, Wakeup::Ready)));
    }

    fn payloads(&self, news: &News) -> Vec<String> {
        let payload = |lane: &Option<Lane>| {
            format!("{}{}", self.signature, lane.as_ref().map(lane_name).unwrap_or_default())
        };
        news.0.iter().map(payload).collect()
    }

    async fn send_pending(self) {
        loop {
            let quiet_until = self.pending.lock().quiet_until;
            sleep_until(quiet_until).await;
            let news = {
                let mut pending = self.pending.lock();
                if pending.news.0.is_empty() {
                    pending.sender = None;
                    return;
                }
                pending.quiet_until = Instant::now() + NOTIFY_EVERY;
                std::mem::take(&mut pending.news)
            };
            // If it is lost, the others will find the work when they poll.
            drop(
                self.pool
                    .query(
                        "SELECT turno.announce($1)",
                        &[(&self.payloads(&news), Type::TEXT_ARRAY)],
                    )
                    .await,
            );
        }
    }
}
