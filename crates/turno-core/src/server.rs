//! What servers tell each other about themselves.

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use smol_str::{SmolStr, format_smolstr};

use crate::store::{Lane, Pulse, Server, Token};
use crate::{Error, Kind, Queue, Retention, Timestamp};

pub(crate) const DEFAULT_LEASE: Duration = Duration::from_secs(12);

pub(crate) fn check_lease(lease: Duration) -> Result<(), Error> {
    if !(Duration::from_millis(100)..=Duration::from_hours(1)).contains(&lease) {
        return Err(Error::invalid("lease", format!("{lease:?} is not between 100 ms and 1 hour")));
    }
    Ok(())
}

/// One life of one server, such as `web-1:4242:9f3c1a7e`: its name, its process id, and a part that is new at each
/// start.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ServerId(SmolStr);

impl ServerId {
    /// A new identity for a server of this name.
    pub fn generate(name: &str) -> Self {
        Self(format_smolstr!("{name}:{}:{:08x}", std::process::id(), Token::generate().0 as u32))
    }

    /// An identity that a store has read back.
    pub fn from_stored(id: &str) -> Self {
        Self(id.into())
    }

    /// The identity as text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for ServerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for ServerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A server, as it describes itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct ServerInfo {
    /// Its identity.
    pub id: ServerId,
    /// The kinds that it has handlers for.
    pub kinds: BTreeSet<Kind>,
    /// The queues that it serves. If there are none, it serves all.
    pub queues: Vec<Queue>,
    /// The schedules that it declares.
    pub schedules: BTreeSet<String>,
    /// How many jobs it runs at once.
    pub concurrency: usize,
    /// How long it may go without a sign of life.
    pub lease: Duration,
    /// For how long it wants ended jobs kept, if it is a worker.
    pub retention: Option<Retention>,
}

impl Default for ServerInfo {
    fn default() -> Self {
        let id = ServerId::from_stored("");
        Self {
            id,
            kinds: BTreeSet::new(),
            queues: vec![],
            schedules: BTreeSet::new(),
            concurrency: 0,
            lease: DEFAULT_LEASE,
            retention: None,
        }
    }
}

impl ServerInfo {
    /// A description that cannot be read counts as the default, so that its server can still be judged and revoked.
    pub(crate) fn of(server: &Server) -> Self {
        Self { id: server.id.clone(), ..serde_json::from_str(&server.info).unwrap_or_default() }
    }

    pub(crate) fn serves(&self, lane: &Lane) -> bool {
        self.kinds.contains(&lane.kind) && self.serves_queue(&lane.queue)
    }

    pub(crate) fn serves_queue(&self, queue: &Queue) -> bool {
        self.queues.is_empty() || self.queues.contains(queue)
    }
}

/// Those that seem alive at `now`, by id. Only a lease keeper may act on the opposite: see `lease::Watch`.
pub(crate) fn live_servers(servers: &[Server], now: Timestamp) -> Vec<ServerInfo> {
    let if_live = |server: &Server| {
        let info = ServerInfo::of(server);
        match server.pulse {
            Pulse::Alive => Some(info),
            Pulse::Renewed(at) => {
                at.checked_add(info.lease).ok().is_none_or(|lapses| now < lapses).then_some(info)
            }
            Pulse::Dead => None,
        }
    };
    let mut live: Vec<_> = servers.iter().filter_map(if_live).collect();
    live.sort_by(|a, b| a.id.cmp(&b.id));
    live
}

pub(crate) fn host_name() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}
