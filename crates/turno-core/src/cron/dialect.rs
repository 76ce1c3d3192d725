use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Error;

/// Whose rules a cron expression follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[non_exhaustive]
pub enum CronDialect {
    /// crontab: 5 fields. Sunday is 0 or 7. If both day fields are restricted either may match, unless one begins with
    /// `*`.
    Unix,
    /// Hangfire and Cronos: 5 fields, or 6 with the second first. Sunday is 0 or 7. Both day fields must match.
    Hangfire,
    /// Quartz: 6 fields with the second first, or 7 with the year last. Sunday is 1. Only one day field may be
    /// restricted.
    Quartz,
}

impl CronDialect {
    pub(super) const ALL: [Self; 3] = [Self::Unix, Self::Hangfire, Self::Quartz];

    /// The dialect's name, in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unix => "unix",
            Self::Hangfire => "hangfire",
            Self::Quartz => "quartz",
        }
    }

    pub(super) fn field_counts(self) -> RangeInclusive<usize> {
        match self {
            Self::Unix => 5..=5,
            Self::Hangfire => 5..=6,
            Self::Quartz => 6..=7,
        }
    }

    pub(super) fn layout(self) -> &'static str {
        match self {
            Self::Unix => "minute hour day month weekday",
            Self::Hangfire => "[second] minute hour day month weekday",
            Self::Quartz => "second minute hour day month weekday [year]",
        }
    }
}

impl FromStr for CronDialect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let is_named = |dialect: &Self| dialect.as_str().eq_ignore_ascii_case(name.trim());
        Self::ALL.into_iter().find(is_named).ok_or_else(|| {
            Error::invalid("cron dialect", format!("{name:?} is not unix, hangfire or quartz"))
        })
    }
}

impl TryFrom<String> for CronDialect {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        name.parse()
    }
}

impl fmt::Display for CronDialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
