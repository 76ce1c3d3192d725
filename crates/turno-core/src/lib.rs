//! Turno's job model, store contract, client and worker. Applications depend on the `turno` crate, which re-exports
//! all of this.
//!
//! A [`Client`] turns a [`Job`] into a row in a [`Store`](store::Store). A [`Worker`] claims it, runs its handler, and
//! settles the [`Outcome`]. Stores only keep things: every rule lives in this crate.

mod client;
mod cron;
mod error;
mod finite;
mod id;
mod intake;
mod job;
mod json;
mod lane;
mod lease;
mod name;
mod outcome;
mod retention;
mod schedule;
mod server;
mod singleton;
pub mod store;
mod text;
mod transaction;
mod worker;

pub use client::{
    Cancellation, Client, Counts, Enqueue, Enqueued, JobDetails, JobFilter, JobInfo, JobPage,
    QueueStats, SchedulePage, Stats, Unserved,
};
pub use cron::{Cron, CronDialect, Zone};
pub use error::{DriverError, Error};
pub use id::JobId;
pub use jiff::Timestamp;
pub use job::{Attempt, Backoff, Job, JobState, Key, KeyRule, NewJob, Outcome, Policy, Progress};
pub use json::Json;
pub use name::{Kind, Queue};
pub use retention::Retention;
pub use schedule::{
    Missed, Overlap, Schedule, ScheduleInfo, SkipReason, Skipped, Tick, TickOutcome, Timing,
};
pub use server::{ServerId, ServerInfo};
pub use singleton::Singleton;
pub use store::{Cursor, Dialect};
pub use transaction::{BlockingTransaction, Transaction};
pub use worker::{Completion, CurrentJob, DeadJob, Next, Worker};
