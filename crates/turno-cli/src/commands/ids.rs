use anyhow::{Result, bail};
use serde::Serialize;
use turno::{Client, Error, JobId};

use crate::output::report;
use crate::session::Session;

/// The jobs that an operation applies to.
#[derive(clap::Args)]
pub(super) struct Ids {
    /// The ids of the jobs
    #[arg(value_name = "ID", required = true)]
    ids: Vec<JobId>,
}

#[derive(Serialize)]
struct Done {
    id: JobId,
    result: &'static str,
}

impl Ids {
    /// Applies `operation` to each job, and prints the word that it returns. A job that refuses does not stop the rest.
    pub(super) async fn apply(
        &self,
        session: &Session,
        operation: impl AsyncFn(&Client, JobId) -> Result<&'static str, Error>,
    ) -> Result<()> {
        let client = session.connect().await?;
        let mut refusals = 0;
        for &id in &self.ids {
            match operation(&client, id).await {
                Ok(result) => {
                    session.output.print(&Done { id, result }, |_| format!("{id} {result}"))?
                }
                Err(error) if self.ids.len() == 1 || matches!(error, Error::Store(_)) => {
                    bail!(error)
                }
                Err(refusal) => {
                    report(refusal);
                    refusals += 1;
                }
            }
        }
        if refusals > 0 {
            bail!("{refusals} of {} jobs could not be changed", self.ids.len());
        }
        Ok(())
    }
}
