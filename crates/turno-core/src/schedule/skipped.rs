use std::fmt;

use serde::{Deserialize, Serialize};

use super::calendar::Dropped;
use crate::Timestamp;

const RUNS_KEPT: usize = 10;

/// Ticks in a row that got no job of their own, for one reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Skipped {
    /// Why.
    pub reason: SkipReason,
    /// The first of them.
    pub first: Timestamp,
    /// The last of them.
    pub last: Timestamp,
    /// How many there were.
    pub ticks: u64,
    /// False if there were more than `ticks`. Those of one outage or pause are counted only up to 1,000.
    pub is_exact: bool,
}

/// Why a tick got no job of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SkipReason {
    /// No server was up.
    Missed,
    /// The previous job was unfinished, and the policy is [`Overlap::Skip`](crate::Overlap::Skip).
    Overlap,
    /// It was waiting for the previous job, and a later tick took its place.
    Merged,
    /// The schedule was paused.
    Paused,
}

impl fmt::Display for SkipReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Missed => "no server was up",
            Self::Overlap => "the previous job was unfinished",
            Self::Merged => "merged into a later tick",
            Self::Paused => "the schedule was paused",
        })
    }
}

/// The latest runs of skipped ticks, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct SkipLog {
    pub(super) runs: Vec<Skipped>,
    /// Whether no job has started since the last run, which may therefore grow.
    is_open: bool,
}

impl SkipLog {
    pub(super) fn add(&mut self, dropped: Option<Dropped>, reason: SkipReason) {
        let Some(Dropped { first, last, ticks, is_exact }) = dropped else { return };
        match self.runs.last_mut() {
            Some(run) if self.is_open && run.reason == reason => {
                run.last = last;
                run.ticks = run.ticks.saturating_add(ticks);
                run.is_exact &= is_exact;
            }
            _ => self.runs.push(Skipped { reason, first, last, ticks, is_exact }),
        }
        self.runs.drain(..self.runs.len().saturating_sub(RUNS_KEPT));
        self.is_open = true;
    }

    pub(super) fn note_start(&mut self) {
        self.is_open = false;
    }
}
