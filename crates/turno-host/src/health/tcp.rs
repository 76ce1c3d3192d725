use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::time::sleep;

use super::Health;

/// The wait after the system has refused a socket, most likely for want of file descriptors.
const RETRY: Duration = Duration::from_millis(200);

pub(super) fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let listener = std::net::TcpListener::bind(address)?;
    listener.set_nonblocking(true)?;
    TcpListener::from_std(listener)
}

pub(super) async fn accept(listener: &TcpListener) -> TcpStream {
    loop {
        match listener.accept().await {
            Ok((stream, _)) => return stream,
            Err(_) => sleep(RETRY).await,
        }
    }
}

/// The kernel completes a connection before anyone accepts it, so the only way to fail a probe is to close the port.
pub(super) async fn serve(mut listener: TcpListener, address: SocketAddr, health: Health) {
    loop {
        tokio::select! {
            _ = accept(&listener) => continue,
            _ = health.wait_for(|report| !report.is_live()) => {}
        }
        drop(listener);
        listener = loop {
            health.wait_for(|report| report.is_live()).await;
            match listen(address) {
                Ok(listener) => break listener,
                Err(_) => sleep(RETRY).await,
            }
        };
    }
}
