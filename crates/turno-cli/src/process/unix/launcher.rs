//! The worker's side.

use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream as SocketPair;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, getrlimit, kill_process_group, setrlimit};
use tokio::net::{UnixStream, unix::pipe};
use tokio::process::Command;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::guardian;
use super::handover::Handover;
use super::line::{Line, Order, Report, asynchronous};
use crate::process::{Invocation, Pipes};

/// A running program costs four open files, so the usual limit of 1,024 would be met by a concurrency of 250.
const OPEN_FILES: u64 = 10_240;

/// Starts programs, through the guardian.
pub(crate) struct Launcher {
    guardian: Mutex<UnixStream>,
}

/// A program, and all that it has started.
pub(crate) struct Group {
    line: Line,
    leader: Option<Pid>,
}

impl Launcher {
    pub(crate) fn new() -> io::Result<Self> {
        allow_more_open_files();
        Ok(Self { guardian: Mutex::new(start_guardian()?) })
    }

    pub(crate) async fn launch(&self, invocation: &Invocation) -> io::Result<(Group, Pipes)> {
        let (line, their_line) = SocketPair::pair()?;
        let (their_stdin, stdin) = io::pipe()?;
        let (stdout, their_stdout) = io::pipe()?;
        let (stderr, their_stderr) = io::pipe()?;
        self.hand_over(Handover {
            line: their_line.into(),
            stdin: their_stdin.into(),
            stdout: their_stdout.into(),
            stderr: their_stderr.into(),
        })
        .await?;

        let pipes = Pipes {
            stdin: Box::new(pipe::Sender::from_owned_fd(stdin.into())?),
            stdout: Box::new(pipe::Receiver::from_owned_fd(stdout.into())?),
            stderr: Box::new(pipe::Receiver::from_owned_fd(stderr.into())?),
        };
        let mut line = Line::new(line.into())?;
        line.send(invocation).await?;
        Ok((Group { line, leader: None }, pipes))
    }

    async fn hand_over(&self, files: Handover) -> io::Result<()> {
        use io::ErrorKind::{BrokenPipe, ConnectionReset};
        let mut guardian = self.guardian.lock().await;
        match files.send(&guardian).await {
            Err(error) if matches!(error.kind(), BrokenPipe | ConnectionReset) => {
                tracing::warn!("the guardian of commands has died; starting another");
                *guardian = start_guardian()?;
                files.send(&guardian).await
            }
            sent => sent,
        }
    }
}

impl Group {
    /// Waits for the program to exit. What it has left behind is killed. Cancel safe.
    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        loop {
            match self.line.receive().await {
                Ok(Report::Started { process_id }) => self.leader = Pid::from_raw(process_id),
                Ok(Report::NotStarted { cause }) => return Err(io::Error::other(cause)),
                Ok(Report::Exited { wait_status }) => return Ok(ExitStatus::from_raw(wait_status)),
                Err(_) => {
                    self.leader.map(|leader| kill_process_group(leader, Signal::KILL));
                    return Err(io::Error::other("the worker's guardian process died"));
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

fn allow_more_open_files() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(OPEN_FILES, |maximum| maximum.min(OPEN_FILES));
    if current.is_some_and(|current| current < wanted)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum })
    {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}
