use anyhow::{Context, Result, bail};
use tempfile::TempDir;
use turno::{Client, TemporarySchema};

use crate::config::StoreUrl;

/// An empty store that is as fast and as durable as the real one, and apart from it.
pub(super) struct Scratch {
    url: StoreUrl,
    place: Place,
}

/// What holds a scratch store, for each kind of store.
enum Place {
    /// A folder takes in SQLite's side files too.
    Folder(TempDir),
    Schema(TemporarySchema),
}

impl Scratch {
    pub(super) fn beside(real: &StoreUrl) -> Result<Self> {
        match real {
            StoreUrl::File { path, options } => {
                let parent = path.parent().unwrap_or(path);
                let folder =
                    TempDir::with_prefix_in("turno-bench-", parent).with_context(|| {
                        format!("cannot make a temporary store in {}", parent.display())
                    })?;
                let url = StoreUrl::File {
                    path: folder.path().join("jobs.db"),
                    options: options.clone(),
                };
                Ok(Self { url, place: Place::Folder(folder) })
            }
            StoreUrl::Other(url) if url.trim().to_lowercase().starts_with("postgres") => {
                let schema = TemporarySchema::beside(url)?;
                Ok(Self { url: StoreUrl::Other(schema.url().into()), place: Place::Schema(schema) })
            }
            StoreUrl::Other(_) => {
                bail!(
                    "`turno bench` needs a SQLite file or PostgreSQL as its store, such as `sqlite://turno.db`"
                )
            }
        }
    }

    /// The kind of store, as the result names it.
    pub(super) fn kind(&self) -> &'static str {
        match self.place {
            Place::Folder(_) => "sqlite",
            Place::Schema(_) => "postgres",
        }
    }

    pub(super) fn url(&self) -> &StoreUrl {
        &self.url
    }

    pub(super) async fn connect(&self) -> Result<Client> {
        Ok(turno::connect(&self.url.reveal()).await?)
    }

    /// Known only on PostgreSQL.
    pub(super) async fn wal_bytes(&self) -> Result<Option<u64>> {
        match &self.place {
            Place::Folder(_) => Ok(None),
            Place::Schema(schema) => Ok(Some(schema.wal_bytes().await?)),
        }
    }

    pub(super) async fn remove(self) -> Result<()> {
        match self.place {
            Place::Folder(folder) => folder.close().context("cannot remove the temporary store"),
            Place::Schema(schema) => {
                schema.remove().await.context("cannot remove the temporary store")
            }
        }
    }
}
