use std::sync::Arc;

use super::warden::Warden;
use crate::health::Health;
use crate::service::Shared;
use crate::{HostError, Lifetime};

/// A host that is running in the background. Dropping the handle leaves it running.
#[derive(Debug)]
#[must_use = "without `stop`, the host is not drained when the program ends"]
pub struct HostHandle {
    host: Arc<Shared>,
    warden: Warden,
}

impl HostHandle {
    pub(super) fn new(host: Arc<Shared>, warden: Warden) -> Self {
        Self { host, warden }
    }

    /// The means to wait for the host's stop, which a critical service can bring about, and to pause it.
    pub fn lifetime(&self) -> Lifetime {
        self.host.lifetime.clone()
    }

    /// The host's health.
    pub fn health(&self) -> Health {
        self.host.health.clone()
    }

    /// Stops the host and waits until it has drained, for at most half a second beyond its shutdown timeout.
    /// If this future is dropped, the stop goes on.
    ///
    /// # Errors
    ///
    /// If a service failed and was not restarted, a stop hook failed, or something is [stuck](HostError::Stuck).
    pub async fn stop(self) -> Result<(), HostError> {
        self.host.lifetime.stop();
        self.ended().await
    }

    pub(super) async fn started(self) -> Result<Self, HostError> {
        let mut waiting = Waiting(Some(&self));
        let started = self.host.lifetime.started().await;
        waiting.0 = None;
        drop(waiting);
        if !started {
            self.ended().await?;
        }
        Ok(self)
    }

    pub(super) async fn ended(&self) -> Result<(), HostError> {
        let _waiting = Waiting(Some(self));
        self.warden.relieved().await;
        self.host.first_error.lock().take().map_or(Ok(()), Err)
    }
}

/// Stops the host if the caller gives up waiting for it. The process is then the caller's to end.
struct Waiting<'a>(Option<&'a HostHandle>);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        if let Some(handle) = self.0 {
            handle.warden.spare_process();
            handle.host.lifetime.stop();
        }
    }
}
