//! A connection on a thread of its own, which async code sends work to.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use rusqlite::config::DbConfig;
use rusqlite::{ErrorCode, OpenFlags, TransactionBehavior};
use tokio::sync::{broadcast, oneshot};
use turno_core::store::{StoreError, StoreResult, Wakeup};

use crate::lanes::Lanes;
use crate::location::Location;
use crate::transaction::Transaction;

/// How often to look for the commits of other processes. A look only reads shared memory.
const WATCH_PERIOD: Duration = Duration::from_millis(10);

/// SQLite's own waits grow to 100 ms, with which one process could starve beside a busy one.
const BUSY_PAUSE: Duration = Duration::from_micros(500);

type Task = Box<dyn FnOnce(&mut Session) + Send>;

/// The thread ends, and the connection closes, when the last clone is dropped.
#[derive(Clone, Debug)]
pub(crate) struct Connection {
    tasks: mpsc::Sender<Task>,
    location: std::sync::Arc<Location>,
}

pub(crate) struct Session {
    pub(crate) sqlite: rusqlite::Connection,
    lanes: Lanes,
    /// Only the writer has it. Its own commits do not change its `data_version`, so it announces them itself.
    wakeups: Option<broadcast::Sender<Wakeup>>,
    data_version: i64,
}

impl Connection {
    pub(crate) async fn open(
        location: &Location,
        wakeups: Option<broadcast::Sender<Wakeup>>,
    ) -> StoreResult<Self> {
        let (tasks, incoming) = mpsc::channel();
        let (opened, result) = oneshot::channel();
        let connection = Self { tasks, location: location.clone().into() };
        let path = location.path.clone().unwrap_or_else(|| ":memory:".into());
        let serve = move || {
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
                | OpenFlags::SQLITE_OPEN_CREATE
                | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            match rusqlite::Connection::open_with_flags(path, flags) {
                Ok(sqlite) => {
                    drop(opened.send(Ok(())));
                    Session { sqlite, lanes: Lanes::default(), wakeups, data_version: 0 }
                        .serve(&incoming);
                }
                Err(error) => drop(opened.send(Err(error))),
            }
        };
        let spawned = std::thread::Builder::new().name("turno-sqlite".into()).spawn(serve);
        spawned.map_err(|error| {
            StoreError::lasting("cannot start a thread for SQLite").caused_by(error)
        })?;
        result.await.map_err(|_| thread_ended())?.map_err(|error| connection.explain(error))?;

        let flush = location.flush_each_commit;
        connection.call(move |session| session.configure(flush)).await?;
        Ok(connection)
    }

    /// Runs `work` on one snapshot of the database.
    pub(crate) async fn read<T: Send + 'static>(
        &self,
        mut work: impl FnMut(&mut Transaction<'_>) -> rusqlite::Result<T> + Send + 'static,
    ) -> StoreResult<T> {
        self.call(move |session| session.transact(TransactionBehavior::Deferred, &mut work)).await
    }

    /// Runs `work` under the write lock, and commits unless it fails or abandons the transaction.
    pub(crate) async fn write<T: Send + 'static>(
        &self,
        mut work: impl FnMut(&mut Transaction<'_>) -> rusqlite::Result<T> + Send + 'static,
    ) -> StoreResult<T> {
        self.call(move |session| session.transact(TransactionBehavior::Immediate, &mut work)).await
    }

