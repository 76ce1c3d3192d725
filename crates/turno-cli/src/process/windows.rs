//! A group is a Job Object, which Windows kills when its last handle closes, and so when this process dies.

use std::io;
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};

use super::{Invocation, Pipes};

/// Keeps Ctrl+C on the console from reaching the program.
const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

/// Starts programs.
pub(crate) struct Launcher;

/// A program, and all that it has started.
pub(crate) struct Group(Box<dyn ChildWrapper>);

impl Launcher {
    pub(crate) fn new() -> io::Result<Self> {
        Ok(Self)
    }

    pub(crate) async fn launch(&self, invocation: &Invocation) -> io::Result<(Group, Pipes)> {
        let mut command = tokio::process::Command::from(invocation.to_command());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = CommandWrap::from(command)
            .wrap(CreationFlags(CREATE_NEW_PROCESS_GROUP))
            .wrap(KillOnDrop)
            .wrap(JobObject)
            .spawn()?;
        let pipes = Pipes {
            stdin: Box::new(child.stdin().take().ok_or(io::ErrorKind::BrokenPipe)?),
            stdout: Box::new(child.stdout().take().ok_or(io::ErrorKind::BrokenPipe)?),
            stderr: Box::new(child.stderr().take().ok_or(io::ErrorKind::BrokenPipe)?),
        };
        Ok((Group(child), pipes))
    }
}

impl Group {
    /// Waits for the program to exit, and kills what it has left behind. Cancel safe.
    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        let status = self.0.inner_mut().wait().await?;
        self.0.start_kill()?;
        Ok(status)
    }

    /// Kills the group at once, because Windows has no signal that asks a program to end.
    pub(crate) async fn end(&mut self, _grace: Duration) -> io::Result<ExitStatus> {
        self.0.start_kill()?;
        self.0.wait().await
    }
}
