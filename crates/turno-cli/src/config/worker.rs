use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use turno::config::Settings;
use turno::{Queue, Retention};

use super::values::{Address, Count, Length, Lifetime};

/// The `[worker]` table.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a [worker] table")]
pub(crate) struct WorkerSettings {
    concurrency: Option<Count>,
    pub(crate) queues: Option<Queues>,
    lease: Option<Length>,
    shutdown_timeout: Option<Length>,
    time_limit: Option<Length>,
    heartbeat_file: Option<PathBuf>,
    health_tcp: Option<Address>,
    health_http: Option<Address>,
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

    pub(crate) fn lease(&self) -> Option<Duration> {
        self.lease.map(|Length(lease)| lease)
    }

    /// What the table sets of the host's own settings. They are read here so that they take days, and explain
    /// mistakes, as the rest of the file does.
    pub(super) fn host(&self, folder: &Path) -> Settings {
        let mut settings = Settings::default();
        settings.shutdown_timeout = self.shutdown_timeout.map(|Length(timeout)| timeout);
        settings.time_limit = self.time_limit.map(|Length(limit)| limit);
        settings.heartbeat_file = self.heartbeat_file.as_ref().map(|file| folder.join(file));
        settings.health_tcp = self.health_tcp.map(|Address(address)| address);
        settings.health_http = self.health_http.map(|Address(address)| address);
        settings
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
