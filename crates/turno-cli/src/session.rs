use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use turno::Client;

use crate::config::{Config, StoreUrl};
use crate::output::{self, Output};

/// The options that every command takes.
#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Globals {
    /// The store [default: `store` in the configuration, or sqlite://turno.db]
    // The value stays out of `--help`, because it may hold a password.
    #[arg(long, global = true, value_name = "URL", env = "TURNO_STORE", hide_env_values = true)]
    store: Option<String>,

    /// The configuration file [default: turno.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,

    /// Print one JSON object per line
    #[arg(long, global = true)]
    json: bool,
}

impl Globals {
    pub(crate) fn config_path(&self) -> &Path {
        self.config.as_deref().unwrap_or(Path::new("turno.toml"))
    }

    #[cfg(unix)]
    pub(crate) fn overrides_store(&self) -> bool {
        self.store.is_some()
    }

    pub(crate) fn output(&self) -> Output {
        Output::new(self.json)
    }
}

/// What a command works with: the configuration, the store's address and standard output.
pub(crate) struct Session {
    pub(crate) config: Config,
    pub(crate) store: StoreUrl,
    pub(crate) output: Output,
}

impl Session {
    pub(crate) fn new(globals: &Globals) -> Result<Self> {
        let path = globals.config_path();
        let config = match globals.config {
            None if !path.exists() => Config::absent(path)?,
            _ => Config::read(path)?,
        };
        let store = match &globals.store {
            Some(url) if url.trim().is_empty() => {
                bail!("--store or TURNO_STORE is empty; give a URL, or leave it out")
            }
            Some(url) => StoreUrl::new(url, &std::env::current_dir()?),
            None => config.store(),
        };
        Ok(Self { config, store, output: globals.output() })
    }

    /// For a command that only looks, where a new and empty store is likely to be a misspelt one.
    pub(crate) async fn connect_to_look(&self) -> Result<Client> {
        if let StoreUrl::File { path, .. } = &self.store
            && !path.exists()
        {
            output::note(&format!("{} did not exist, so it has no jobs", path.display()));
        }
        self.connect().await
    }

    pub(crate) async fn connect(&self) -> Result<Client> {
        Ok(turno::connect(&self.store.reveal()).await?)
    }
}
