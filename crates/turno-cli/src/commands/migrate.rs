use anyhow::Result;
use serde_json::json;

use crate::session::Session;

/// Create the store's schema, or bring it up to date
#[derive(clap::Args)]
#[command(after_help = "Example:\n  turno migrate --store sqlite:///var/lib/shop/jobs.db")]
pub(crate) struct Migrate;

impl Migrate {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        // Connecting migrates. This command lets a role with the rights for it go first.
        let store = session.connect().await?.store().describe();
        session
            .output
            .print(&json!({ "store": store }), |_| format!("The schema of {store} is up to date."))
    }
}
