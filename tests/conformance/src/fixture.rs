//! A store as rules see it: calls that cannot fail, and short ways to set a scene.

use std::fmt::{self, Debug};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::OnceCell;
use tokio::time::sleep;
use turno_core::store::{
    Backlog, Change, Claim, Commit, Committed, Exchange, Exchanged, Holders, Holding, Insert,
    Inserted, Lane, Lease, Listing, Prune, Record, Records, Store, StoredJob, Take, Token,
};
use turno_core::{JobId, JobState, ServerId, Timestamp};

use crate::Backend;
use crate::sample::{SPACE, changing, ids, job, jobs, move_to, sorted, take};

/// One connection to the store under test.
pub struct Fixture {
    pub(crate) backend: Arc<dyn Backend>,
    pub(crate) raw: Arc<dyn Store>,
    /// The server that claims for this connection. It joins when it is first needed.
    member: OnceCell<Member>,
}

/// A server that has joined.
pub(crate) struct Member {
    pub(crate) id: ServerId,
    pub(crate) lease: Box<dyn Lease>,
}

/// The two calls that apply a [`Change`]. A store is likely to have separate code for each.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Route {
    Exchange,
    Commit,
}

impl Route {
    pub(crate) const BOTH: [Self; 2] = [Self::Exchange, Self::Commit];

    /// A lane for what a rule does by this route.
    pub(crate) fn lane(self) -> Lane {
        crate::sample::lane(&format!("{self:?}"))
    }
}

/// Connections and servers.
impl Fixture {
    pub(crate) async fn new(backend: Arc<dyn Backend>) -> Self {
        Self { raw: backend.connect().await, backend, member: OnceCell::new() }
    }

    pub(crate) async fn connect(&self) -> Self {
        Self::new(self.backend.clone()).await
    }

    /// Connections whose servers have joined, so that none is late to a race.
    pub(crate) async fn rivals<const N: usize>(&self) -> [Self; N] {
        let connect = async |_| {
            let rival = self.connect().await;
            rival.server().await;
            rival
        };
        join_all((0..N).map(connect)).await.try_into().unwrap()
    }

    pub(crate) async fn join(&self, name: &str) -> Member {
        let id = ServerId::from_stored(&format!("{name}/{}", JobId::generate()));
        let lease = self.raw.join(id.clone(), format!("about {name}")).await.unwrap();
        Member { id, lease }
    }

    pub(crate) async fn server(&self) -> &ServerId {
        &self.member.get_or_init(|| self.join("worker")).await.id
    }
}

/// Writes.
impl Fixture {
    pub(crate) async fn insert<'a>(
        &self,
        jobs: impl IntoIterator<Item = &'a Insert>,
    ) -> Vec<Inserted> {
        self.raw.insert(Arc::new(jobs.into_iter().cloned().collect())).await.unwrap()
    }

    pub(crate) async fn exchange(&self, changes: Vec<Change>, claim: Option<Claim>) -> Exchanged {
        self.raw.exchange(Exchange { changes, claim }).await.unwrap()
    }

    /// A claim by this connection's server, under a new token and with no bound on its bytes.
    pub(crate) async fn claim_of(&self, takes: impl IntoIterator<Item = Take>) -> Claim {
        let (server, takes) = (self.server().await.clone(), takes.into_iter().collect());
        Claim { server, token: Token::generate(), takes, bytes: usize::MAX }
    }

    pub(crate) async fn send(&self, claim: Claim) -> Vec<StoredJob> {
        self.exchange(vec![], Some(claim)).await.claimed
    }

    pub(crate) async fn claim(&self, lane: &Lane, most: usize) -> Vec<StoredJob> {
        self.send(self.claim_of([take(lane, most)]).await).await
    }

    pub(crate) async fn claim_as(&self, server: &ServerId, lane: &Lane) -> Vec<StoredJob> {
        let (server, token) = (server.clone(), Token::generate());
        self.send(Claim { server, token, takes: vec![take(lane, 1)], bytes: usize::MAX }).await
    }

    pub(crate) async fn commit(&self, commit: Commit) -> Committed {
        self.raw.commit(commit).await.unwrap()
    }

    /// Returns whether the change was applied.
    pub(crate) async fn attempt(&self, route: Route, change: Change) -> bool {
        match route {
            Route::Exchange => self.exchange(vec![change], None).await.refused.is_empty(),
            Route::Commit => self.commit(changing([change])).await == Committed::Done,
        }
    }

    pub(crate) async fn promote(&self, limit: usize) -> usize {
        self.raw.promote(limit).await.unwrap()
    }

    pub(crate) async fn prune(
        &self,
        ended_before: &[(JobState, Timestamp)],
        limit: usize,
    ) -> usize {
        self.raw.prune(Prune { ended_before: ended_before.to_vec(), limit }).await.unwrap()
    }
}

