//! What the API and the jobs share.

use anyhow::Context;
use turno::{Client, State};

use crate::database::Database;
use crate::mailer::Mailer;
use crate::settings::Settings;

/// The shop's connections. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Shop {
    pub(crate) jobs: Client,
    pub(crate) db: Database,
    pub(crate) mailer: Mailer,
}

impl Shop {
    pub(crate) async fn open(settings: &Settings) -> anyhow::Result<Self> {
        let url = settings.database();
        Ok(Self {
            mailer: Mailer::new(&settings.mail)?,
            // Turno goes first, because it creates a SQLite file that is missing.
            jobs: turno::connect(url).await?,
            db: Database::open(url).await.context("cannot open the shop's database")?,
        })
    }

    /// While this fails, the process is not ready.
    pub(crate) async fn check(State(shop): State<Self>) -> sqlx::Result<()> {
        sqlx::query("SELECT 1 FROM products LIMIT 1").execute(&shop.db.pool).await.map(drop)
    }
}
