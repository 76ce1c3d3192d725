use std::error::Error as StdError;
use std::fmt::Display;

use turno_host::HostError;

use crate::store::StoreError;
use crate::{JobId, JobState};

/// An error of a database driver.
pub type DriverError = Box<dyn StdError + Send + Sync>;

/// An error from Turno itself. Handlers return a `Failure`, into which this converts.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A value was refused, and nothing was written.
    #[error("invalid {what}: {reason}")]
    Invalid {
        /// The setting or part that is at fault, such as `queue` or `payload`.
        what: &'static str,
        /// What is wrong with it, and the remedy.
        reason: String,
    },

    /// One job of a bulk enqueue was refused, so none was written.
    #[error("the job at index {index} was refused, so none was enqueued")]
    InBulk {
        /// Its position, from 0.
        index: usize,
        /// Why it was refused.
        source: Box<Error>,
    },

    /// No job has this id.
    #[error("there is no job {0}; it may have been deleted, or removed by retention")]
    NotFound(JobId),

    /// The operation does not apply to a job in this state.
    #[error("job {id} is in state `{state}`; {remedy}")]
    WrongState {
        /// The job.
        id: JobId,
        /// Its state.
        state: JobState,
        /// What to do instead.
        remedy: &'static str,
    },

    /// A job cannot be retried, because another has taken its key.
    #[error("job {id} cannot be retried while job {holder} holds its key")]
    KeyHeld {
        /// The job that was to be retried.
        id: JobId,
        /// The job that holds the key.
        holder: JobId,
    },

    /// The job whose output was awaited died or was cancelled.
    #[error("job {id} is {state}{}", .error.as_ref().map(|error| format!(": {error}")).unwrap_or_default())]
    Unsuccessful {
        /// The job.
        id: JobId,
        /// How it ended.
        state: JobState,
        /// Its last error.
        error: Option<String>,
    },

    /// A run tried to complete a job that it no longer owns.
    #[error(
        "this run no longer owns job {0}, or has completed it already; roll the transaction back"
    )]
    NotHeld(JobId),

    /// Turno's statement failed in the caller's transaction. The source is the driver's own error.
    #[error("Turno's statement failed in the caller's transaction")]
    Transaction(#[source] DriverError),

    /// No schedule has this name.
    #[error("there is no schedule {0:?}")]
    NoSchedule(String),

    /// A schedule has not succeeded lately. See [`Client::check_schedule`](crate::Client::check_schedule).
    #[error("schedule `{name}` {reason}")]
    ScheduleLate {
        /// The schedule.
        name: String,
        /// For how long it has not, and the likeliest cause.
        reason: String,
    },

    /// The store failed or could not be reached.
    #[error(transparent)]
    Store(#[from] StoreError),

    /// A host failed.
    #[error(transparent)]
    Host(#[from] HostError),
}

impl Error {
    /// An [`Error::Invalid`].
    pub fn invalid(what: &'static str, reason: impl Display) -> Self {
        Self::Invalid { what, reason: reason.to_string() }
    }
}

/// Lets `tracing` print an error with its causes.
pub(crate) fn as_dyn(error: &(impl StdError + 'static)) -> &(dyn StdError + 'static) {
    error
}