/// Writes that set a scene, and must succeed.
impl Fixture {
    pub(crate) async fn add(&self, job: &Insert) -> StoredJob {
        assert_eq!(self.insert([job]).await, [Inserted::New]);
        self.job(job.id).await
    }

    /// Adds ready jobs in one call, and returns them in the order of their lane.
    pub(crate) async fn fill(&self, lane: &Lane, count: usize) -> Vec<StoredJob> {
        let jobs = jobs(lane, count);
        assert_eq!(self.insert(&jobs).await, vec![Inserted::New; count]);
        self.jobs(jobs.iter().map(|job| job.id)).await
    }

    /// Adds a job and moves it to any state but running.
    pub(crate) async fn place(&self, lane: &Lane, state: JobState, at: Timestamp) -> StoredJob {
        let job = self.add(&job(lane)).await;
        self.apply(Route::Commit, Change::if_unchanged(&job, move_to(state, at))).await
    }

    /// Adds a job and claims it. Its lane must have no other ready job.
    pub(crate) async fn start(&self, job: &Insert) -> StoredJob {
        self.add(job).await;
        let mut claimed = self.claim(&job.lane, 1).await;
        assert_eq!(ids(&claimed), [job.id]);
        claimed.remove(0)
    }

    /// Returns the job as the change left it.
    pub(crate) async fn apply(&self, route: Route, change: Change) -> StoredJob {
        let id = change.id;
        assert!(self.attempt(route, change).await, "{route:?} refused a change to {id}");
        self.job(id).await
    }

    pub(crate) async fn settle(&self, changes: impl IntoIterator<Item = Change>) {
        assert_eq!(self.exchange(changes.into_iter().collect(), None).await.refused, []);
    }

    pub(crate) async fn write(&self, commit: Commit) {
        assert_eq!(self.commit(commit).await, Committed::Done);
    }
}

/// Reads. Those that a store may answer in any order are sorted.
impl Fixture {
    pub(crate) async fn now(&self) -> Timestamp {
        self.raw.now().await.unwrap()
    }

    pub(crate) async fn wait_until_after(&self, time: Timestamp) {
        while self.now().await <= time {
            sleep(Duration::from_millis(2)).await;
        }
    }

    pub(crate) async fn jobs(&self, ids: impl IntoIterator<Item = JobId>) -> Vec<StoredJob> {
        let mut jobs = self.raw.jobs(ids.into_iter().collect()).await.unwrap();
        jobs.sort_by_key(|job| job.id);
        jobs
    }

    pub(crate) async fn job(&self, id: JobId) -> StoredJob {
        self.jobs([id]).await.pop().unwrap_or_else(|| panic!("job {id} is not in the store"))
    }

    pub(crate) async fn has(&self, id: JobId) -> bool {
        !self.jobs([id]).await.is_empty()
    }

    pub(crate) async fn list(&self, listing: Listing) -> Vec<StoredJob> {
        self.raw.list(listing).await.unwrap()
    }

    /// Every job, by id.
    pub(crate) async fn all_jobs(&self) -> Vec<StoredJob> {
        let mut jobs = self.list(Listing { limit: 100_000, ..Listing::default() }).await;
        jobs.sort_by_key(|job| job.id);
        jobs
    }

    pub(crate) async fn backlog(&self) -> Backlog {
        self.raw.backlog().await.unwrap()
    }

    pub(crate) async fn attachments(&self, id: JobId) -> Vec<(String, String)> {
        sorted(self.raw.attachments(id).await.unwrap())
    }

    pub(crate) async fn holdings(&self, holders: Holders) -> Vec<Holding> {
        let mut holdings = self.raw.holdings(holders).await.unwrap();
        holdings.sort_by_key(|holding| holding.id);
        holdings
    }

    pub(crate) async fn key_holder(&self, name: &str) -> Option<JobId> {
        self.raw.key_holder(name.into()).await.unwrap()
    }

    pub(crate) async fn records(&self, which: Records) -> Vec<Record> {
        self.raw.records(SPACE, which).await.unwrap()
    }

    pub(crate) async fn record(&self, name: &str) -> Option<Record> {
        self.records(Records::Named(vec![name.into()])).await.pop()
    }
}

impl Debug for Fixture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.raw.describe())
    }
}