    /// Runs `work` again and again while the file is busy, until the timeout or until the caller gives up.
    pub(crate) async fn call<T: Send + 'static>(
        &self,
        mut work: impl FnMut(&mut Session) -> rusqlite::Result<T> + Send + 'static,
    ) -> StoreResult<T> {
        let (reply, result) = oneshot::channel();
        let (sent, timeout) = (Instant::now(), self.location.busy_timeout);
        let task = move |session: &mut Session| loop {
            match work(session) {
                Err(error) if is_busy(&error) && sent.elapsed() < timeout && !reply.is_closed() => {
                    // A long wait is for someone's long transaction, and needs no haste.
                    std::thread::sleep((sent.elapsed() / 100).clamp(BUSY_PAUSE, WATCH_PERIOD));
                }
                result => return drop(reply.send(result)),
            }
        };
        self.tasks.send(Box::new(task)).map_err(|_| thread_ended())?;
        result.await.map_err(|_| thread_ended())?.map_err(|error| self.explain(error))
    }

    /// Makes the thread notice that someone now listens for wake-ups.
    pub(crate) fn nudge(&self) {
        drop(self.tasks.send(Box::new(|_| {})));
    }

    fn explain(&self, error: rusqlite::Error) -> StoreError {
        let file = self
            .location
            .path
            .as_ref()
            .map_or("in memory".into(), |path| path.display().to_string());
        let explained = match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseBusy) => StoreError::transient(format!(
                "the SQLite database {file} stayed locked for {:?}; end the transaction that holds it, or raise \
                 `busy_timeout` in the URL",
                self.location.busy_timeout
            )),
            Some(ErrorCode::CannotOpen) => StoreError::lasting(format!(
                "cannot open the SQLite database {file}; check that its folder exists and can be written to"
            )),
            _ => StoreError::lasting(format!("cannot use the SQLite database {file}")),
        };
        explained.caused_by(Flattened(error.to_string()))
    }
}

/// SQLite's message without its source, which only says the same again.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Flattened(String);

impl Session {
    fn configure(&mut self, flush_each_commit: bool) -> rusqlite::Result<()> {
        self.sqlite.busy_timeout(Duration::ZERO)?;
        // Otherwise SQLite compiles a statement anew whenever a bound state or limit might change its plan.
        self.sqlite.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        self.sqlite.set_prepared_statement_cache_capacity(64);
        // On macOS only `fullfsync` reaches the disk. Elsewhere it does nothing.
        let flush = if flush_each_commit {
            "synchronous = FULL; PRAGMA fullfsync = ON"
        } else {
            "synchronous = NORMAL"
        };
        self.sqlite.query_row("PRAGMA journal_mode = WAL", [], |_| Ok(()))?;
        self.sqlite.query_row("PRAGMA journal_size_limit = 67108864", [], |_| Ok(()))?;
        self.sqlite.execute_batch(&format!("PRAGMA {flush}; PRAGMA temp_store = MEMORY"))
    }

    fn serve(mut self, tasks: &mpsc::Receiver<Task>) {
        let mut next_look = Instant::now();
        loop {
            let task = if self.wakeups.as_ref().is_some_and(|wakeups| wakeups.receiver_count() > 0)
            {
                if next_look <= Instant::now() {
                    self.look_for_other_writers();
                    next_look = Instant::now() + WATCH_PERIOD;
                }
                tasks.recv_timeout(next_look.saturating_duration_since(Instant::now()))
            } else {
                tasks.recv().map_err(RecvTimeoutError::from)
            };
            match task {
                Ok(task) => task(&mut self),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn look_for_other_writers(&mut self) {
        let read = self
            .sqlite
            .prepare_cached("PRAGMA data_version")
            .and_then(|mut s| s.query_row([], |row| row.get(0)));
        // A failed look loses only a hint.
        if read.is_ok_and(|version| std::mem::replace(&mut self.data_version, version) != version) {
            self.announce([Wakeup::Changed]);
        }
    }

    fn announce(&self, news: impl IntoIterator<Item = Wakeup>) {
        for (wakeup, wakeups) in news.into_iter().zip(self.wakeups.iter().cycle()) {
            drop(wakeups.send(wakeup));
        }
    }

    pub(crate) fn transact<T>(
        &mut self,
        behavior: TransactionBehavior,
        work: impl FnOnce(&mut Transaction<'_>) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<T> {
        let mut transaction = Transaction::begin(&self.sqlite, &mut self.lanes, behavior)?;
        let result = work(&mut transaction)?;
        let news = transaction.finish()?;
        self.announce(news);
        Ok(result)
    }
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

fn thread_ended() -> StoreError {
    StoreError::lasting("the thread that serves SQLite has ended")
}
