use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use serde::Deserialize;
use turno::{Queue, Retention};

use super::values::{Count, Length, Lifetime};

/// The `[worker]` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [worker] table")]
pub(crate) struct WorkerSettings {
    concurrency: Option<Count>,
    pub(crate) queues: Option<Queues>,
    shutdown_timeout: Option<Length>,
    retention: RetentionSettings,
}

/// The queues that a worker serves.
#[derive(Clone, Deserialize)]
#[serde(
    untagged,
    expecting = r#"expected names in strict order, such as ["urgent", "default"], or with weights from 1, such as { mail = 3, default = 1 }"#
)]
pub(crate) enum Queues {
    Strict(Vec<Queue>),
    Weighted(BTreeMap<Queue, NonZeroU32>),
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, expecting = r#"a table such as { succeeded = "7d" }"#)]
struct RetentionSettings {
    succeeded: Option<Lifetime>,
    cancelled: Option<Lifetime>,
    dead: Option<Lifetime>,
}

impl WorkerSettings {
    pub(crate) fn concurrency(&self) -> Option<usize> {
        self.concurrency.map(|Count(concurrency)| concurrency as usize)
    }

    pub(crate) fn shutdown_timeout(&self) -> Option<Duration> {
        self.shutdown_timeout.map(|Length(timeout)| timeout)
    }

    pub(crate) fn retention(&self) -> Retention {
        let mut retention = Retention::default();
        if let Some(Lifetime(time)) = self.retention.succeeded {
            retention = retention.succeeded(time);
        }
        if let Some(Lifetime(time)) = self.retention.cancelled {
            retention = retention.cancelled(time);
        }
        if let Some(Lifetime(time)) = self.retention.dead {
            retention = retention.dead(time);
        }
        retention
    }
}
