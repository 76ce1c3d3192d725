//! The crate's examples as real processes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) fn example(name: &str) -> Command {
    let tests = std::env::current_exe().unwrap();
    let program = tests.ancestors().nth(2).unwrap().join("examples").join(name);
    assert!(
        program.exists(),
        "run `cargo build -p turno-host --examples` first; a plain `cargo test` does"
    );
    let mut command = Command::new(program);
    command.env_clear();
    command
}

pub(crate) fn fault(name: &str) -> Command {
    let mut command = example("faults");
    command.env("FAULT", name);
    command
}

/// Killed when dropped. Its standard output and error are read as one.
pub(crate) struct Program {
    child: Child,
    lines: mpsc::Receiver<String>,
    pub(crate) seen: Vec<String>,
}

impl Program {
    pub(crate) fn spawn(command: &mut Command) -> Self {
        let (reader, writer) = io::pipe().unwrap();
        let child = command.stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap();
        // The command's own ends of the pipe would keep it open.
        command.stdout(Stdio::null()).stderr(Stdio::null());
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(reader).lines().try_for_each(|line| sender.send(line.unwrap()))
        });
        Self { child, lines, seen: vec![] }
    }

    pub(crate) fn next_line(&mut self) -> String {
        let line = self
            .lines
            .recv_timeout(PATIENCE)
            .unwrap_or_else(|_| panic!("no more after {:#?}", self.seen));
        self.seen.push(line.clone());
        line
    }

    /// The first line, past or future, that contains `text`.
    pub(crate) fn line(&mut self, text: &str) -> String {
        loop {
            if let Some(line) = self.seen.iter().find(|line| line.contains(text)) {
                return line.clone();
            }
            self.next_line();
        }
    }

    pub(crate) fn address(&mut self, setting: &str) -> String {
        self.line(&format!("setting=\"{setting}\"")).rsplit('=').next().unwrap().to_owned()
    }

    pub(crate) fn exchange(&mut self, request: &str) -> String {
        let address = self.address("health_http");
        let mut stream = TcpStream::connect(address).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response
    }

    pub(crate) fn get(&mut self, path: &str) -> String {
        self.exchange(&format!("GET {path} HTTP/1.1\r\nHost: test\r\n\r\n"))
    }

    pub(crate) fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub(crate) fn exit_code(&mut self) -> Option<i32> {
        eventually(|| self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().code()
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Polls, for what another process gives no notice of.
pub(crate) fn eventually(mut holds: impl FnMut() -> bool) {
    let began = std::time::Instant::now();
    while !holds() {
        assert!(began.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}
