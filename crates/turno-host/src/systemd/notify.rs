use std::ffi::OsStr;
use std::io;
use std::os::unix::net::{SocketAddr, UnixDatagram};
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::STOP_MARGIN;
use crate::Phase;
use crate::health::{Health, Report};

/// Tells systemd of each change until the host has ended, and feeds the watchdog while the host is live.
pub(crate) async fn report(health: Health, shutdown_timeout: Duration) {
    let Some(socket) = std::env::var_os("NOTIFY_SOCKET") else { return };
    let watchdog = sd_notify::watchdog_enabled();
    let mut told: Option<Report> = None;
    loop {
        let report = health.report();
        let mut lines = vec![];
        if told.as_ref().map(|told| told.phase) != Some(report.phase) {
            match report.phase {
                Phase::Running | Phase::Paused => lines.push("READY=1".into()),
                Phase::Stopping => {
                    let needed = shutdown_timeout.saturating_add(STOP_MARGIN).as_micros();
                    lines.extend(["STOPPING=1".into(), format!("EXTEND_TIMEOUT_USEC={needed}")]);
                }
                Phase::Starting | Phase::Stopped => {}
            }
        }
        if watchdog.is_some() && report.is_live() {
            lines.push("WATCHDOG=1".into());
        }
        // systemd drops a whole message that is longer than 4096 bytes.
        let status = report.to_string().replace('\n', "; ");
        lines.push(format!("STATUS={}", &status[..status.floor_char_boundary(1024)]));
        let socket = socket.clone();
        let _ = spawn_blocking(move || send(&socket, &lines.join("\n"))).await;

        if report.phase == Phase::Stopped {
            return;
        }
        let period = watchdog.map_or(Duration::MAX, |deadline| deadline / 3);
        let _ = timeout(period, health.wait_for(|now| *now != report)).await;
        told = Some(report);
    }
}

fn send(socket: &OsStr, message: &str) {
    let sent = address(socket)
        .and_then(|address| UnixDatagram::unbound()?.send_to_addr(message.as_bytes(), &address));
    if let Err(error) = sent {
        tracing::warn!(%error, "cannot notify systemd");
    }
}

/// `sd_notify` knows only paths, and a leading `@` stands for the abstract namespace.
fn address(socket: &OsStr) -> io::Result<SocketAddr> {
    #[cfg(target_os = "linux")]
    if let Some(name) = socket.as_encoded_bytes().strip_prefix(b"@") {
        use std::os::linux::net::SocketAddrExt;
        return SocketAddr::from_abstract_name(name);
    }
    SocketAddr::from_pathname(socket)
}
