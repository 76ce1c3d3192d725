//! Each operation reads a job, decides, and commits on condition that the job has not changed meanwhile.

use serde::Serialize;

use super::Client;
use crate::job::Options;
use crate::outcome::release_keys;
use crate::store::{Change, Commit, Committed, Effect, KeyChange, Status, StoredJob};
use crate::{Error, JobId, JobState, Timestamp};

/// What [`Client::cancel`] did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cancellation {
    /// The job is cancelled.
    Cancelled,
    /// The job is running, and its server has been asked to stop it. It will end as cancelled, unless its handler
    /// succeeds first.
    Requested,
}

impl Client {
    /// Cancels a job, even one that is running on another server. Cancelling twice is not an error.
    ///
    /// # Errors
    ///
    /// [`Error::WrongState`] if it has succeeded or is dead, [`Error::NotFound`], or the store's error.
    pub async fn cancel(&self, id: JobId) -> Result<Cancellation, Error> {
        self.operate(id, |job, now| match job.status.state {
            JobState::Succeeded | JobState::Dead => Err(wrong_state(job, "it has already ended")),
            JobState::Running if job.holder.as_ref().is_some_and(|holder| holder.completed) => {
                Err(wrong_state(job, "its handler has already committed its completion"))
            }
            JobState::Cancelled => {
                Ok((Change::if_unchanged(job, Effect::Keep), Cancellation::Cancelled))
            }
            JobState::Running => {
                Ok((Change::if_unchanged(job, Effect::RequestCancel), Cancellation::Requested))
            }
            JobState::Scheduled | JobState::Waiting | JobState::Ready => {
                let status = Status { state: JobState::Cancelled, at: now, ..job.status.clone() };
                let change = Change {
                    keys: release_keys(job),
                    ..Change::if_unchanged(job, Effect::Move(status))
                };
                Ok((change, Cancellation::Cancelled))
            }
        })
        .await
    }

    /// Makes a job ready now. A dead or cancelled job gets all its attempts again, and keeps its history; a scheduled
    /// one only stops waiting.
    ///
    /// # Errors
    ///
    /// [`Error::WrongState`] if it has succeeded or is running, [`Error::KeyHeld`] if another job has taken its key,
    /// [`Error::NotFound`], or the store's error.
    pub async fn retry(&self, id: JobId) -> Result<(), Error> {
        self.operate(id, |job, now| {
            let ready = Status { state: JobState::Ready, at: now, ..job.status.clone() };
            let change = match job.status.state {
                JobState::Succeeded => {
                    return Err(wrong_state(job, "to do its work again, enqueue a new job"));
                }
                JobState::Running => {
                    return Err(wrong_state(job, "wait until this attempt ends, or cancel it"));
                }
                JobState::Waiting => {
                    return Err(wrong_state(
                        job,
                        "it will run when what it waits for has happened",
                    ));
                }
                JobState::Ready => Change::if_unchanged(job, Effect::Keep),
                JobState::Scheduled => Change::if_unchanged(job, Effect::Move(ready)),
                JobState::Dead | JobState::Cancelled => {
                    let keys = Options::from_stored(job.options.as_deref()).keys(&job.lane.kind);
                    let change =
                        Change::if_unchanged(job, Effect::Move(Status { attempts: 0, ..ready }));
                    Change { keys: keys.map_or(KeyChange::Keep, KeyChange::Take), ..change }
                }
            };
            Ok((change, ()))
        })
        .await
    }

    /// Removes a job and its history. Its `unique` key is released; its `once` key holds for the rest of its window.
    ///
    /// # Errors
    ///
    /// [`Error::WrongState`] if it is running, [`Error::NotFound`], or the store's error.
    pub async fn delete(&self, id: JobId) -> Result<(), Error> {
        self.operate(id, |job, _| match job.status.state {
            JobState::Running => Err(wrong_state(job, "cancel it first, or wait until it ends")),
            _ => Ok((
                Change { keys: release_keys(job), ..Change::if_unchanged(job, Effect::Delete) },
                (),
            )),
        })
        .await
    }

    async fn operate<T>(
        &self,
        id: JobId,
        decide: impl Fn(&StoredJob, Timestamp) -> Result<(Change, T), Error>,
    ) -> Result<T, Error> {
        loop {
            let job = self.load(id).await?;
            let (change, result) = decide(&job, self.store.now().await?)?;
            match self.store.commit(Commit { changes: vec![change], ..Commit::default() }).await? {
                Committed::Done => {
                    self.tell_schedule(&job).await;
                    return Ok(result);
                }
                Committed::KeyHeld(holder) => return Err(Error::KeyHeld { id: job.id, holder }),
                Committed::Conflict => {}
            }
        }
    }
}

fn wrong_state(job: &StoredJob, remedy: &'static str) -> Error {
    Error::WrongState { id: job.id, state: job.status.state, remedy }
}
