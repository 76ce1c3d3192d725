//! Runs a program in a group of processes that ends as one, and that cannot outlive this process.
//!
//! Each platform has a `Launcher`, which starts a `Group`. Dropping the group kills it.

#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::ffi::OsString;

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncWrite};

#[cfg(unix)]
pub(crate) use unix::{Launcher, guardian};
#[cfg(windows)]
pub(crate) use windows::Launcher;

/// What to run.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Invocation {
    pub(crate) program: OsString,
    pub(crate) arguments: Vec<String>,
    pub(crate) folder: OsString,
    /// Added to the environment of this process.
    pub(crate) variables: Vec<(String, String)>,
}

/// Our ends of a program's standard streams.
pub(crate) struct Pipes {
    pub(crate) stdin: Box<dyn AsyncWrite + Send + Unpin>,
    pub(crate) stdout: Box<dyn AsyncRead + Send + Unpin>,
    pub(crate) stderr: Box<dyn AsyncRead + Send + Unpin>,
}

impl Invocation {
    fn to_command(&self) -> std::process::Command {
        let mut command = std::process::Command::new(&self.program);
        // A worker that a scheduled job started must not pass that job's tick on to its own.
        command.env_remove("TURNO_SCHEDULE").env_remove("TURNO_TICK");
        command
            .args(&self.arguments)
            .current_dir(&self.folder)
            .envs(self.variables.iter().cloned());
        // A command that finds these would take itself for systemd's service.
        for variable in ["NOTIFY_SOCKET", "WATCHDOG_PID", "WATCHDOG_USEC"] {
            command.env_remove(variable);
        }
        command
    }
}
