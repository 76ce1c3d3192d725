use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::{Health, Severity, heartbeat, tcp};
use crate::HostError;

/// Where a host shows its health.
#[derive(Debug)]
pub(crate) struct Outlets {
    pub(crate) heartbeat_file: Option<PathBuf>,
    pub(crate) tcp: Option<SocketAddr>,
    #[cfg(feature = "http")]
    pub(crate) http: Option<SocketAddr>,
    pub(crate) stall_timeout: Duration,
}

impl Default for Outlets {
    fn default() -> Self {
        Self {
            heartbeat_file: None,
            tcp: None,
            #[cfg(feature = "http")]
            http: None,
            stall_timeout: Duration::from_secs(30),
        }
    }
}

impl Outlets {
    /// Serves them on the current runtime, which must not be the `watched` one. Tasks that have something to do after
    /// the host has ended go into `reporters`; the others end with the runtime.
    pub(crate) fn open(
        &self,
        health: &Health,
        watched: Handle,
        reporters: &mut JoinSet<()>,
    ) -> Result<(), HostError> {
        tokio::spawn(watch_runtime(watched, self.stall_timeout, health.clone()));
        if let Some(address) = self.tcp {
            let (listener, address) = listen("health_tcp", address)?;
            tokio::spawn(tcp::serve(listener, address, health.clone()));
        }
        #[cfg(feature = "http")]
        if let Some(address) = self.http {
            let (listener, _) = listen("health_http", address)?;
            let metrics = crate::metrics::Prometheus::install().ok();
            tokio::spawn(super::http::serve(listener, health.clone(), metrics));
        }
        if let Some(path) = &self.heartbeat_file {
            reporters.spawn(heartbeat::begin(path.clone(), health.clone())?);
        }
        Ok(())
    }
}

fn listen(setting: &str, address: SocketAddr) -> Result<(TcpListener, SocketAddr), HostError> {
    let (address, listener) = tcp::listen(address)
        .and_then(|listener| Ok((listener.local_addr()?, listener)))
        .map_err(HostError::setup(format!("listen on {address} for `{setting}`")))?;
    tracing::info!(setting, %address, "listening");
    Ok((listener, address))
}

async fn watch_runtime(watched: Handle, patience: Duration, health: Health) {
    loop {
        sleep(Duration::from_secs(1)).await;
        let mut pulse = watched.spawn(async {});
        if timeout(patience, &mut pulse).await.is_err() {
            let reason = format!("every thread has been blocked for over {patience:?}");
            let _stuck = health.note("runtime", Severity::NotLive, reason);
            let _ = pulse.await;
        }
    }
}
