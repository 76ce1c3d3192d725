//! One call that sends `tracing` events to standard error or to journald.

use std::io::{self, IsTerminal};
use std::str::FromStr;

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use tracing_subscriber::{fmt, registry};

/// How and what to log.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "config", derive(serde::Deserialize), serde(default, deny_unknown_fields))]
pub struct Logging {
    /// The default is text.
    pub format: Format,
    /// A level, then any exceptions by module: `warn,shop=debug`. The default is `info`.
    pub filter: String,
}

/// The form of log lines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "config", derive(serde::Deserialize), serde(try_from = "String"))]
pub enum Format {
    /// Lines for people, on standard error.
    #[default]
    Text,
    /// One JSON object a line, on standard error.
    Json,
    /// Structured entries in systemd's journal.
    Journald,
}

/// Why logging could not be set up.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct LoggingError(String);

impl FromStr for Format {
    type Err = LoggingError;

    fn from_str(name: &str) -> Result<Self, LoggingError> {
        match &*name.trim().to_lowercase() {
            "text" => Ok(Self::Text),
            "json" => Ok(Self::Json),
            "journald" => Ok(Self::Journald),
            _ => Err(LoggingError(format!(
                r#"{name:?} is not a log format; use "text", "json" or "journald""#
            ))),
        }
    }
}

impl TryFrom<String> for Format {
    type Error = LoggingError;

    fn try_from(name: String) -> Result<Self, LoggingError> {
        name.parse()
    }
}

impl Default for Logging {
    fn default() -> Self {
        Self { format: Format::Text, filter: "info".into() }
    }
}

impl Logging {
    /// Makes this the logger of the process.
    ///
    /// # Errors
    ///
    /// If the filter is malformed, journald is not there, or the process has a logger already.
    pub fn install(&self) -> Result<(), LoggingError> {
        let lines = fmt::layer().with_writer(io::stderr);
        let output = match self.format {
            Format::Text if io::stderr().is_terminal() => lines.boxed(),
            Format::Text => lines.with_ansi(false).boxed(),
            Format::Json => lines.json().flatten_event(true).boxed(),
            Format::Journald => journald()
                .map_err(|error| LoggingError(format!("`log.format` is \"journald\", which cannot be reached ({error}); use \"text\" or \"json\"")))?
                .boxed(),
        };
        let installed = registry().with(output).with(self.targets()?).try_init();
        installed.map_err(|error| LoggingError(format!("cannot install the logger: {error}")))
    }

    fn targets(&self) -> Result<Targets, LoggingError> {
        // A misspelt level would parse as the name of a module, and silence everything else.
        let filter = self.filter.replace(' ', "");
        // And an empty directive would parse as the level `error`.
        let directives: Vec<_> = filter.split(',').filter(|part| !part.is_empty()).collect();
        let targets =
            directives.join(",").parse::<Targets>().ok().filter(|_| !directives.is_empty());
        targets.filter(|targets| targets.default_level().is_some()).ok_or_else(|| {
            LoggingError(format!(
                "`log.filter` is {:?}; give a level (off, error, warn, info, debug or trace) and then any exceptions, as in \"warn,shop=debug\"",
                self.filter
            ))
        })
    }
}

#[cfg(unix)]
fn journald() -> io::Result<tracing_journald::Layer> {
    tracing_journald::layer()
}

#[cfg(not(unix))]
fn journald() -> io::Result<tracing_subscriber::layer::Identity> {
    Err(io::ErrorKind::Unsupported.into())
}
