//! What the fault tests and the server that they start say to each other.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use turno::{Job, Schedule, Timestamp};

/// How a server is to behave. It is given as JSON, in the only argument.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    /// The store.
    pub url: String,
    /// Its name in histories.
    pub name: String,
    /// Its lease.
    pub lease: Duration,
    /// How long its stop may take.
    pub grace: Duration,
    /// How many jobs it runs at once.
    pub concurrency: usize,
    /// What it does with a [`Nap`].
    pub naps: Naps,
    /// Whether it offers to run a singleton.
    pub singleton: bool,
    /// What it declares under the name [`SCHEDULE`].
    pub schedule: Option<Schedule>,
}

/// What a server does with a [`Nap`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Naps {
    /// It waits, as an async handler should.
    Await,
    /// It blocks one of its two async threads.
    Block,
    /// It succeeds at once.
    Skip,
    /// It has no handler for them.
    Unknown,
}

/// A job that takes a while and returns its label.
#[derive(Clone, Debug, Serialize, Deserialize, Job)]
#[job(kind = "nap", attempts = 1, output = String)]
pub struct Nap {
    /// Tells it from others.
    pub label: String,
    /// How long it takes.
    pub length: Duration,
}

/// What a server prints, as one line of JSON each.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Event {
    /// The nap with this label, or the singleton, has begun.
    Began(String),
    /// It has run to its end.
    Finished(String),
    /// It was dropped before its end.
    Dropped(String),
    /// What the server's own clock read at its start.
    Clock(Timestamp),
    /// The host's readiness has changed to this.
    Ready(bool),
}

/// The label of the singleton's events.
pub const SINGLETON: &str = "singleton";

/// The name of the declared schedule, and the label of its naps.
pub const SCHEDULE: &str = "declared";
