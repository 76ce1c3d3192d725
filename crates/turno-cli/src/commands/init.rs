use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::json;

use crate::session::Globals;

const TEMPLATE: &str = include_str!("init.toml");

const COMMAND: &str = if cfg!(windows) {
    r#"["powershell", "-NoProfile", "-Command", "'Hello, ' + $input"]"#
} else {
    r#"["sh", "-c", 'echo "Hello, $(cat)"']"#
};

const NEXT_STEPS: &str = r#"Try its job:
  turno enqueue greet '{"name": "Ada"}'
  turno work --until-empty
  turno jobs"#;

/// Write a commented turno.toml with one working job
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  turno init\n  turno init --config /etc/turno/turno.toml")]
pub(crate) struct Init;

impl Init {
    pub(crate) fn run(self, globals: &Globals) -> Result<()> {
        let (path, file) = (globals.config_path(), globals.config_path().display());
        match create(path, &TEMPLATE.replace("COMMAND", COMMAND)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!("{file} already exists; move it away, or name another file with --config")
            }
            created => created.with_context(|| format!("cannot write {file}"))?,
        }
        globals.output().print(&json!({ "created": file.to_string() }), |_| {
            format!("Wrote {file}. {NEXT_STEPS}")
        })
    }
}

/// Writes the whole of a new file, or nothing.
fn create(path: &Path, text: &str) -> io::Result<()> {
    let mut file = std::fs::File::create_new(path)?;
    file.write_all(text.as_bytes()).inspect_err(|_| drop(std::fs::remove_file(path)))
}
