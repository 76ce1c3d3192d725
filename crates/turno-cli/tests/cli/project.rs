//! A folder to run `turno` in.

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::process::{Background, eventually};

pub(crate) struct Project(TempDir);

/// A `turno` process that has ended.
#[derive(Debug)]
pub(crate) struct Run {
    pub(crate) status: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Project {
    pub(crate) fn empty() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn with_config(config: &str) -> Self {
        let project = Self::empty();
        project.write("turno.toml", config);
        project
    }

    /// With one kind, `job`, which runs `script` in a shell and has these further `settings`.
    pub(crate) fn with_script(script: &str, settings: &str) -> Self {
        Self::with_config(&format!(
            "[jobs.job]\ncommand = ['sh', '-c', '''{script} ''']\n{settings}"
        ))
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    /// The whole lines that the file has so far.
    pub(crate) fn lines(&self, name: &str) -> Vec<String> {
        let text = std::fs::read_to_string(self.path(name)).unwrap_or_default();
        text.split_inclusive('\n')
            .filter_map(|line| Some(line.strip_suffix('\n')?.into()))
            .collect()
    }

    pub(crate) fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
    }

    /// The process ids on the first line of a file, once a command has written it.
    pub(crate) fn await_pids(&self, name: &str) -> Vec<i32> {
        eventually(name, || !self.lines(name).is_empty());
        self.lines(name)[0].split(' ').map(|pid| pid.parse().unwrap()).collect()
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_turno"));
        command.args(arguments).current_dir(self.0.path()).env_remove("TURNO_STORE");
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Run {
        self.command(arguments).output().unwrap().into()
    }

    pub(crate) fn pipe(&self, input: impl AsRef<[u8]>, arguments: &[&str]) -> Run {
        let mut command = self.command(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        // A refusal may come before the end of the input.
        drop(child.stdin.take().unwrap().write_all(input.as_ref()));
        child.wait_with_output().unwrap().into()
    }

    /// Runs a command that must succeed, with `--json`.
    #[track_caller]
    pub(crate) fn json(&self, arguments: &[&str]) -> Vec<Value> {
        let lines = self.run(&[arguments, &["--json"]].concat()).lines();
        lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub(crate) fn enqueue(&self, arguments: &[&str]) -> String {
        self.run(&[&["enqueue"], arguments].concat()).lines().remove(0)
    }

    #[track_caller]
    pub(crate) fn show(&self, id: &str) -> Value {
        self.json(&["show", id]).remove(0)
    }

    pub(crate) fn count(&self, state: &str) -> u64 {
        self.json(&["stats"])[0][state].as_u64().unwrap()
    }

    #[track_caller]
    pub(crate) fn drain(&self) -> String {
        self.run(&["work", "--until-empty"]).succeeded()
    }

    /// Enqueues one `job`, works until it has ended, and shows it.
    #[track_caller]
    pub(crate) fn work_one(&self, payload: &str) -> Value {
        let id = self.pipe(payload, &["enqueue", "job", "--file", "-"]).lines().remove(0);
        self.drain();
        self.show(&id)
    }

    pub(crate) fn start_worker(&self) -> Background {
        Background::start(&mut self.command(&["work"]))
    }

    #[track_caller]
    pub(crate) fn await_state(&self, id: &str, state: &str) -> Value {
        eventually(state, || self.show(id)["state"] == state);
        self.show(id)
    }
}

impl Run {
    #[track_caller]
    pub(crate) fn succeeded(self) -> String {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub(crate) fn lines(self) -> Vec<String> {
        self.succeeded().lines().map(str::to_owned).collect()
    }

    /// Asserts that it printed no result, and an error with each of these `parts`.
    #[track_caller]
    pub(crate) fn refused(&self, status: i32, parts: &[&str]) {
        assert_eq!((self.status, &*self.stdout), (Some(status), ""), "{}", self.stderr);
        for part in parts {
            assert!(self.stderr.contains(part), "no {part:?} in: {}", self.stderr);
        }
    }
}

impl From<Output> for Run {
    fn from(Output { status, stdout, stderr }: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: status.code(), stdout: text(stdout), stderr: text(stderr) }
    }
}

/// One field of each object.
pub(crate) fn column<'a>(objects: impl IntoIterator<Item = &'a Value>, field: &str) -> Value {
    objects.into_iter().map(|object| object[field].clone()).collect()
}

/// How each of a job's runs ended.
pub(crate) fn outcomes(job: &Value) -> Value {
    column(job["history"].as_array().unwrap(), "outcome")
}
