use std::fmt;

use crate::ledger::{Entry, Ledger};
use crate::{Lifetime, Phase};

/// The health of one host. Cheap to clone.
///
/// Get it from [`Host::health`](crate::Host::health), or in a handler as `State<Health>`.
#[derive(Clone, Debug)]
pub struct Health {
    lifetime: Lifetime,
    notes: Ledger<Note>,
}

/// A host's health at one moment. It prints as the phase, then one line for each note.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// Where the host is in its life.
    pub phase: Phase,
    /// What is wrong, oldest first.
    pub notes: Vec<Note>,
}

/// One thing that is wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// The service or check that reports it.
    pub source: String,
    /// What it means for the host.
    pub severity: Severity,
    /// What is wrong, for a person to read.
    pub reason: String,
}

/// What a [`Note`] means for the host.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Worth a look. No probe fails.
    Warning,
    /// The host cannot do its work now, and a restart would not help.
    NotReady,
    /// A restart would help.
    NotLive,
}

/// Keeps a [`Note`] in the host's health until it is dropped.
#[derive(Debug)]
#[must_use = "the note is withdrawn when this value is dropped"]
pub struct Condition {
    _entry: Entry<Note>,
}

impl Health {
    pub(crate) fn new(lifetime: Lifetime) -> Self {
        Self { lifetime, notes: Ledger::default() }
    }

    /// The health now. It runs no check, so it is quick and cannot hang.
    pub fn report(&self) -> Report {
        Report { phase: self.lifetime.phase(), notes: self.notes.items() }
    }

    /// Waits for a report of which `wanted` is true. Cancel safe.
    pub async fn wait_for(&self, wanted: impl Fn(&Report) -> bool) -> Report {
        loop {
            let report = self.report();
            if wanted(&report) {
                return report;
            }
            tokio::select! {
                () = self.lifetime.until(|| self.lifetime.phase() != report.phase) => {}
                () = self.notes.until(|notes| notes.values().ne(&report.notes)) => {}
            }
        }
    }

    pub(crate) fn note(&self, source: &str, severity: Severity, reason: String) -> Condition {
        Condition { _entry: self.notes.enter(Note { source: source.to_owned(), severity, reason }) }
    }
}

impl Report {
    /// False when a restart would help, or the host has ended.
    pub fn is_live(&self) -> bool {
        self.phase != Phase::Stopped && self.worst() < Some(Severity::NotLive)
    }

    /// Whether the host is taking work and able to do it.
    pub fn is_ready(&self) -> bool {
        self.phase == Phase::Running && self.worst() < Some(Severity::NotReady)
    }

    fn worst(&self) -> Option<Severity> {
        self.notes.iter().map(|note| note.severity).max()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.phase)?;
        self.notes.iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}

/// Always one line: a reason can quote anything, and it ends up in terminals and in line-based protocols.
impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let severity = match self.severity {
            Severity::Warning => "warning",
            Severity::NotReady => "not ready",
            Severity::NotLive => "not live",
        };
        let line = format!("{severity}: {}: {}", self.source, self.reason);
        f.write_str(&line.replace(char::is_control, " "))
    }
}
