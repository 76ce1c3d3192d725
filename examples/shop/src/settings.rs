//! What can be configured: in `shop.toml`, as `SHOP__MAIL__SMTP=…`, or as `--mail.smtp=…`.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;

#[derive(Deserialize)]
#[serde(default)]
pub(crate) struct Settings {
    /// The one database that holds both orders and jobs.
    pub(crate) database: Option<String>,
    /// Where the API listens.
    pub(crate) listen: SocketAddr,
    /// How many jobs one process runs at once.
    pub(crate) concurrency: usize,
    /// How long a process may be silent before the others take over its jobs.
    #[serde(with = "turno::config::duration")]
    pub(crate) lease: Duration,
    pub(crate) mail: MailSettings,
    /// Logging, health ports and the shutdown timeout.
    pub(crate) host: turno::config::Settings,
}

#[derive(Deserialize)]
#[serde(default)]
pub(crate) struct MailSettings {
    /// Such as `smtps://user:password@host`. Without it, each email becomes a file in `folder`.
    pub(crate) smtp: Option<String>,
    pub(crate) folder: PathBuf,
    pub(crate) from: String,
    /// Who gets reports and alerts.
    pub(crate) staff: String,
}

impl Settings {
    pub(crate) fn database(&self) -> &str {
        self.database.as_deref().unwrap_or("sqlite://shop.db")
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            database: None,
            listen: (Ipv4Addr::LOCALHOST, 8080).into(),
            concurrency: 16,
            lease: Duration::from_secs(12),
            mail: MailSettings::default(),
            host: turno::config::Settings::default(),
        }
    }
}

impl Default for MailSettings {
    fn default() -> Self {
        Self {
            smtp: None,
            folder: "shop-mail".into(),
            from: "orders@shop.example".into(),
            staff: "staff@shop.example".into(),
        }
    }
}
