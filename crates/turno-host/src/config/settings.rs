use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

/// As [`duration`], for an `Option<Duration>`.
pub use jiff::fmt::serde::unsigned_duration::optional as optional_duration;
/// For `#[serde(with = "turno_host::config::duration")]`: a `Duration` written as "30s" or "2h 30m".
pub use jiff::fmt::serde::unsigned_duration::required as duration;
use serde::Deserialize;

use crate::Host;
use crate::logging::Logging;

/// What an operator may want to change about a host. Embed it in your configuration, and give it to [`Host::settings`].
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// See [`Host::shutdown_timeout`].
    #[serde(with = "optional_duration")]
    pub shutdown_timeout: Option<Duration>,
    /// See [`Host::time_limit`].
    #[serde(with = "optional_duration")]
    pub time_limit: Option<Duration>,
    /// See [`Host::stall_timeout`].
    #[serde(with = "optional_duration")]
    pub stall_timeout: Option<Duration>,
    /// See [`Host::heartbeat_file`].
    pub heartbeat_file: Option<PathBuf>,
    /// See [`Host::health_tcp`].
    pub health_tcp: Option<SocketAddr>,
    /// See [`Host::health_http`].
    #[cfg(feature = "http")]
    pub health_http: Option<SocketAddr>,
    /// Not applied by [`Host::settings`]: call [`Logging::install`] early in `main`, so that no line is missed.
    pub log: Logging,
}

impl Host {
    /// Applies the settings that are set, over what earlier calls chose.
    pub fn settings(self, settings: &Settings) -> Self {
        let host = self
            .with(settings.shutdown_timeout, Self::shutdown_timeout)
            .with(settings.time_limit, Self::time_limit)
            .with(settings.stall_timeout, Self::stall_timeout)
            .with(settings.heartbeat_file.clone(), Self::heartbeat_file);
        #[cfg(feature = "http")]
        let host = host.with(settings.health_http, Self::health_http);
        host.with(settings.health_tcp, Self::health_tcp)
    }

    fn with<T>(self, setting: Option<T>, apply: fn(Self, T) -> Self) -> Self {
        setting.into_iter().fold(self, apply)
    }
}
