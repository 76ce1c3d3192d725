use anyhow::Result;
use turno::Cancellation;

use super::ids::Ids;
use crate::session::Session;

/// Cancel jobs, even ones that are running on another server
#[derive(clap::Args)]
#[command(after_help = "Example:\n  turno cancel 019b7f3a-5c1e-7d42-9a6b-3f8e2c41d7b5")]
pub(crate) struct Cancel {
    #[command(flatten)]
    jobs: Ids,
}

impl Cancel {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let word = |cancellation| match cancellation {
            Cancellation::Cancelled => "cancelled",
            Cancellation::Requested => "cancelling",
        };
        self.jobs.apply(session, async |client, id| client.cancel(id).await.map(word)).await
    }
}
