use std::net::SocketAddr;

/// An address to listen on. A port alone is refused, because it does not say who may connect.
pub(crate) fn address(text: &str) -> Result<SocketAddr, String> {
    text.trim().parse().map_err(|_| {
        format!(
            r#"{text:?} is not an IP address with a port; write "127.0.0.1:9090" for this machine, or "0.0.0.0:9090" for any"#
        )
    })
}
