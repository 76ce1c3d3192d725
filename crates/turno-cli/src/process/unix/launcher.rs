//! The worker's side.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream as SocketPair;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::net::{UnixStream, unix::pipe};
use tokio::process::Command;
use tokio::sync::{Mutex, OwnedSemaphorePermit};
use tokio::time::timeout;

use super::guardian;
use super::handover::Handover;
use super::line::{Line, Order, Report, asynchronous};
use super::room::Room;
use crate::process::{Invocation, Pipes};

/// Starts programs, through the guardian.
pub(crate) struct Launcher {
    room: Room,
    guardian: Mutex<UnixStream>,
}

/// A program, and all that it has started.
pub(crate) struct Group {
    line: Line,
    leader: Option<Pid>,
    _place: OwnedSemaphorePermit,
}

impl Launcher {
    pub(crate) fn new() -> io::Result<Self> {
        // The guardian inherits the limit that this raises.
        let room = Room::make();
        Ok(Self { room, guardian: Mutex::new(start_guardian()?) })
    }

    /// Waits while the limit on open files leaves no room for another program. Cancel safe.
    pub(crate) async fn launch(&self, invocation: &Invocation) -> io::Result<(Group, Pipes)> {
        let place = self.room.enter().await?;
        // Taken first, so that only one launch at a time holds both ends of its files.
        let mut guardian = self.guardian.lock().await;
        let (line, their_line) = SocketPair::pair()?;
        let (their_stdin, stdin) = io::pipe()?;
        let (stdout, their_stdout) = io::pipe()?;
        let (stderr, their_stderr) = io::pipe()?;
        Self::hand_over(
            &mut guardian,
            Handover {
                line: their_line.into(),
                stdin: their_stdin.into(),
                stdout: their_stdout.into(),
                stderr: their_stderr.into(),
            },
        )
        .await?;
        drop(guardian);

        let pipes = Pipes {
            stdin: Box::new(pipe::Sender::from_owned_fd(stdin.into())?),
            stdout: Box::new(pipe::Receiver::from_owned_fd(stdout.into())?),
            stderr: Box::new(pipe::Receiver::from_owned_fd(stderr.into())?),
        };
        let mut line = Line::new(line.into())?;
        line.send(invocation).await?;
        Ok((Group { line, leader: None, _place: place }, pipes))
    }

    async fn hand_over(guardian: &mut UnixStream, files: Handover) -> io::Result<()> {
        use io::ErrorKind::{BrokenPipe, ConnectionReset};
        match files.send(guardian).await {
            Err(error) if matches!(error.kind(), BrokenPipe | ConnectionReset) => {
                tracing::warn!("the guardian of commands has died; starting another");
                *guardian = start_guardian()?;
                files.send(guardian).await
            }
            sent => sent,
        }
    }
}

impl Group {
    /// Waits for the program to exit. What it has left behind is killed. Cancel safe.
    ///
    /// `ConnectionAborted` means that the guardian died, through no fault of the program's.
    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        loop {
            match self.line.receive().await {
                Ok(Report::Started { process_id }) => self.leader = Pid::from_raw(process_id),
                Ok(Report::NotStarted { cause }) => return Err(io::Error::other(cause)),
                Ok(Report::Exited { wait_status }) => return Ok(ExitStatus::from_raw(wait_status)),
                Err(_) => {
                    self.leader.map(|leader| kill_process_group(leader, Signal::KILL));
                    return Err(io::Error::new(
                        io::ErrorKind::ConnectionAborted,
                        "the worker's guardian process died",
                    ));
                }
            }
        }
    }

    /// Sends SIGTERM, then SIGKILL if the program is still there after `grace`, and waits for it.
    pub(crate) async fn end(&mut self, grace: Duration) -> io::Result<ExitStatus> {
        // An order fails only if the line is closed, and then `wait` says why.
        drop(self.line.send(&Order::Terminate).await);
        if let Ok(exit) = timeout(grace, self.wait()).await {
            return exit;
        }
        drop(self.line.send(&Order::Kill).await);
        self.wait().await
    }
}

fn start_guardian() -> io::Result<UnixStream> {
    let (ours, theirs) = SocketPair::pair()?;
    Command::new(this_program()?)
        .arg0("turno")
        .arg(guardian::SUBCOMMAND)
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .spawn()?;
    asynchronous(ours.into())
}

/// On Linux this is the running version even after a deploy has replaced the file.
fn this_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}
