use super::{Client, Enqueue};
use crate::error::as_dyn;
use crate::store::Due;
use crate::transaction::statements_for;
use crate::{BlockingTransaction, Error, JobId, NewJob, Transaction, intake};

impl Enqueue<'_> {
    /// Enqueues the job inside the caller's own transaction, so that it exists if and only if that commits.
    ///
    /// It never waits for another transaction and never fails over a duplicate. Whether the job is one is settled after
    /// the commit, and the id that this returns then leads to the job that holds the key.
    ///
    /// # Errors
    ///
    /// [`Error::Invalid`] if a value is invalid or the transaction is on another kind of database, and then the
    /// transaction is untouched. [`Error::Transaction`] if the statement fails.
    pub async fn in_transaction<M>(
        self,
        transaction: &mut impl Transaction<M>,
    ) -> Result<JobId, Error> {
        let sql = &statements_for(&*self.client.store, transaction.dialect())?.stage;
        let (id, parameters) = parameters(self.job)?;
        transaction.execute(sql, &parameters).await.map_err(Error::Transaction)?;
        Ok(id)
    }

    /// As [`in_transaction`](Self::in_transaction), for a driver that blocks, such as rusqlite.
    ///
    /// # Errors
    ///
    /// The same.
    pub fn in_blocking_transaction<M>(
        self,
        transaction: impl BlockingTransaction<M>,
    ) -> Result<JobId, Error> {
        let sql = &statements_for(&*self.client.store, transaction.dialect())?.stage;
        let (id, parameters) = parameters(self.job)?;
        transaction.execute(sql, &parameters).map_err(Error::Transaction)?;
        Ok(id)
    }
}

fn parameters(job: NewJob) -> Result<(JobId, [Option<String>; 8]), Error> {
    let (id, job) = (JobId::generate(), job.into_draft()?);
    let (time, delay) = match job.due {
        Due::Now => (None, None),
        Due::At(time) => (Some(time.as_microsecond().max(0).to_string()), None),
        Due::In(delay) => (None, Some(delay.as_micros().to_string())),
    };
    let (kind, queue, priority) =
        (job.lane.kind.to_string(), job.lane.queue.to_string(), job.lane.priority.to_string());
    let (payload, options) = (job.payload.to_string(), job.options.to_stored());
    Ok((
        id,
        [
            Some(id.to_string()),
            Some(kind),
            Some(queue),
            Some(priority),
            Some(payload),
            time,
            delay,
            options,
        ],
    ))
}

impl Client {
    /// Does what a worker would, so that jobs from transactions show even while none is running.
    ///
    /// A failure is no reason to refuse the read that follows: this client may only have the right to read.
    pub(super) async fn admit_staged(&self) {
        if let Err(error) = intake::admit_all(&*self.store).await {
            tracing::debug!(
                error = as_dyn(&error),
                "cannot admit the jobs that transactions have enqueued"
            );
        }
    }
}
