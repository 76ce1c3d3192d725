use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use turno_host::runner::panic_message;

use crate::store::Insert;
use crate::{JobId, Kind, NewJob, Queue};

pub(super) type OnDead = Arc<dyn Fn(&DeadJob) -> Option<NewJob> + Send + Sync>;

/// A job that has just died. See [`Worker::on_dead`](crate::Worker::on_dead).
///
/// It is small enough to be part of any payload. The job itself stays in the store.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DeadJob {
    /// Its id.
    pub id: JobId,
    /// Its kind.
    pub kind: Kind,
    /// Its queue.
    pub queue: Queue,
    /// How many attempts it had.
    pub attempts: u32,
    /// Its last error.
    pub error: String,
}

/// A hook that fails is logged and left out, because the death must be recorded either way.
pub(super) fn follow_ups(hooks: &[OnDead], dead: &DeadJob) -> Vec<Insert> {
    let follow_up = |hook: &OnDead| {
        let job = match catch_unwind(AssertUnwindSafe(|| hook(dead))) {
            Ok(job) => job?.into_draft().map_err(|error| error.to_string()),
            Err(panic) => Err(format!("the hook panicked: {}", panic_message(&*panic))),
        };
        let mut job = job
            .inspect_err(|error| tracing::error!(error, "`on_dead` could not make its job"))
            .ok()?;
        job.options.follows_death = true;
        Some(job.into_insert(JobId::generate()))
    };
    hooks.iter().filter_map(follow_up).collect()
}
