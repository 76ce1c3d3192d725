//! What a job is, apart from any store.

mod backoff;
mod history;
mod key;
mod new;
mod options;
mod policy;
mod state;

use serde::Serialize;
use serde::de::DeserializeOwned;

pub use backoff::Backoff;
pub(crate) use history::Entry;
pub use history::{Attempt, Outcome, Progress};
pub use key::{Key, KeyRule};
pub use new::NewJob;
pub(crate) use new::{Draft, job_setters};
pub(crate) use options::Options;
pub use policy::Policy;
pub use state::JobState;

use crate::{Error, Queue};

/// A type of job. Its value, as JSON, is the payload.
///
/// It is usually derived, and can be written by hand:
///
/// ```
/// use turno_core::{Error, Job, Key, Policy};
///
/// #[derive(serde::Serialize, serde::Deserialize)]
/// struct SendConfirmation {
///     order_id: i64,
/// }
///
/// impl Job for SendConfirmation {
///     const KIND: &'static str = "send_confirmation";
///     const POLICY: Policy = Policy::new().attempts(8);
///     type Output = ();
///
///     fn key(&self) -> Result<Option<Key>, Error> {
///         Key::once(self.order_id)
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a job",
    note = "add `#[derive(Serialize, Deserialize, Job)]` and `#[job(kind = \"…\")]` to the type"
)]
pub trait Job: Serialize + DeserializeOwned + Send + 'static {
    /// The name under which these jobs are stored. It outlives renames of the Rust type.
    const KIND: &'static str;

    /// Former kinds. Jobs stored under them still run, and their keys still hold.
    const ALIASES: &'static [&'static str] = &[];

    /// The queue, unless the producer names another.
    const QUEUE: &'static str = Queue::DEFAULT;

    /// The priority within the queue. Higher runs first.
    const PRIORITY: i16 = 0;

    /// Attempts, backoff and timeout. The worker applies them, so a change also reaches jobs that are already stored.
    const POLICY: Policy = Policy::new();

    /// What the handler returns.
    type Output: Serialize + DeserializeOwned + Send + 'static;

    /// The key that makes equal jobs count as one.
    ///
    /// # Errors
    ///
    /// If the value cannot be a key.
    fn key(&self) -> Result<Option<Key>, Error> {
        Ok(None)
    }
}
