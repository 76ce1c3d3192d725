use std::time::Duration;

use crate::job::Options;
use crate::store::{Due, Insert, Lane};
use crate::{Error, Job, JobId, Json, Key, Kind, Queue};

/// Far enough for any real use, and near enough that sums of times cannot overflow in any store.
const LONGEST_WAIT: Duration = Duration::from_hours(100 * 366 * 24);

/// A job with its options, ready to be enqueued. Any [`Job`] converts into one.
///
/// A bad value is reported when the job is enqueued or [checked](Self::check).
#[derive(Debug)]
#[must_use = "a job does nothing until it is enqueued"]
pub struct NewJob(Result<Draft, Error>);

#[derive(Debug)]
pub(crate) struct Draft {
    pub(crate) lane: Lane,
    pub(crate) due: Due,
    pub(crate) payload: Json,
    pub(crate) options: Options,
    pub(crate) aliases: &'static [&'static str],
}

/// The setters that [`NewJob`] and [`Enqueue`](crate::Enqueue) share. Each has an `edit` method.
macro_rules! job_setters {
    () => {
        /// Makes the job due after `delay`, by the store's clock.
        pub fn delay(self, delay: std::time::Duration) -> Self {
            self.edit(|job| Ok(job.due = $crate::store::Due::In(delay)))
        }

        /// Makes the job due at `time`. A time in the past means now.
        pub fn at(self, time: $crate::Timestamp) -> Self {
            self.edit(|job| Ok(job.due = $crate::store::Due::At(time)))
        }

        /// Puts the job in `queue`.
        pub fn queue(self, queue: &str) -> Self {
            self.edit(|job| Ok(job.lane.queue = $crate::Queue::new(queue)?))
        }

        /// Sets the priority within the queue. Higher runs first, and the default is 0.
        pub fn priority(self, priority: i16) -> Self {
            self.edit(|job| Ok(job.lane.priority = priority))
        }

        /// Gives the job a [`Key::once`](crate::Key::once), in place of any other key.
        pub fn once(self, value: impl serde::Serialize) -> Self {
            self.edit(|job| Ok(job.options.key = $crate::Key::once(value)?))
        }

        /// Gives the job a [`Key::once`](crate::Key::once) that holds for `window`, in place of any other key.
        pub fn once_within(
            self,
            value: impl serde::Serialize,
            window: std::time::Duration,
        ) -> Self {
            self.edit(|job| {
                Ok(job.options.key = $crate::Key::once(value)?.map(|key| key.window(window)))
            })
        }

        /// Gives the job a [`Key::unique`](crate::Key::unique), in place of any other key.
        pub fn unique(self, value: impl serde::Serialize) -> Self {
            self.edit(|job| Ok(job.options.key = $crate::Key::unique(value)?))
        }

        /// Sets how many attempts this one job gets, the first included.
        pub fn attempts(self, attempts: u32) -> Self {
            self.edit(|job| Ok(job.options.policy = job.options.policy.attempts(attempts)))
        }

        /// Sets the delay between this one job's attempts.
        pub fn backoff(self, backoff: $crate::Backoff) -> Self {
            self.edit(|job| Ok(job.options.policy = job.options.policy.backoff(backoff)))
        }

        /// Sets how long each of this one job's attempts may take.
        pub fn timeout(self, timeout: std::time::Duration) -> Self {
            self.edit(|job| Ok(job.options.policy = job.options.policy.timeout(timeout)))
        }
    };
}
pub(crate) use job_setters;

#[allow(clippy::unit_arg, reason = "each setter is one assignment")]
impl NewJob {
    /// A typed job, with the options of its type.
    pub fn new<J: Job>(job: &J) -> Self {
        let draft = || {
            let lane = Lane {
                queue: Queue::new(J::QUEUE)?,
                kind: Kind::new(J::KIND)?,
                priority: J::PRIORITY,
            };
            let options = Options { key: job.key()?, ..Options::default() };
            Ok(Draft {
                lane,
                due: Due::Now,
                payload: Json::encode_as("payload", job)?,
                options,
                aliases: J::ALIASES,
            })
        };
        Self(draft())
    }

    /// A job that has no Rust type here, from its kind and its payload's JSON text.
    pub fn from_json(kind: &str, payload: &str) -> Self {
        let draft = || {
            let lane =
                Lane { queue: Queue::new(Queue::DEFAULT)?, kind: Kind::new(kind)?, priority: 0 };
            let payload = Json::check("payload", payload)?;
            Ok(Draft { lane, due: Due::Now, payload, options: Options::default(), aliases: &[] })
        };
        Self(draft())
    }

    job_setters!();

    /// Reports a bad value now, without enqueueing anything.
    ///
    /// # Errors
    ///
    /// If the payload, a name, the key or another option is invalid.
    pub fn check(self) -> Result<Self, Error> {
        self.into_draft().map(|draft| Self(Ok(draft)))
    }

    pub(crate) fn edit(self, edit: impl FnOnce(&mut Draft) -> Result<(), Error>) -> Self {
        Self(self.0.and_then(|mut draft| edit(&mut draft).map(|()| draft)))
    }

    pub(crate) fn into_draft(self) -> Result<Draft, Error> {
        let mut draft = self.0?;
        draft.options.policy.check()?;
        if let Due::In(delay) = draft.due {
            check_wait("delay", delay)?;
        }
        if let Some(key) = &draft.options.key {
            key.holds_for().map_or(Ok(()), check_window)?;
            draft.options.aliases = draft.aliases.iter().map(|&alias| alias.to_owned()).collect();
        }
        Ok(draft)
    }

    pub(crate) fn into_insert(self) -> Result<Insert, Error> {
        Ok(self.into_draft()?.into_insert(JobId::generate()))
    }
}

impl Draft {
    pub(crate) fn into_insert(self, id: JobId) -> Insert {
        let keys = self.options.keys(&self.lane.kind);
        Insert {
            id,
            lane: self.lane,
            due: self.due,
            payload: self.payload,
            options: self.options.to_stored(),
            keys,
        }
    }
}

impl<J: Job> From<J> for NewJob {
    fn from(job: J) -> Self {
        Self::new(&job)
    }
}

fn check_window(window: Duration) -> Result<(), Error> {
    if window.is_zero() {
        let reason = format!(
            "0 would never hold the key; leave it out for {} days",
            Key::DEFAULT_WINDOW.as_secs() / 86_400
        );
        return Err(Error::invalid("window", reason));
    }
    check_wait("window", window)
}

fn check_wait(what: &'static str, wait: Duration) -> Result<(), Error> {
    if wait > LONGEST_WAIT {
        return Err(Error::invalid(
            what,
            format!("{} seconds is more than the limit of 100 years", wait.as_secs()),
        ));
    }
    Ok(())
}
