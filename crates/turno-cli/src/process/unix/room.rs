//! How many programs the limit on open files lets run at once.

use std::io;
use std::sync::{Arc, Once};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A line and three pipes.
const FILES_PER_PROGRAM: u64 = 4;

/// For the store, the runtime and the launch that is under way.
const FILES_KEPT_FREE: u64 = 128;

/// The usual limit of 1,024 is low. Programs inherit this one, and some are slow to start under a far higher one.
const FILES_WANTED: u64 = 10_240;

/// Places for running programs. Without them, a shortage of files would spend the attempts of healthy jobs.
pub(super) struct Room {
    places: Arc<Semaphore>,
    size: usize,
    warning: Once,
}

impl Room {
    /// Raises the limit if it is low, and makes as many places as it then allows.
    pub(super) fn make() -> Self {
        allow_more_open_files();
        let files = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let size = usize::try_from(files.saturating_sub(FILES_KEPT_FREE) / FILES_PER_PROGRAM)
            .unwrap_or(usize::MAX)
            .clamp(1, Semaphore::MAX_PERMITS);
        Self { places: Arc::new(Semaphore::new(size)), size, warning: Once::new() }
    }

    /// Waits for a place. Cancel safe.
    pub(super) async fn enter(&self) -> io::Result<OwnedSemaphorePermit> {
        if self.places.available_permits() == 0 {
            self.warning.call_once(|| {
                tracing::warn!(
                    "the limit on open files allows {} commands at once, so others must wait; \
                     lower the concurrency, or raise `ulimit -n`",
                    self.size
                );
            });
        }
        Arc::clone(&self.places).acquire_owned().await.map_err(io::Error::other)
    }
}

fn allow_more_open_files() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(FILES_WANTED, |maximum| maximum.min(FILES_WANTED));
    if current.is_some_and(|current| current < wanted)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum })
    {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}
