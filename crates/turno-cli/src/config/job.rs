use serde::Deserialize;
use toml::Spanned;
use turno::{Backoff, Kind, Policy, Queue};

use super::values::{CommandLine, Count, Length, Priority, Timeout};

/// A `[jobs.KIND]` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as [jobs.resize]")]
pub(crate) struct JobSettings {
    /// Only `turno work` needs it, so a producer's file can leave it out.
    pub(crate) command: Option<Spanned<CommandLine>>,
    pub(crate) queue: Option<Queue>,
    pub(super) priority: Priority,
    attempts: Option<Count>,
    backoff: Option<Length>,
    max_backoff: Option<Length>,
    timeout: Option<Timeout>,
    pub(crate) on_dead: Option<Kind>,
}

impl JobSettings {
    pub(crate) fn policy(&self) -> Policy {
        let mut backoff =
            self.backoff.map_or_else(Backoff::default, |Length(first)| Backoff::exponential(first));
        if let Some(Length(cap)) = self.max_backoff {
            backoff = backoff.up_to(cap);
        }
        let mut policy = Policy::new().backoff(backoff);
        if let Some(Count(attempts)) = self.attempts {
            policy = policy.attempts(attempts);
        }
        if let Some(Timeout(timeout)) = self.timeout {
            policy = policy.timeout(timeout);
        }
        policy
    }
}
