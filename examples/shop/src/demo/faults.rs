//! Middleware that makes things go wrong on purpose.

use turno::{CurrentJob, Failure, Job, Next};

use crate::jobs::{IssueInvoice, ReserveStock, SendConfirmation};

pub(super) async fn simulate(job: CurrentJob, next: Next) -> Result<(), Failure> {
    match (job.kind().as_str(), job.context().attempt()) {
        (SendConfirmation::KIND, 1) => Err("simulated: the mail server is down".into()),
        (IssueInvoice::KIND, 1 | 2) => Err("simulated: the database dropped the connection".into()),
        (ReserveStock::KIND, _) => {
            next.run().await?;
            // The job committed its own completion, so this leads to no retry, and the stock is taken once.
            let fault = "simulated: an error after the commit";
            job.context().log(format!("{fault}, which undoes nothing"));
            Err(fault.into())
        }
        _ => next.run().await,
    }
}
