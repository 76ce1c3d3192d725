//! The guardian's side: a process with one thread, which starts programs and ends their groups.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, WaitOptions, kill_process_group, setsid, wait};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;
use tokio::task::{LocalSet, spawn_local};

use super::handover::Handover;
use super::line::{Line, Order, Report, asynchronous};
use crate::process::Invocation;

/// The hidden subcommand that makes `turno` a guardian.
pub(crate) const SUBCOMMAND: &str = "guardian";

/// Where to send the wait status of each running program.
type Watchers = Rc<RefCell<HashMap<Pid, oneshot::Sender<i32>>>>;

/// Serves the worker until it is gone. Returning drops every [`Group`].
pub(crate) fn run() -> Result<()> {
    stand_apart().context("the guardian cannot leave the worker's process group")?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
    LocalSet::new().block_on(&runtime, serve()).context("the guardian failed")
}

/// Puts the guardian, and so the programs, out of reach of the terminal and of signals to the worker's group.
fn stand_apart() -> io::Result<()> {
    setsid()?;
    #[cfg(target_os = "linux")]
    {
        // A name that `killall -9 turno` does not match.
        rustix::thread::set_name(c"job-guardian")?;
        // In a container the worker may be process 1, and orphans would stay its zombies.
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    }
    Ok(())
}

async fn serve() -> io::Result<()> {
    // A service manager may signal all of a service's processes. Stopping is the worker's business.
    for stop in [SignalKind::terminate(), SignalKind::interrupt(), SignalKind::hangup()] {
        drop(signal(stop)?);
    }
    let mut exits = signal(SignalKind::child())?;
    let worker = asynchronous(io::stdin().as_fd().try_clone_to_owned()?)?;
    let watchers = Watchers::default();
    loop {
        tokio::select! {
            _ = exits.recv() => reap(&watchers),
            files = Handover::receive(&worker) => match files {
                Ok(files) => drop(files.map(|files| spawn_local(guard(files, Rc::clone(&watchers))))),
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(()),
                Err(error) => return Err(error),
            },
        }
    }
}

fn reap(watchers: &Watchers) {
    while let Ok(Some((child, status))) = wait(WaitOptions::NOHANG) {
        watchers.borrow_mut().remove(&child).map(|watcher| watcher.send(status.as_raw()));
    }
}

/// Sees one program through. It fails when the worker closes the line.
async fn guard(
    Handover { line, stdin, stdout, stderr }: Handover,
    watchers: Watchers,
) -> io::Result<()> {
    let mut line = Line::new(line)?;
    let invocation: Invocation = line.receive().await?;
    let spawned =
        invocation.to_command().process_group(0).stdin(stdin).stdout(stdout).stderr(stderr).spawn();
    let group = match spawned {
        Ok(child) => Group(Pid::from_child(&child)),
        Err(error) => {
            return line.send(&Report::NotStarted { cause: explain(&error, &invocation) }).await;
        }
    };
    let (watcher, mut exit) = oneshot::channel();
    watchers.borrow_mut().insert(group.0, watcher);
    line.send(&Report::Started { process_id: group.0.as_raw_nonzero().get() }).await?;

    let wait_status = loop {
        tokio::select! {
            status = &mut exit => break status.map_err(io::Error::other)?,
            order = line.receive() => match order? {
                Order::Terminate => group.signal(Signal::TERM),
                Order::Kill => group.signal(Signal::KILL),
            },
        }
    };
    drop(group);
    line.send(&Report::Exited { wait_status }).await
}

/// The system's own words mislead when the fault is in a script's first line.
fn explain(error: &io::Error, invocation: &Invocation) -> String {
    let exists = |path| Path::new(path).exists();
    match Errno::from_io_error(error) {
        Some(Errno::NOENT) if exists(&invocation.program) && exists(&invocation.folder) => {
            "its interpreter is missing; check the path on its `#!` line, and that the line ends in LF, not CR LF".into()
        }
        Some(Errno::NOEXEC) => {
            "it is not a program for this machine; if it is a script, start it with a line such as `#!/bin/sh`".into()
        }
        _ => error.to_string(),
    }
}

/// A process group, by its leader. Dropping it kills it.
struct Group(Pid);

impl Group {
    fn signal(&self, signal: Signal) {
        // It fails if the group has no members left.
        kill_process_group(self.0, signal).ok();
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}
