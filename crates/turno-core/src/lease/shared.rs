use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::{Keeper, Standing, Tenant};
use crate::server::host_name;
use crate::store::Store;
use crate::{ServerId, ServerInfo};

/// The leases that a client's singletons share, so that any number of them cost one thread and one connection.
#[derive(Debug, Default)]
pub(crate) struct SharedLeases(Mutex<HashMap<Duration, Weak<SharedLease>>>);

#[derive(Debug)]
pub(crate) struct SharedLease {
    keeper: Keeper,
    /// `None` while there is no lease. Every change is announced, even one that is soon undone.
    pub(crate) tenure: watch::Receiver<Option<ServerId>>,
}

impl SharedLeases {
    pub(crate) fn take(
        &self,
        store: &Arc<dyn Store>,
        length: Duration,
    ) -> std::io::Result<Arc<SharedLease>> {
        let mut leases = self.0.lock();
        if let Some(lease) = leases.get(&length).and_then(Weak::upgrade) {
            return Ok(lease);
        }
        let (announce, tenure) = watch::channel(None);
        let info = ServerInfo { lease: length, ..ServerInfo::default() };
        let keeper = Keeper::start(Arc::clone(store), host_name(), info, Arc::new(announce))?;
        let lease = Arc::new(SharedLease { keeper, tenure });
        leases.insert(length, Arc::downgrade(&lease));
        Ok(lease)
    }
}

impl SharedLease {
    /// The last to give it back waits until the store has been told.
    pub(crate) async fn give_back(self: Arc<Self>) {
        if let Some(lease) = Arc::into_inner(self) {
            lease.keeper.leave().await;
        }
    }
}

impl Tenant for watch::Sender<Option<ServerId>> {
    fn hold(&self, standing: Standing<'_>) {
        self.send_if_modified(|server| {
            server.replace(standing.id.clone()).as_ref() != Some(standing.id)
        });
    }

    fn lapse(&self) {
        self.send_replace(None);
    }
}
