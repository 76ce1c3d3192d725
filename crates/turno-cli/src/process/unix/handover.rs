//! Passes open files from the worker to the guardian, over the socket that is the guardian's standard input.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, OwnedFd};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use tokio::io::Interest;
use tokio::net::UnixStream;

const SPACE: usize = rustix::cmsg_space!(ScmRights(4));

/// The guardian's ends of one program's line and standard streams.
pub(super) struct Handover {
    pub(super) line: OwnedFd,
    pub(super) stdin: OwnedFd,
    pub(super) stdout: OwnedFd,
    pub(super) stderr: OwnedFd,
}

impl Handover {
    pub(super) async fn send(&self, socket: &UnixStream) -> io::Result<()> {
        let files = [&self.line, &self.stdin, &self.stdout, &self.stderr].map(AsFd::as_fd);
        let send = || {
            let mut space = [MaybeUninit::uninit(); SPACE];
            let mut enclosed = SendAncillaryBuffer::new(&mut space);
            enclosed.push(SendAncillaryMessage::ScmRights(&files));
            // Files can only travel with data.
            Ok(sendmsg(socket, &[IoSlice::new(&[0])], &mut enclosed, SendFlags::empty())?)
        };
        socket.async_io(Interest::WRITABLE, send).await.map(drop)
    }

    /// Fails once the worker is gone. `None` if this process had no room for the files, which closes their line.
    ///
    /// Cancel safe.
    pub(super) async fn receive(socket: &UnixStream) -> io::Result<Option<Self>> {
        let receive = || {
            let mut space = [MaybeUninit::uninit(); SPACE];
            let mut enclosed = RecvAncillaryBuffer::new(&mut space);
            let data = &mut [0];
            if recvmsg(socket, &mut [IoSliceMut::new(data)], &mut enclosed, RecvFlags::empty())?
                .bytes
                == 0
            {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            Ok(match enclosed.drain().next() {
                Some(RecvAncillaryMessage::ScmRights(files)) => files.collect(),
                _ => vec![],
            })
        };
        let files: Vec<OwnedFd> = socket.async_io(Interest::READABLE, receive).await?;
        // Or other programs would inherit them. The guardian has one thread, so none can start meanwhile.
        files.iter().try_for_each(|file| fcntl_setfd(file, FdFlags::CLOEXEC))?;
        Ok(files.try_into().ok().map(|[line, stdin, stdout, stderr]: [_; 4]| Self {
            line,
            stdin,
            stdout,
            stderr,
        }))
    }
}
