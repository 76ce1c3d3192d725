use anyhow::Result;

use super::ids::Ids;
use crate::session::Session;

/// Remove jobs that are not running, with their history
#[derive(clap::Args)]
#[command(after_help = "Example:\n  turno delete 019b7f3a-5c1e-7d42-9a6b-3f8e2c41d7b5")]
pub(crate) struct Delete {
    #[command(flatten)]
    jobs: Ids,
}

impl Delete {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        self.jobs
            .apply(session, async |client, id| client.delete(id).await.map(|()| "deleted"))
            .await
    }
}
