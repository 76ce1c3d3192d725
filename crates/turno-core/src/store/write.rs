use std::time::Duration;

use super::{Admission, Lane, RecordWrite, Status, StoredJob, Token, Version};
use crate::{JobId, JobState, Json, Timestamp};

/// A job to store.
///
/// If a job with its id exists, in any state or earlier in the same call, this is a resend: nothing changes, no key is
/// taken, and it counts as [`Inserted::New`].
#[derive(Clone, Debug)]
pub struct Insert {
    /// Its id.
    pub id: JobId,
    /// Its lane.
    pub lane: Lane,
    /// When it is due.
    pub due: Due,
    /// Its payload.
    pub payload: Json,
    /// Opaque.
    pub options: Option<String>,
    /// The keys that it must take in order to be stored. An earlier job of the same call may be their holder.
    pub keys: Option<Keys>,
}

/// When a new job is due.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Due {
    /// At once.
    Now,
    /// After this long, by the store's clock.
    In(Duration),
    /// At this time, or at once if it has passed.
    At(Timestamp),
}

impl Due {
    /// The status of a job that is stored at `now`.
    pub fn status(self, now: Timestamp) -> Status {
        let at = match self {
            Self::Now => now,
            Self::In(delay) => now.checked_add(delay).unwrap_or(Timestamp::MAX),
            Self::At(time) => time.max(now),
        };
        Status::new(if at > now { JobState::Scheduled } else { JobState::Ready }, at)
    }
}

/// Unique names, which a job takes all together or not at all. A name is free if no job holds it, if it has expired,
/// or if this job holds it already.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Keys {
    /// At least one name, each at most [`MAX_NAME_BYTES`](Self::MAX_NAME_BYTES) long.
    pub names: Vec<String>,
    /// They expire this long after the job's [`Status::at`], and outlive the job. If `None`, they never expire.
    pub window: Option<Duration>,
}

impl Keys {
    /// The longest name that a store must accept.
    pub const MAX_NAME_BYTES: usize = 600;
}

/// What became of an [`Insert`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inserted {
    /// It is stored.
    New,
    /// It is not stored, because this job holds one of its keys.
    Duplicate(JobId),
}

/// A change to one job, applied wholly or not at all. It is refused if the job is gone or a guard does not hold.
#[derive(Clone, Debug)]
pub struct Change {
    /// The job.
    pub id: JobId,
    /// A guard: the job is running under this token.
    pub token: Option<Token>,
    /// A guard: the job has this version.
    pub version: Option<Version>,
    /// What happens to the job.
    pub effect: Effect,
    /// What happens to its keys.
    pub keys: KeyChange,
    /// Attachments to put or remove, each name at most once.
    pub attachments: Vec<Attachment>,
    /// Jobs to insert with it. Duplicates among them are left out.
    pub follow_ups: Vec<Insert>,
}

impl Change {
    /// A change that holds only while `job` is as it was read.
    pub fn if_unchanged(job: &StoredJob, effect: Effect) -> Self {
        let token = job.holder.as_ref().map(|holder| holder.token);
        Self { token, version: Some(job.version), ..Self::unguarded(job.id, effect) }
    }

    /// A change that holds for as long as the job runs under `token`.
    pub fn if_held(id: JobId, token: Token, effect: Effect) -> Self {
        Self { token: Some(token), ..Self::unguarded(id, effect) }
    }

    fn unguarded(id: JobId, effect: Effect) -> Self {
        Self {
            id,
            token: None,
            version: None,
            effect,
            keys: KeyChange::Keep,
            attachments: vec![],
            follow_ups: vec![],
        }
    }
}

/// What a [`Change`] does to its job.
#[derive(Clone, Debug)]
pub enum Effect {
    /// Nothing.
    Keep,
    /// Replaces its status, whose state is never `Running`, and clears its holder.
    Move(Status),
    /// Sets [`Holder::cancel_requested`](super::Holder::cancel_requested). The change has a token.
    RequestCancel,
    /// Removes the job, which is not running, and its attachments.
    Delete,
}

/// What a [`Change`] does to its job's keys.
#[derive(Clone, Debug)]
pub enum KeyChange {
    /// Nothing.
    Keep,
    /// Frees those of these names that the job holds.
    Release(Vec<String>),
    /// Takes these keys, or fails the commit. Only with [`Effect::Move`], and never in an exchange.
    Take(Keys),
}

/// A named value that belongs to a job and is removed with it: a past run, a log, its progress.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attachment {
    /// Its name, unique within the job.
    pub name: String,
    /// Its new value, or `None` to remove it.
    pub value: Option<String>,
}

/// Writes that happen together or not at all. No job or record appears twice.
#[derive(Clone, Debug, Default)]
pub struct Commit {
    /// Changes to jobs.
    pub changes: Vec<Change>,
    /// Changes to records.
    pub records: Vec<RecordWrite>,
    /// New jobs. Duplicates among them are left out.
    pub inserts: Vec<Insert>,
    /// Rows to move from the intake table into the store.
    pub admissions: Vec<Admission>,
}

/// What became of a [`Commit`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Committed {
    /// All of it was applied.
    Done,
    /// None of it was applied, because a guard did not hold.
    Conflict,
    /// None of it was applied, because this job holds a key that a change was to take.
    KeyHeld(JobId),
}
