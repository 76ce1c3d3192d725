use std::collections::BTreeSet;
use std::time::Duration;

use super::STOP_MARGIN;

/// A hardened systemd unit for a program that calls [`Host::run`](crate::Host::run).
#[derive(Clone, Debug)]
#[must_use = "a unit does nothing until it is rendered"]
pub struct Unit {
    name: String,
    command: Vec<String>,
    user: Option<String>,
    directory: Option<String>,
    writable: Vec<String>,
    environment_file: Option<String>,
    shutdown_timeout: Duration,
}

/// A value that cannot stand in a unit file.
#[derive(Debug, thiserror::Error)]
#[error("the service's {setting} cannot be {value:?}: it must be {rule}")]
pub struct UnitError {
    setting: &'static str,
    value: String,
    rule: &'static str,
}

impl Unit {
    /// A unit that runs `command` (a program's absolute path, then its arguments) as a user that systemd makes up, in
    /// `/var/lib/NAME`, which is all that it may write to.
    pub fn new(name: impl Into<String>, command: impl IntoIterator<Item: Into<String>>) -> Self {
        Self {
            name: name.into(),
            command: command.into_iter().map(Into::into).collect(),
            user: None,
            directory: None,
            writable: vec![],
            environment_file: None,
            shutdown_timeout: Duration::from_secs(25),
        }
    }

    /// Runs as this existing user.
    pub fn user(mut self, user: impl Into<String>) -> Self {
        self.user = Some(user.into());
        self
    }

    /// Runs in this directory, and may write to it. Set a [`user`](Self::user) who has the right to.
    pub fn working_directory(mut self, path: impl Into<String>) -> Self {
        self.directory = Some(path.into());
        self
    }

    /// May also write in this directory, which must exist when the service starts.
    pub fn writable(mut self, path: impl Into<String>) -> Self {
        self.writable.push(path.into());
        self
    }

    /// Takes environment variables from this file, which must exist. Secrets belong there: anyone can read a unit.
    pub fn environment_file(mut self, path: impl Into<String>) -> Self {
        self.environment_file = Some(path.into());
        self
    }

    /// The host's shutdown timeout, if it is not the default.
    pub fn shutdown_timeout(mut self, timeout: Duration) -> Self {
        self.shutdown_timeout = timeout;
        self
    }

    /// The text of the unit file.
    ///
    /// # Errors
    ///
    /// If a name or a path is one that systemd would refuse or misread.
    pub fn render(&self) -> Result<String, UnitError> {
        let name = identifier("name", &self.name)?;
        let program = quoted(path("program", self.command.first().map_or("", String::as_str))?);
        let arguments = self.command.iter().skip(1).map(|word| quoted(word).replace('$', "$$"));
        let command = [program].into_iter().chain(arguments).collect::<Vec<_>>().join(" ");
        let user = match &self.user {
            Some(user) => format!("User={}", identifier("user", user)?),
            None => "DynamicUser=yes".into(),
        };
        let paths = self.paths(name)?.join("\n");
        let stop_seconds = self.shutdown_timeout.saturating_add(STOP_MARGIN).as_secs();
        let hardening = include_str!("hardening.conf");
        Ok(format!(
            "\
[Unit]
Description={name}
Wants=network-online.target
After=network-online.target

[Service]
Type=notify
ExecStart={command}
Restart=on-failure
RestartSec=5
WatchdogSec=30
TimeoutStopSec={stop_seconds}
# Only the host gets SIGTERM, so the processes that its handlers started can finish.
KillMode=mixed
# One of them running out of memory does not stop the host.
OOMPolicy=continue

{user}
StateDirectory={name}
RuntimeDirectory={name}
{paths}

{hardening}
[Install]
WantedBy=multi-user.target
"
        ))
    }

    fn paths(&self, name: &str) -> Result<Vec<String>, UnitError> {
        let bare = |setting, value| Ok(path(setting, value)?.replace('%', "%%"));
        let mut lines = vec![match &self.directory {
            Some(directory) => {
                format!("WorkingDirectory={}", bare("working directory", directory)?)
            }
            None => format!("WorkingDirectory=%S/{name}"),
        }];
        for directory in BTreeSet::from_iter(self.directory.iter().chain(&self.writable)) {
            lines
                .push(format!("ReadWritePaths={}", quoted(path("writable directory", directory)?)));
        }
        if let Some(file) = &self.environment_file {
            lines.push(format!("EnvironmentFile={}", bare("environment file", file)?));
        }
        Ok(lines)
    }
}

fn identifier<'a>(setting: &'static str, value: &'a str) -> Result<&'a str, UnitError> {
    let valid = value.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && value.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    let rule = "letters and digits, with any `-`, `_` or `.` among them";
    valid.then_some(value).ok_or_else(|| UnitError { setting, value: value.into(), rule })
}

fn path<'a>(setting: &'static str, value: &'a str) -> Result<&'a str, UnitError> {
    let valid = value.starts_with('/')
        && !value.ends_with(' ')
        && !value.split('/').any(|part| part == "..")
        && !value.contains(|c: char| c.is_control() || "\\\"'".contains(c));
    let rule =
        "an absolute path without `..`, quotes, backslashes, control characters or a final space";
    valid.then_some(value).ok_or_else(|| UnitError { setting, value: value.into(), rule })
}

fn quoted(word: &str) -> String {
    let escape = |c: char| match c {
        '%' => "%%".into(),
        '"' | '\\' => format!("\\{c}"),
        _ if c.is_ascii_control() => format!("\\x{:02x}", u32::from(c)),
        _ => c.to_string(),
    };
    format!("\"{}\"", word.chars().map(escape).collect::<String>())
}
