use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::broadcast;
use turno_core::store::{
    Backlog, Commit, Committed, Count, Exchange, Exchanged, Holders, Holding, Insert, Inserted,
    Lease, Listing, Prune, Record, Records, Server, Staged, Statements, Store, StoreError,
    StoreResult, StoredJob, Wakeup, async_trait,
};
use turno_core::{Error, JobId, ServerId, Timestamp};

use crate::connection::Connection;
use crate::location::Location;
use crate::servers::Servers;
use crate::transaction::clock;
use crate::{backlog, change, claim, insert, intake, keys, prune, read, records, schema};

/// Jobs in a SQLite database.
#[derive(Debug)]
pub struct SqliteStore {
    path: Option<PathBuf>,
    writer: Connection,
    reader: Connection,
    servers: Servers,
    wakeups: broadcast::Sender<Wakeup>,
    statements: Statements,
}

impl SqliteStore {
    /// Opens the database at a URL such as `sqlite://jobs.db` or `sqlite::memory:`, and creates the file and Turno's
    /// tables if they are missing. The file is put in WAL mode.
    ///
    /// | Option | Default | Meaning |
    /// |---|---|---|
    /// | `synchronous` | `full` | `normal` flushes less often, so that a power cut can lose the last commits |
    /// | `busy_timeout` | `30s` | How long a write waits for another connection's transaction |
    ///
    /// # Errors
    ///
    /// If the URL is invalid, the file cannot be used, or its schema is from a later version of Turno.
    pub async fn open(url: &str) -> Result<Self, Error> {
        let mut location = Location::parse(url)?;
        let unresolved = |error| {
            StoreError::lasting("cannot resolve the SQLite database's path").caused_by(error)
        };
        location.path = location.path.map(std::path::absolute).transpose().map_err(unresolved)?;

        let wakeups = broadcast::Sender::new(256);
        let writer = Connection::open(&location, Some(wakeups.clone())).await?;
        schema::migrate(&writer).await?;
        let reader = if location.path.is_some() {
            Connection::open(&location, None).await?
        } else {
            writer.clone()
        };

        // Unlike that of `std`, this leaves a Windows path as people write it.
        let path = location.path.map(dunce::canonicalize).transpose().map_err(unresolved)?;
        let servers = Servers::new(writer.clone(), reader.clone(), path.as_deref());
        Ok(Self { path, writer, reader, servers, wakeups, statements: intake::statements() })
    }
}

#[async_trait]
impl Store for SqliteStore {
    fn describe(&self) -> String {
        self.path
            .as_ref()
            .map_or("sqlite::memory:".into(), |path| format!("sqlite://{}", path.display()))
    }

    async fn insert(&self, jobs: Arc<Vec<Insert>>) -> StoreResult<Vec<Inserted>> {
        self.writer.write(move |transaction| insert::insert(transaction, &jobs)).await
    }

    async fn exchange(&self, exchange: Exchange) -> StoreResult<Exchanged> {
        let exchanged = self.writer.write(move |transaction| {
            let refused = change::apply_each(transaction, &exchange.changes)?;
            let claimed = exchange
                .claim
                .as_ref()
                .map(|claim| claim::claim(transaction, claim))
                .transpose()?;
            Ok(Exchanged {
                refused,
                claimed: claimed.unwrap_or_default(),
                backlog: backlog::backlog(transaction)?,
            })
        });
        let mut exchanged = exchanged.await?;
        exchanged.backlog.now = clock();
        Ok(exchanged)
    }

    async fn promote(&self, limit: usize) -> StoreResult<usize> {
        self.writer.write(move |transaction| claim::promote(transaction, limit)).await
    }

    async fn commit(&self, commit: Commit) -> StoreResult<Committed> {
        self.writer.write(move |transaction| change::commit(transaction, &commit)).await
    }

    async fn prune(&self, prune: Prune) -> StoreResult<usize> {
        self.writer.write(move |transaction| prune::prune(transaction, &prune)).await
    }

    async fn backlog(&self) -> StoreResult<Backlog> {
        self.reader.read(backlog::backlog).await
    }

    fn wakeups(&self) -> broadcast::Receiver<Wakeup> {
        let wakeups = self.wakeups.subscribe();
        self.writer.nudge();
        wakeups
    }

    async fn now(&self) -> StoreResult<Timestamp> {
        Ok(clock())
    }

    async fn jobs(&self, ids: Vec<JobId>) -> StoreResult<Vec<StoredJob>> {
        self.reader.read(move |transaction| read::jobs(transaction, &ids)).await
    }

    async fn list(&self, listing: Listing) -> StoreResult<Vec<StoredJob>> {
        self.reader.read(move |transaction| read::list(transaction, &listing)).await
    }

    async fn attachments(&self, id: JobId) -> StoreResult<Vec<(String, String)>> {
        self.reader.read(move |transaction| read::attachments(transaction, id)).await
    }

    async fn counts(&self) -> StoreResult<Vec<Count>> {
        self.reader.read(backlog::counts).await
    }

    async fn holdings(&self, holders: Holders) -> StoreResult<Vec<Holding>> {
        self.reader.read(move |transaction| read::holdings(transaction, &holders)).await
    }

    async fn key_holder(&self, name: String) -> StoreResult<Option<JobId>> {
        self.reader.read(move |transaction| keys::holder(transaction, &name)).await
    }

    async fn records(&self, space: &'static str, which: Records) -> StoreResult<Vec<Record>> {
        self.reader.read(move |transaction| records::read(transaction, space, &which)).await
    }

    async fn servers(&self) -> StoreResult<Vec<Server>> {
        self.servers.all().await
    }

    async fn join(&self, server: ServerId, info: String) -> StoreResult<Box<dyn Lease>> {
        self.servers.join(server, info).await
    }

    fn statements(&self) -> Option<&Statements> {
        Some(&self.statements)
    }

    async fn staged(&self, limit: usize) -> StoreResult<Vec<Staged>> {
        self.reader.read(move |transaction| intake::staged(transaction, limit)).await
    }
}
