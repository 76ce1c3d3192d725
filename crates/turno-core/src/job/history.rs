use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{ServerId, Timestamp};

/// One run of a job's handler.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Attempt {
    /// Its number, from 1. A run that spent no attempt shares its number with the next.
    pub attempt: u32,
    /// The server that ran it.
    pub server: ServerId,
    /// When it started, by the store's clock.
    pub started_at: Timestamp,
    /// When it ended, or was found to be lost.
    pub ended_at: Option<Timestamp>,
    /// How it ended.
    pub outcome: Outcome,
    /// The error with all its causes, up to 16 KiB.
    pub error: Option<String>,
    /// What the handler logged, up to 256 KiB. Kept for the last three runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
}

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It has not ended yet.
    Running,
    /// The handler succeeded.
    Succeeded,
    /// The handler returned an error.
    Failed,
    /// The handler panicked.
    Panicked,
    /// The job's timeout passed.
    TimedOut,
    /// The handler asked to run again later.
    Snoozed,
    /// Someone cancelled the job.
    Cancelled,
    /// The server had to stop the handler, at shutdown or on losing the store.
    Interrupted,
    /// The server died without reporting.
    Lost,
}

impl Outcome {
    /// The outcome's name, as in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Panicked => "panicked",
            Self::TimedOut => "timed_out",
            Self::Snoozed => "snoozed",
            Self::Cancelled => "cancelled",
            Self::Interrupted => "interrupted",
            Self::Lost => "lost",
        }
    }

    /// Whether a run that ends this way counts towards the job's attempts.
    pub fn spends_attempt(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Panicked | Self::TimedOut)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// How far a handler has come, as it last reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Progress {
    /// Units of work that are finished.
    pub done: u64,
    /// Units of work in all.
    pub total: u64,
}

/// What is attached to a job, by name. Runs are numbered from 0.
///
/// A successful run has no entry: the job's status says all there is to say, so the usual job has no attachments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Entry {
    Run(u32),
    Log(u32),
    Progress,
}

impl Entry {
    const RUNS_KEPT: u32 = 1_000;
    const LOGS_KEPT: u32 = 3;

    /// The entries that run number `run` pushes out.
    pub(crate) fn outdated_by(run: u32) -> impl Iterator<Item = Self> {
        let old_run = run.checked_sub(Self::RUNS_KEPT).map(Self::Run);
        old_run.into_iter().chain(run.checked_sub(Self::LOGS_KEPT).map(Self::Log))
    }

    pub(crate) fn name(self) -> String {
        match self {
            Self::Run(run) => format!("run/{run}"),
            Self::Log(run) => format!("log/{run}"),
            Self::Progress => "progress".to_owned(),
        }
    }

    pub(crate) fn from_name(name: &str) -> Option<Self> {
        match name.split_once('/') {
            Some(("run", run)) => run.parse().ok().map(Self::Run),
            Some(("log", run)) => run.parse().ok().map(Self::Log),
            _ => (name == "progress").then_some(Self::Progress),
        }
    }
}
