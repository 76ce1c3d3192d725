//! Watches for the work of other processes, while this one has workers.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{sleep, timeout};
use tokio_postgres::error::SqlState;
use turno_core::store::{Backlog, Wakeup};

use crate::backlog::{Bookmark, backlog};
use crate::connection::{Connection, within};
use crate::fault::Fault;
use crate::news::Herald;
use crate::pool::Pool;

const RECONNECT_AFTER: Duration = Duration::from_millis(500);
const CHECK_CONNECTION_EVERY: Duration = Duration::from_secs(10);

/// After a caller's transaction, we look for more this often and this many times before we ask to be notified again.
const BUSY_PAUSE: Duration = Duration::from_millis(3);
const BUSY_LOOKS: usize = 6;

/// Behind a pooler, where nothing can be heard.
const POLL_EVERY: Duration = Duration::from_millis(100);

pub(crate) struct Lookout {
    pub(crate) pool: Arc<Pool>,
    pub(crate) herald: Herald,
    pub(crate) bookmark: Arc<Bookmark>,
}

impl Lookout {
    pub(crate) async fn keep_watch(self) -> Infallible {
        let bell = Notify::new();
        tokio::select! {
            () = self.listen_unless_pooled(&bell) => self.poll().await,
            never = self.watch_intake(&bell) => never,
        }
    }

    async fn listen_unless_pooled(&self, bell: &Notify) {
        while let Err(fault) = self.listen(bell).await {
            tracing::debug!(error = %fault.explain("cannot listen for notifications"), "trying again");
            sleep(RECONNECT_AFTER).await;
        }
        tracing::debug!("the store is behind a pooler, so new work is found by polling");
    }

    /// Returns `Ok` only if there is a pooler. LISTEN would stay on one of its connections, and reach other clients.
    async fn listen(&self, bell: &Notify) -> Result<(), Fault> {
        let Some((mut connection, channel)) = self.own_session().await? else { return Ok(()) };
        let (listen, patience) = (format!("LISTEN {channel}"), self.pool.location.timeout);
        let hear = |payload: &str| {
            self.herald.hear(payload);
            if payload.is_empty() {
                bell.notify_one();
            }
        };
        within(patience, connection.run(|client| client.batch_execute(&listen), hear)).await?;
        // Whatever was sent before now is lost.
        self.herald.send(Wakeup::Changed);
        loop {
            let check = async |client: &tokio_postgres::Client| {
                sleep(CHECK_CONNECTION_EVERY).await;
                client.check_connection().await
            };
            within(patience.saturating_add(CHECK_CONNECTION_EVERY), connection.run(check, hear))
                .await?;
        }
    }

    /// A pooler refuses or drops a setting of the session that it does not know, because it has no session to give.
    async fn own_session(&self) -> Result<Option<(Connection, String)>, Fault> {
        let marked = self.pool.connect(|host| {
            host.options(format!(
                "{} -c turno.listener=on",
                host.get_options().unwrap_or_default()
            ));
        });
        let mut connection = match marked.await {
            Err(fault) if fault.code() == Some(&SqlState::PROTOCOL_VIOLATION) => return Ok(None),
            connection => connection?,
        };
        let location = &self.pool.location;
        let sql = location.schema.qualify("SELECT turno.channel()")
            + " WHERE current_setting('turno.listener', true) = 'on'";
        let rows = within(
            location.timeout,
            connection.run(|client| client.query_typed(&sql, &[]), |_| {}),
        )
        .await?;
        Ok(rows.first().map(|row| row.try_get(0)).transpose()?.map(|channel| (connection, channel)))
    }

    /// A caller's transaction notifies only if we have gone idle, so a stream of them costs one notification.
    async fn watch_intake(&self, bell: &Notify) -> Infallible {
        loop {
            self.idle(bell).await;
            let mut quiet_looks = 0;
            while quiet_looks < BUSY_LOOKS {
                sleep(BUSY_PAUSE).await;
                quiet_looks = if self.finds_staged().await { 0 } else { quiet_looks + 1 };
            }
        }
    }

    /// Returns when there is a sign of a caller's transaction.
    async fn idle(&self, bell: &Notify) {
        // One that was committing as we went idle says nothing, and its commit may take any time.
        let mut pause = BUSY_PAUSE;
        loop {
            // Said again each time, since the transaction that answered may have failed, or its answer been lost.
            drop(self.pool.query("SELECT turno.go_idle()", &[]).await);
            if timeout(pause, bell.notified()).await.is_ok()
                || pause < Duration::from_secs(1) && self.finds_staged().await
            {
                return;
            }
            pause = (pause * 3).min(Duration::from_secs(2));
        }
    }

    async fn finds_staged(&self) -> bool {
        let found = self.look().await.is_some_and(|backlog| backlog.has_staged);
        if found {
            self.herald.send(Wakeup::Changed);
        }
        found
    }

    async fn poll(&self) -> Infallible {
        let mut last = None;
        loop {
            let seen = self
                .look()
                .await
                .map(|backlog| (backlog.ready, backlog.next_due, backlog.has_staged));
            if seen != last {
                self.herald.send(Wakeup::Changed);
                last = seen;
            }
            sleep(POLL_EVERY).await;
        }
    }

    /// Workers meet the same faults, and report them.
    async fn look(&self) -> Option<Backlog> {
        while self.herald.wakeups.receiver_count() == 0 {
            sleep(POLL_EVERY).await;
        }
        backlog(&self.pool, &self.bookmark).await.ok()
    }
}
