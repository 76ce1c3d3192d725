use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;
use turno::health::{Probe, probe};

use crate::input::time;
use crate::session::{Globals, Session};

const EXAMPLES: &str = "Examples:
  turno health
  turno health --ready --heartbeat-file /run/turno/heartbeat

The status is 0 if the worker passes, and 1 if not. The store is never opened.";

/// Check a worker by its heartbeat file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Health {
    /// The worker's heartbeat file [default: that of [worker]]
    #[arg(long, value_name = "FILE")]
    heartbeat_file: Option<PathBuf>,

    /// Pass only if the worker is also taking jobs
    #[arg(long)]
    ready: bool,

    /// Fail if the file is older than this
    #[arg(long, value_name = "DURATION", value_parser = time::duration, default_value = "10s")]
    max_age: Duration,
}

impl Health {
    pub(crate) fn run(self, globals: &Globals) -> Result<()> {
        let file = self.heartbeat_file.map_or_else(|| configured_file(globals), Ok)?;
        let question = if self.ready { Probe::Ready } else { Probe::Live };
        let report = probe(file, question, self.max_age)?;
        let mut lines = report.lines();
        let value = json!({ "phase": lines.next(), "notes": lines.collect::<Vec<_>>() });
        globals.output().print(&value, |_| report.clone())
    }
}

fn configured_file(globals: &Globals) -> Result<PathBuf> {
    let config = Session::new(globals)?.config;
    config.host().heartbeat_file.with_context(|| {
        format!(
            "{} names no heartbeat file; set `heartbeat_file` under [worker], or give --heartbeat-file",
            config.source.path().display()
        )
    })
}
