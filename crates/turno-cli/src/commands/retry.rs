use anyhow::Result;

use super::ids::Ids;
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  turno retry 019b7f3a-5c1e-7d42-9a6b-3f8e2c41d7b5
  turno jobs --state dead --json | jq -r .id | xargs turno retry";

/// Make dead, cancelled or scheduled jobs ready now
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Retry {
    #[command(flatten)]
    jobs: Ids,
}

impl Retry {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        self.jobs.apply(session, async |client, id| client.retry(id).await.map(|()| "ready")).await
    }
}
