use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// What becomes of ticks that come while no server is up to fire them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Missed {
    /// They become one job, for the latest of them.
    #[default]
    Once,
    /// They get no job.
    Skip,
    /// The latest ones, up to this many, get a job each, oldest first. From 1 to 1,000.
    CatchUp(u32),
}

/// What becomes of a tick that comes while the schedule's previous job is unfinished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Overlap {
    /// It waits until that job has ended, in any way. Further ticks merge into it; with [`Missed::CatchUp`], only those
    /// beyond the cap.
    #[default]
    Queue,
    /// It gets no job.
    Skip,
    /// It gets its job at once.
    Allow,
}

impl Missed {
    pub(super) const MAX_CAP: u32 = 1_000;

    /// How many missed ticks get a job.
    pub(super) fn cap(self) -> usize {
        match self {
            Self::Skip => 0,
            Self::Once => 1,
            Self::CatchUp(cap) => cap as usize,
        }
    }
}

/// Reads `once`, `skip` or `catch-up 10`.
impl FromStr for Missed {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.to_ascii_lowercase();
        let is_separator = |letter: char| letter.is_whitespace() || "-_:=".contains(letter);
        let words: Vec<_> = lower.split(is_separator).filter(|w| !w.is_empty()).collect();
        match words[..] {
            ["once"] => Some(Self::Once),
            ["skip"] => Some(Self::Skip),
            ["catch", "up", cap] => cap.parse().ok().map(Self::CatchUp),
            _ => None,
        }
        .ok_or_else(|| {
            let reason = format!("{text:?} is not \"once\", \"skip\" or such as \"catch-up 10\"");
            Error::invalid("policy for missed ticks", reason)
        })
    }
}

impl fmt::Display for Missed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Once => f.write_str("once"),
            Self::Skip => f.write_str("skip"),
            Self::CatchUp(cap) => write!(f, "catch-up {cap}"),
        }
    }
}

impl Overlap {
    /// The policy's name, in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Queue => "queue",
            Self::Skip => "skip",
            Self::Allow => "allow",
        }
    }
}

impl FromStr for Overlap {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let is_named = |overlap: &Self| overlap.as_str().eq_ignore_ascii_case(text.trim());
        [Self::Queue, Self::Skip, Self::Allow].into_iter().find(is_named).ok_or_else(|| {
            Error::invalid("policy for overlap", format!("{text:?} is not queue, skip or allow"))
        })
    }
}

impl fmt::Display for Overlap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
