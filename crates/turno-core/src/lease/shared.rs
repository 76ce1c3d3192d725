use std::collections::HashSet;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;

use super::{Keeper, Tenant};
use crate::server::host_name;
use crate::store::Store;
use crate::{ServerId, ServerInfo};

/// The leases that a client's singletons share, so that any number of them cost one thread and one connection.
#[derive(Debug, Default)]
pub(crate) struct SharedLeases(Mutex<Vec<Weak<SharedLease>>>);

#[derive(Debug)]
struct SharedLease {
    keeper: Keeper,
    length: Duration,
    server: watch::Receiver<Option<ServerId>>,
    /// Two services of one name are rivals, even in one process, so they cannot be the same server.
    services: Mutex<HashSet<String>>,
}

/// One service's part in a lease.
#[derive(Debug)]
pub(crate) struct Share {
    lease: Arc<SharedLease>,
    service: String,
}

impl SharedLeases {
    pub(crate) fn share(
        &self,
        store: &Arc<dyn Store>,
        length: Duration,
        service: &str,
    ) -> std::io::Result<Share> {
        let (mut leases, service) = (self.0.lock(), service.to_owned());
        leases.retain(|lease| lease.strong_count() > 0);
        let admits = |lease: &Arc<SharedLease>| {
            lease.length == length && lease.services.lock().insert(service.clone())
        };
        if let Some(lease) = leases.iter().filter_map(Weak::upgrade).find(admits) {
            return Ok(Share { lease, service });
        }
        let (announce, server) = watch::channel(None);
        let info = ServerInfo { lease: length, ..ServerInfo::default() };
        let keeper = Keeper::start(Arc::clone(store), host_name(), info, Arc::new(announce))?;
        let lease = Arc::new(SharedLease {
            keeper,
            length,
            server,
            services: Mutex::new([service.clone()].into()),
        });
        leases.push(Arc::downgrade(&lease));
        Ok(Share { lease, service })
    }
}

impl Share {
    /// `None` while there is no lease. Every change is announced, even one that is soon undone.
    pub(crate) fn server(&self) -> watch::Receiver<Option<ServerId>> {
        self.lease.server.clone()
    }

    /// The last to give its share back waits until the store has been told.
    pub(crate) async fn give_back(self) {
        self.lease.services.lock().remove(&self.service);
        if let Some(lease) = Arc::into_inner(self.lease) {
            lease.keeper.leave().await;
        }
    }
}

impl Tenant for watch::Sender<Option<ServerId>> {
    fn hold(&self, id: &ServerId) {
        self.send_if_modified(|server| server.replace(id.clone()).as_ref() != Some(id));
    }

    fn lapse(&self) {
        self.send_replace(None);
    }
}
