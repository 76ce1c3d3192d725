use std::{fmt, io};

use crate::Failure;

/// Why a host did not run to a clean end.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum HostError {
    /// The host could not get something that it needs itself, such as its health port.
    #[error("cannot {action}: {error}")]
    Setup {
        /// What the host tried to do.
        action: String,
        /// What the system answered.
        error: io::Error,
    },
    /// A start hook or a service's start failed.
    #[error("`{name}` failed to start: {failure}")]
    Start {
        /// The hook or service.
        name: String,
        /// What went wrong.
        failure: Failure,
    },
    /// A service failed and was not restarted, or a stop hook failed.
    #[error("`{name}` failed: {failure}")]
    Failed {
        /// The service or hook.
        name: String,
        /// What went wrong.
        failure: Failure,
    },
    /// Something had not ended shortly after the shutdown deadline.
    #[error(
        "still running after the shutdown deadline: `{}`; make the work watch for the stop, or raise `shutdown_timeout`",
        names.join("`, `")
    )]
    Stuck {
        /// The services and hooks that were still running.
        names: Vec<String>,
    },
}

impl HostError {
    pub(crate) fn setup(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |error| Self::Setup { action: action.into(), error }
    }
}

/// The same as `Display`, because this is what `main` prints when it returns the error.
impl fmt::Debug for HostError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
