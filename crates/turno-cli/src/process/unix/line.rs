//! What the worker and the guardian say to each other about one program, as JSON Lines.

use std::io;
use std::os::fd::OwnedFd;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;

/// What the worker may say once it has sent the `Invocation`.
#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    Terminate,
    Kill,
}

/// What the guardian says.
#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    Started { process_id: i32 },
    NotStarted { cause: String },
    Exited { wait_status: i32 },
}

/// One end of the conversation.
pub(super) struct Line(Lines<BufReader<UnixStream>>);

impl Line {
    pub(super) fn new(socket: OwnedFd) -> io::Result<Self> {
        Ok(Self(BufReader::new(asynchronous(socket)?).lines()))
    }

    pub(super) async fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut text = serde_json::to_vec(message)?;
        text.push(b'\n');
        self.0.get_mut().write_all(&text).await
    }

    /// Fails once the other end has closed. Cancel safe.
    pub(super) async fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let text = self.0.next_line().await?.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok(serde_json::from_str(&text)?)
    }
}

pub(super) fn asynchronous(socket: OwnedFd) -> io::Result<UnixStream> {
    let socket = std::os::unix::net::UnixStream::from(socket);
    socket.set_nonblocking(true)?;
    UnixStream::from_std(socket)
}
