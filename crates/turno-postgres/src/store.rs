use std::convert::Infallible;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio::sync::broadcast;
use tokio::task::JoinHandle;
use turno_core::store::{
    Backlog, Commit, Committed, Count, Exchange, Exchanged, Holders, Holding, Insert, Inserted,
    Lease, Listing, Prune, Record, Records, Server, Staged, Statements, Store, StoreResult,
    StoredJob, Wakeup, async_trait,
};
use turno_core::{Error, JobId, ServerId, Timestamp};

use crate::backlog::Bookmark;
use crate::location::Location;
use crate::lookout::Lookout;
use crate::news::Herald;
use crate::pool::Pool;
use crate::{backlog, change, insert, intake, read, schema, servers, warnings};

/// Jobs in a schema of a PostgreSQL database.
#[derive(Debug)]
pub struct PostgresStore {
    pool: Arc<Pool>,
    herald: Herald,
    lines: Arc<Bookmark>,
    claims: Bookmark,
    /// Started by the first worker, so that a process which only produces does not listen.
    lookout: Mutex<Option<JoinHandle<Infallible>>>,
    statements: Statements,
}

impl PostgresStore {
    /// Connects to a URL such as `postgres://user:password@host/database`, and creates or migrates Turno's schema if it
    /// needs that. It takes libpq's usual options, such as `sslmode`, and these:
    ///
    /// | Option | Default | Meaning |
    /// |---|---|---|
    /// | `schema` | `turno` | The schema, which should hold nothing else |
    /// | `connections` | `4` | The most for calls. A worker has one more for its lease, and one to listen on |
    /// | `timeout` | `10s` | How long a call may take. A large write gets a second more for each 256 KiB |
    /// | `old_transaction` | `5m` | The age at which an open transaction is named in a warning |
    ///
    /// # Errors
    ///
    /// If the URL is invalid, the server cannot be used, or the schema is from a later version of Turno.
    pub async fn open(url: &str) -> Result<Self, Error> {
        let location = Arc::new(Location::parse(url)?);
        let pool = Arc::new(Pool::new(Arc::clone(&location), location.connections));
        schema::migrate(&pool).await?;
        Ok(Self {
            herald: Herald::new(Arc::clone(&pool)),
            pool,
            lines: Arc::default(),
            claims: Bookmark::default(),
            lookout: Mutex::default(),
            statements: intake::statements(&location.schema),
        })
    }
}

impl Drop for PostgresStore {
    fn drop(&mut self) {
        self.lookout.get_mut().iter().for_each(JoinHandle::abort);
    }
}

#[async_trait]
impl Store for PostgresStore {
    fn describe(&self) -> String {
        self.pool.location.to_string()
    }

    async fn insert(&self, jobs: Arc<Vec<Insert>>) -> StoreResult<Vec<Inserted>> {
        insert::insert(&self.pool, &self.herald, &jobs).await
    }

    async fn exchange(&self, exchange: Exchange) -> StoreResult<Exchanged> {
        change::exchange(&self.pool, &self.herald, &self.lines, &exchange).await
    }

    async fn promote(&self, limit: usize) -> StoreResult<usize> {
        change::promote(&self.pool, &self.herald, &self.lines, limit).await
    }

    async fn commit(&self, commit: Commit) -> StoreResult<Committed> {
        change::commit(&self.pool, &self.herald, &commit).await
    }

    async fn prune(&self, prune: Prune) -> StoreResult<usize> {
        change::prune(&self.pool, &prune).await
    }

    async fn backlog(&self) -> StoreResult<Backlog> {
        backlog::backlog(&self.pool, &self.lines).await
    }

    fn wakeups(&self) -> broadcast::Receiver<Wakeup> {
        let (wakeups, mut task) = (self.herald.wakeups.subscribe(), self.lookout.lock());
        if task.as_ref().is_none_or(JoinHandle::is_finished)
            && let Ok(runtime) = Handle::try_current()
        {
            let lookout = Lookout {
                pool: Arc::clone(&self.pool),
                herald: self.herald.clone(),
                bookmark: Arc::clone(&self.lines),
            };
            *task = Some(runtime.spawn(lookout.keep_watch()));
        }
        wakeups
    }

    async fn now(&self) -> StoreResult<Timestamp> {
        read::now(&self.pool).await
    }

    async fn jobs(&self, ids: Vec<JobId>) -> StoreResult<Vec<StoredJob>> {
        read::jobs(&self.pool, ids).await
    }

    async fn list(&self, listing: Listing) -> StoreResult<Vec<StoredJob>> {
        read::list(&self.pool, &listing).await
    }

    async fn attachments(&self, id: JobId) -> StoreResult<Vec<(String, String)>> {
        read::attachments(&self.pool, id).await
    }

    async fn counts(&self) -> StoreResult<Vec<Count>> {
        backlog::counts(&self.pool, &self.lines).await
    }

    async fn holdings(&self, holders: Holders) -> StoreResult<Vec<Holding>> {
        backlog::holdings(&self.pool, &self.claims, &holders).await
    }

    async fn key_holder(&self, name: String) -> StoreResult<Option<JobId>> {
        read::key_holder(&self.pool, &name).await
    }

    async fn records(&self, space: &'static str, which: Records) -> StoreResult<Vec<Record>> {
        read::records(&self.pool, space, &which).await
    }

    async fn servers(&self) -> StoreResult<Vec<Server>> {
        servers::all(&self.pool).await
    }

    async fn join(&self, server: ServerId, info: String) -> StoreResult<Box<dyn Lease>> {
        servers::join(Arc::clone(&self.pool.location), server, &info).await
    }

    fn statements(&self) -> Option<&Statements> {
        Some(&self.statements)
    }

    async fn staged(&self, limit: usize) -> StoreResult<Vec<Staged>> {
        intake::staged(&self.pool, &self.lines, limit).await
    }

    async fn warnings(&self) -> StoreResult<Vec<String>> {
        warnings::warnings(&self.pool).await
    }
}
