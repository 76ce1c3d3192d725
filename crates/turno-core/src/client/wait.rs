use std::time::Duration;

use super::Client;
use crate::{Error, Job, JobId, JobInfo, JobState};

const LONGEST_PAUSE: Duration = Duration::from_millis(250);

impl Client {
    /// Waits until a job has ended, in any way, and returns it. Cancel safe: put a timeout around it as you need.
    ///
    /// # Errors
    ///
    /// [`Error::NotFound`], or a lasting error of the store. A transient one is waited out.
    pub async fn wait(&self, id: JobId) -> Result<JobInfo, Error> {
        let mut pause = Duration::from_millis(1);
        loop {
            match self.get(id).await {
                Ok(job) if !job.state.has_ended() => {}
                Err(Error::Store(error)) if error.is_transient() => {}
                result => return result,
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 3 / 2).min(LONGEST_PAUSE);
        }
    }

    /// Waits until a job of type `J` has succeeded, and returns its output. Cancel safe.
    ///
    /// # Errors
    ///
    /// [`Error::Unsuccessful`] if it dies or is cancelled, [`Error::Invalid`] if it is not a `J` or its output does not
    /// decode, and those of [`wait`](Self::wait).
    pub async fn output<J: Job>(&self, id: JobId) -> Result<J::Output, Error> {
        let job = self.wait(id).await?;
        if job.kind != J::KIND && !J::ALIASES.contains(&job.kind.as_str()) {
            return Err(Error::invalid(
                "job type",
                format!("job {id} is of kind `{}`, not `{}`", job.kind, J::KIND),
            ));
        }
        if job.state != JobState::Succeeded {
            return Err(Error::Unsuccessful { id: job.id, state: job.state, error: job.error });
        }
        serde_json::from_str(job.output.as_ref().map_or("null", |output| output.as_str())).map_err(
            |error| Error::invalid("output", format!("that of job {id} does not decode: {error}")),
        )
    }
}
