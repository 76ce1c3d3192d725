//! The contract between the core and a store. Only stores need this module.
//!
//! Stores keep; the core decides. What follows, with the conformance suite, is everything that a store must do.
//!
//! - **Durability.** A write that has returned is as durable as the store is.
//! - **Time** is the store's own clock, kept to the microsecond. Finer times are cut, not rounded, and a sum that would
//!   pass [`Timestamp::MAX`] stops there.
//! - **Resending.** The reply to any write may be lost, and the core may then send it again.
//! - **Text is opaque.** Payloads, outputs, options, attachments and records come back byte for byte. None contains
//!   NUL.
//! - **Names** are compared by their bytes.
//! - **Races** between connections are the store's to resolve: no call fails because of one, or of a deadlock.
//! - **Cancel safety.** If a call's future is dropped, its write happens wholly or not at all.

mod error;
mod exchange;
mod intake;
mod job;
mod query;
mod record;
mod server;
mod write;

use std::fmt::Debug;
use std::sync::Arc;

pub use async_trait::async_trait;
use tokio::sync::broadcast;

pub use self::error::StoreError;
pub use self::exchange::{Backlog, Claim, Exchange, Exchanged, ReadyLane, Take, Wakeup};
pub use self::intake::{Admission, Dialect, Staged, Statements};
pub use self::job::{Holder, LastRun, Status, StoredJob, Token, Version};
pub use self::query::{Count, Cursor, Holders, Holding, Listing, Prune};
pub use self::record::{Record, RecordWrite, Records};
pub use self::server::{Lease, Pulse, Server};
pub use self::write::{
    Attachment, Change, Commit, Committed, Due, Effect, Insert, Inserted, KeyChange, Keys,
};
pub use crate::lane::Lane;
use crate::{JobId, ServerId, Timestamp};

/// The result of a call to a store.
pub type StoreResult<T> = Result<T, StoreError>;

/// A place that keeps jobs.
///
/// `insert`, `exchange` and `promote` are the hot path. Everything else that writes goes through `commit`: the core
/// reads, decides, commits on condition that nothing has changed, and starts again if something has.
#[async_trait]
pub trait Store: Debug + Send + Sync + 'static {
    /// Says which store this is, for logs. Never includes a password.
    fn describe(&self) -> String;

    /// Stores all the jobs or none, and says for each, in order, whether it was new.
    async fn insert(&self, jobs: Arc<Vec<Insert>>) -> StoreResult<Vec<Inserted>>;

    /// Applies changes to running jobs, then claims ready ones, in one round trip.
    async fn exchange(&self, exchange: Exchange) -> StoreResult<Exchanged>;

    /// Makes up to `limit` scheduled jobs that are due ready, earliest first, keeping their time. Returns how many.
    async fn promote(&self, limit: usize) -> StoreResult<usize>;

    /// Applies everything in `commit`, or nothing.
    async fn commit(&self, commit: Commit) -> StoreResult<Committed>;

    /// Removes up to `prune.limit` ended jobs with their attachments, and up to as many expired keys. Returns how many
    /// things it removed, which is less than the limit only if nothing more is free to go.
    async fn prune(&self, prune: Prune) -> StoreResult<usize>;

    /// What there is to do. The cost must not grow with the number of jobs.
    async fn backlog(&self) -> StoreResult<Backlog>;

    /// Hints that the backlog has changed. They may be late, merged or lost, because workers also poll.
    fn wakeups(&self) -> broadcast::Receiver<Wakeup>;

    /// The store's clock.
    async fn now(&self) -> StoreResult<Timestamp>;

    /// Those of these jobs that exist, in any order.
    async fn jobs(&self, ids: Vec<JobId>) -> StoreResult<Vec<StoredJob>>;

    /// The jobs that match, by [`Cursor`], greatest first.
    async fn list(&self, listing: Listing) -> StoreResult<Vec<StoredJob>>;

    /// A job's attachments, as names and values, in any order.
    async fn attachments(&self, id: JobId) -> StoreResult<Vec<(String, String)>>;

    /// One entry for each lane and state that has jobs. The cost must not grow with the number of jobs.
    async fn counts(&self) -> StoreResult<Vec<Count>>;

    /// The running jobs that these servers hold.
    async fn holdings(&self, holders: Holders) -> StoreResult<Vec<Holding>>;

    /// The job that holds the key of this name, unless the key has expired.
    async fn key_holder(&self, name: String) -> StoreResult<Option<JobId>>;

    /// Records of one space.
    async fn records(&self, space: &'static str, which: Records) -> StoreResult<Vec<Record>>;

    /// Every server that has joined and has neither left nor been revoked.
    async fn servers(&self) -> StoreResult<Vec<Server>>;

    /// Adds a server, whose `info` is opaque.
    ///
    /// It is called on a thread and a runtime that serve only the lease, and the lease is used only there. The lease
    /// must not depend on any other runtime and, if it can lapse, not on a connection that other calls use.
    async fn join(&self, server: ServerId, info: String) -> StoreResult<Box<dyn Lease>>;

    /// The statements that callers run in their own transactions, if this store is a SQL database.
    fn statements(&self) -> Option<&Statements>;

    /// Up to `limit` committed rows of the intake table, oldest first.
    async fn staged(&self, limit: usize) -> StoreResult<Vec<Staged>>;

    /// What an operator should mend although the store still works, such as an old transaction that holds back
    /// cleaning. Each is a sentence that names the cause and the remedy.
    async fn warnings(&self) -> StoreResult<Vec<String>> {
        Ok(vec![])
    }
}
