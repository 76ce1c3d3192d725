//! The options that reach the host: stopping, health and logs.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use turno::config::Settings;
use turno::logging::Format;

use crate::input::{address, time};

#[derive(clap::Args)]
#[command(next_help_heading = "Operation")]
pub(super) struct Hosting {
    /// How long running commands get after Ctrl+C or SIGTERM [default: that of [worker], or 25s]
    #[arg(long, value_name = "DURATION", value_parser = time::duration)]
    shutdown_timeout: Option<Duration>,

    /// With --until-empty, begin to stop after this long, and fail if jobs are left
    #[arg(long, value_name = "DURATION", value_parser = time::duration, requires = "until_empty")]
    time_limit: Option<Duration>,

    /// Rewrite this file every second while the worker is live, for `turno health`
    #[arg(long, value_name = "FILE")]
    heartbeat_file: Option<PathBuf>,

    /// Accept TCP connections at this address while the worker is live
    #[arg(long, value_name = "ADDR", value_parser = address)]
    health_tcp: Option<SocketAddr>,

    /// Serve /healthz, /readyz and /metrics at this address, without authentication
    #[arg(long, value_name = "ADDR", value_parser = address)]
    health_http: Option<SocketAddr>,

    /// The form of log lines: text, json or journald [default: that of [log], or text]
    #[arg(long, value_name = "FORMAT")]
    log_format: Option<Format>,

    /// The least level to log: error, warn, info or debug [default: that of [log], or info]
    #[arg(long, value_name = "FILTER")]
    log_filter: Option<String>,
}

impl Hosting {
    /// The file's `settings`, with each option that was given in its place.
    pub(super) fn over(&self, mut settings: Settings) -> Settings {
        settings.shutdown_timeout = self.shutdown_timeout.or(settings.shutdown_timeout);
        settings.time_limit = self.time_limit.or(settings.time_limit);
        settings.heartbeat_file = self.heartbeat_file.clone().or(settings.heartbeat_file);
        settings.health_tcp = self.health_tcp.or(settings.health_tcp);
        settings.health_http = self.health_http.or(settings.health_http);
        settings.log.format = self.log_format.unwrap_or(settings.log.format);
        settings.log.filter = self.log_filter.clone().unwrap_or(settings.log.filter);
        settings
    }
}
