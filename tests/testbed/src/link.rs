use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinHandle;

/// PostgreSQL's "ready for query, outside any transaction": whatever came before it has committed.
const IDLE: &[u8] = b"Z\0\0\0\x05I";

/// A way to a PostgreSQL server on this machine that the test can cut, silence or make lose a reply.
#[derive(Debug)]
pub struct Link {
    /// The URL that it was made from, leading through the link.
    pub url: String,
    faults: Arc<Faults>,
    listener: JoinHandle<()>,
}

#[derive(Debug)]
struct Faults {
    resets: watch::Sender<()>,
    silent: watch::Sender<bool>,
    lose_reply_to: Mutex<Option<Vec<u8>>>,
}

impl Link {
    /// A healthy link to the server at `url`, which has the form `postgres://user@host:port/…`.
    pub async fn to(url: &str) -> Self {
        let server =
            url.split(['@', '/']).nth(3).expect("a URL with a user, a host and a port").to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let url = url.replacen(&server, &listener.local_addr().expect("an address").to_string(), 1);
        let (resets, silent) = (watch::Sender::new(()), watch::Sender::new(false));
        let faults = Arc::new(Faults { resets, silent, lose_reply_to: Mutex::new(None) });
        let shared = Arc::clone(&faults);
        let listener = tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(Arc::clone(&shared).carry(client, server.clone()));
            }
        });
        Self { url, faults, listener }
    }

    /// Closes every connection.
    pub fn reset(&self) {
        self.faults.resets.send_replace(());
    }

    /// From now on nothing gets through, and nobody is told.
    pub fn black_hole(&self) {
        self.faults.silent.send_replace(true);
    }

    /// Lets new connections through. Those that were silenced stay silent.
    pub fn heal(&self) {
        self.faults.silent.send_replace(false);
    }

    /// The next time that `marker` passes in either direction, lets the server commit and then cuts off its reply.
    pub fn lose_reply_to(&self, marker: &str) {
        *self.faults.marker() = Some(marker.into());
    }

    /// Whether the reply that [`lose_reply_to`](Self::lose_reply_to) asked for has been lost.
    pub fn has_lost_reply(&self) -> bool {
        self.faults.marker().is_none()
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.listener.abort();
        self.reset();
    }
}

impl Faults {
    fn marker(&self) -> MutexGuard<'_, Option<Vec<u8>>> {
        self.lose_reply_to.lock().expect("an unpoisoned lock")
    }

    async fn carry(self: Arc<Self>, mut client: TcpStream, server: String) -> io::Result<()> {
        let (mut resets, mut silent) = (self.resets.subscribe(), self.silent.subscribe());
        let mut server = TcpStream::connect(server).await?;
        client.set_nodelay(true).and(server.set_nodelay(true))?;
        tokio::select! {
            biased;
            _ = resets.changed() => return Ok(()),
            _ = silent.wait_for(|&silent| silent) => {}
            ended = self.relay(&mut client, &mut server) => return ended,
        }
        drop(resets.changed().await);
        Ok(())
    }

    async fn relay(&self, client: &mut TcpStream, server: &mut TcpStream) -> io::Result<()> {
        let (mut request, mut reply) = (Vec::with_capacity(1 << 16), Vec::with_capacity(1 << 16));
        let mut is_losing = false;
        loop {
            let read = tokio::select! {
                read = client.read_buf(&mut request) => read?,
                read = server.read_buf(&mut reply) => read?,
            };
            let is_marked = |marker: &mut Vec<u8>| {
                [&request, &reply]
                    .iter()
                    .any(|bytes| bytes.windows(marker.len()).any(|window| window == marker))
            };
            is_losing |= self.marker().take_if(is_marked).is_some();
            if read == 0 || (is_losing && reply.ends_with(IDLE)) {
                return Ok(());
            }
            server.write_all(&request).await?;
            request.clear();
            if !is_losing {
                client.write_all(&reply).await?;
                reply.clear();
            }
        }
    }
}
