//! The heartbeat file. Its first line is `ready` or `not ready`, and the health report follows.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::{Health, Report};
use crate::{HostError, Phase};

const PERIOD: Duration = Duration::from_secs(1);
const READY: &str = "ready\n";
const NOT_READY: &str = "not ready\n";
const MOST_BYTES_READ: u64 = 1 << 20;

/// The question that [`probe`] answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Probe {
    /// Is the host alive?
    Live,
    /// Is it alive and taking work?
    Ready,
}

/// Why a [`probe`] failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum ProbeError {
    #[error(
        "cannot read the heartbeat file {path:?}: {error}; is the host running, with this `heartbeat_file`?"
    )]
    Unreadable { path: PathBuf, error: io::Error },
    #[error(
        "the heartbeat file {path:?} is {age:.1?} old, and the limit is {max_age:?}: the host is stuck or gone"
    )]
    Stale { path: PathBuf, age: Duration, max_age: Duration },
    #[error("the host is not ready: {report}")]
    NotReady { report: String },
}

/// Judges a host by its [heartbeat file](crate::Host::heartbeat_file), and returns its report as text. It needs no
/// runtime, so `main` can call it first thing.
///
/// # Errors
///
/// If the file is missing, not a heartbeat or older than `max_age`, or readiness was asked for and the host is not ready.
pub fn probe(
    path: impl AsRef<Path>,
    question: Probe,
    max_age: Duration,
) -> Result<String, ProbeError> {
    let path = path.as_ref().to_owned();
    let Beat { written, is_ready, report } =
        read(&path).map_err(|error| ProbeError::Unreadable { path: path.clone(), error })?;
    // A file from the future, after the clock has stepped back, is as stale as one from the past.
    let age = written.elapsed().unwrap_or_else(|ahead| ahead.duration());
    match question {
        _ if age > max_age => Err(ProbeError::Stale { path, age, max_age }),
        Probe::Ready if !is_ready => Err(ProbeError::NotReady { report }),
        _ => Ok(report),
    }
}

struct Beat {
    written: SystemTime,
    is_ready: bool,
    report: String,
}

fn read(path: &Path) -> io::Result<Beat> {
    let foreign = || io::Error::other("what is at that path is not a heartbeat file");
    if !fs::metadata(path)?.is_file() {
        return Err(foreign());
    }
    let (file, mut bytes) = (File::open(path)?, vec![]);
    let written = file.metadata()?.modified()?;
    file.take(MOST_BYTES_READ).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes);
    let report = text.strip_prefix(READY).or(text.strip_prefix(NOT_READY)).ok_or_else(foreign)?;
    Ok(Beat { written, is_ready: text.starts_with(READY), report: report.trim_end().into() })
}

/// A mistaken path must not cost anyone a file. An empty one is what a power cut can leave of a heartbeat.
fn check_replaceable(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(found) if !found.is_file() || found.len() > 0 => read(path).map(drop),
        _ => Ok(()),
    }
}

/// Writes the first beat, and returns the task that writes the rest.
pub(super) fn begin(path: PathBuf, health: Health) -> Result<impl Future<Output = ()>, HostError> {
    let mut report = health.report();
    check_replaceable(&path)
        .and_then(|()| write(&path, &report))
        .map_err(HostError::setup(format!("write the `heartbeat_file` {path:?}")))?;
    Ok(async move {
        while report.phase != Phase::Stopped {
            let _ = timeout(PERIOD, health.wait_for(|now| *now != report)).await;
            report = health.report();
            let (path, report) = (path.clone(), report.clone());
            let _ = spawn_blocking(move || update(&path, &report)).await;
        }
    })
}

fn update(path: &Path, report: &Report) {
    let updated = match report.phase {
        Phase::Stopped => fs::remove_file(path),
        _ if report.is_live() => write(path, report),
        _ => Ok(()),
    };
    if let Err(error) = updated {
        tracing::warn!(?path, %error, "cannot update the heartbeat file");
    }
}

/// Replaces the file in one step, so that a probe never reads half of it, and without following a planted link.
fn write(path: &Path, report: &Report) -> io::Result<()> {
    let draft = path.with_added_extension(format!("{:x}", fastrand::u64(..)));
    let verdict = if report.is_ready() { READY } else { NOT_READY };
    let written = File::create_new(&draft)?.write_all(format!("{verdict}{report}\n").as_bytes());
    written.and_then(|()| fs::rename(&draft, path)).inspect_err(|_| drop(fs::remove_file(&draft)))
}
