use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Serialize;

use super::Client;
use super::merge::insert_persistently;
use crate::job::{Draft, job_setters};
use crate::store::Inserted;
use crate::{Error, JobId, NewJob};

/// The result of an enqueue.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Enqueued {
    /// The job's id or, for a duplicate, the id of the job that holds the key.
    pub id: JobId,
    /// Whether nothing was stored, because another job holds the key.
    pub duplicate: bool,
}

impl Enqueued {
    fn new(id: JobId, inserted: Inserted) -> Self {
        match inserted {
            Inserted::New => Self { id, duplicate: false },
            Inserted::Duplicate(holder) => Self { id: holder, duplicate: true },
        }
    }
}

impl Client {
    /// Enqueues one job. Set any options on the result, then await it.
    ///
    /// Once that returns `Ok`, the job is as durable as the store is. It fails if a value is invalid, and then nothing
    /// was written, or if the store fails, and then the job may exist: give it a key if you will try again.
    ///
    /// Cancel safety: once the future has been polled, the job is written even if the future is dropped, unless
    /// the runtime stops first.
    pub fn enqueue(&self, job: impl Into<NewJob>) -> Enqueue<'_> {
        Enqueue { client: self, job: job.into() }
    }

    /// Enqueues all these jobs or none of them, and returns a result for each, in order.
    ///
    /// For jobs of several types, or with options, pass [`NewJob`]s. A duplicate is not a failure. If the future is
    /// dropped, all are written or none.
    ///
    /// # Errors
    ///
    /// [`Error::InBulk`] if a job is invalid, or the store's error.
    pub async fn enqueue_all(
        &self,
        jobs: impl IntoIterator<Item: Into<NewJob>>,
    ) -> Result<Vec<Enqueued>, Error> {
        let refusal = |index, error| Error::InBulk { index, source: Box::new(error) };
        let inserts = jobs
            .into_iter()
            .enumerate()
            .map(|(index, job)| job.into().into_insert().map_err(|error| refusal(index, error)))
            .collect::<Result<Vec<_>, _>>()?;
        if inserts.is_empty() {
            return Ok(vec![]);
        }
        let inserts = Arc::new(inserts);
        let results = insert_persistently(&*self.store, &inserts).await?;
        Ok(inserts
            .iter()
            .zip(results)
            .map(|(job, inserted)| Enqueued::new(job.id, inserted))
            .collect())
    }
}

/// One job on its way to the store. See [`Client::enqueue`].
#[derive(Debug)]
#[must_use = "the job is enqueued only when this is awaited"]
pub struct Enqueue<'a> {
    pub(super) client: &'a Client,
    pub(super) job: NewJob,
}

#[allow(clippy::unit_arg, reason = "each setter is one assignment")]
impl Enqueue<'_> {
    job_setters!();

    fn edit(self, edit: impl FnOnce(&mut Draft) -> Result<(), Error>) -> Self {
        Self { job: self.job.edit(edit), ..self }
    }
}

impl<'a> IntoFuture for Enqueue<'a> {
    type Output = Result<Enqueued, Error>;
    type IntoFuture = BoxFuture<'a, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let job = self.job.into_insert()?;
            let id = job.id;
            Ok(Enqueued::new(id, self.client.merger.insert(job).await?))
        })
    }
}
