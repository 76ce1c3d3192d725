//! A few connections, opened when they are needed and given up at the first doubt.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Config, Row};
use turno_core::store::{StoreError, StoreResult};

use crate::connection::{Connection, within};
use crate::fault::Fault;
use crate::location::Location;

/// Parameters carry their types, so that no statement has to be prepared first.
pub(crate) type Parameter<'a> = (&'a (dyn ToSql + Sync), Type);

/// A call's deadline grows by a second for each of these many bytes that it carries.
const BYTES_PER_SECOND: usize = 256 << 10;

pub(crate) struct Pool {
    pub(crate) location: Arc<Location>,
    permits: Semaphore,
    idle: Mutex<Vec<Connection>>,
    /// The host that answered last, or the one after the last that did not.
    first_host: AtomicUsize,
    breaks: AtomicU64,
}

impl Pool {
    pub(crate) fn new(location: Arc<Location>, connections: usize) -> Self {
        Self {
            location,
            permits: Semaphore::new(connections),
            idle: Mutex::default(),
            first_host: AtomicUsize::new(0),
            breaks: AtomicU64::new(0),
        }
    }

    /// Runs one statement, in which `turno.` stands for the schema.
    ///
    /// If the future is dropped, so is the connection, and the server finishes the statement or undoes it.
    pub(crate) async fn query(
        &self,
        sql: &str,
        parameters: &[Parameter<'_>],
    ) -> StoreResult<Vec<Row>> {
        self.send(sql, parameters, 0).await
    }

    /// Runs a statement that returns one row, with more time if it has many `bytes` to write.
    pub(crate) async fn call(
        &self,
        sql: &str,
        parameters: &[Parameter<'_>],
        bytes: usize,
    ) -> StoreResult<Row> {
        let row = self.send(sql, parameters, bytes).await?.pop();
        row.ok_or_else(|| {
            StoreError::lasting("PostgreSQL returned no row; has Turno's schema been altered?")
        })
    }

    pub(crate) async fn send(
        &self,
        sql: &str,
        parameters: &[Parameter<'_>],
        bytes: usize,
    ) -> StoreResult<Vec<Row>> {
        let (sql, patience) = (self.location.schema.qualify(sql), self.location.timeout);
        let _permit = timeout(patience, self.permits.acquire()).await.map_err(|_| {
            StoreError::transient(format!(
                "every connection to {} stayed busy for {patience:?}",
                self.location
            ))
        })?;
        let mut connection = match self.take_idle() {
            Some(connection) => connection,
            None => self.connect(|_| {}).await.map_err(|fault| self.explain_unreachable(fault))?,
        };
        let patience =
            patience.saturating_add(Duration::from_secs((bytes / BYTES_PER_SECOND) as u64));
        let result = within(patience, async {
            loop {
                match connection.run(|client| client.query_typed(&sql, parameters), |_| {}).await {
                    Err(fault) if fault.is_race() => {}
                    result => return result,
                }
            }
        })
        .await;
        match &result {
            Err(fault) if fault.ends_connection() => self.note_break(),
            _ => self.idle.lock().push(connection),
        }
        result.map_err(|fault| fault.explain(&format!("a call to {} failed", self.location)))
    }

    /// Opens a connection that is not the pool's, trying each host once.
    pub(crate) async fn connect(&self, adjust: impl Fn(&mut Config)) -> Result<Connection, Fault> {
        let (hosts, first, mut last_fault) =
            (&self.location.hosts, self.first_host.load(Relaxed), Fault::Closed);
        for index in (first..first + hosts.len()).map(|index| index % hosts.len()) {
            // Moved on beforehand, so that callers who give up early still get past a host that hangs.
            self.first_host.store(index + 1, Relaxed);
            let mut host = hosts[index].clone();
            adjust(&mut host);
            match Connection::open(&host, &self.location).await {
                Ok(connection) => {
                    self.first_host.store(index, Relaxed);
                    return Ok(connection);
                }
                // A server's own refusal says more than another host's silence.
                Err(_) if last_fault.code().is_some() => {}
                Err(fault) => last_fault = fault,
            }
        }
        Err(last_fault)
    }

    pub(crate) fn explain_unreachable(&self, fault: Fault) -> StoreError {
        fault.explain(&format!("cannot connect to {}", self.location))
    }

    /// How often a connection has been lost. The server may have restarted whenever this has changed.
    pub(crate) fn breaks(&self) -> u64 {
        self.breaks.load(Relaxed)
    }

    fn take_idle(&self) -> Option<Connection> {
        let mut connection = self.idle.lock().pop()?;
        if connection.has_ended() {
            self.note_break();
            return None;
        }
        Some(connection)
    }

    /// What broke one connection has probably broken the rest, and each would take a deadline to show it.
    fn note_break(&self) {
        self.breaks.fetch_add(1, Relaxed);
        self.idle.lock().clear();
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pool").field(&self.location).finish()
    }
}
