//! A second process for a test to kill. It runs the same test, which asks [`role`] which of the two it is.

use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, io, thread};

const DATABASE: &str = "TURNO_TEST_CHILD_DATABASE";

/// In a child, the database that it is to use.
pub(crate) fn role() -> Option<PathBuf> {
    let path = env::var_os(DATABASE)?;
    // Its input closes when the parent ends, however that happens.
    thread::spawn(|| {
        drop(io::read_to_string(io::stdin()));
        process::exit(1);
    });
    Some(path.into())
}

pub(crate) struct Child(process::Child);

impl Child {
    pub(crate) fn spawn(test: &str, database: &Path) -> Self {
        let mut command = Command::new(env::current_exe().unwrap());
        command.args(["--exact", test, "--nocapture"]).env(DATABASE, database);
        Self(command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap())
    }

    /// Sends SIGKILL as soon as the child has brought `condition` about.
    pub(crate) async fn kill_when(mut self, condition: impl AsyncFn() -> bool) {
        let deadline = Instant::now() + Duration::from_mins(2);
        while !condition().await {
            assert_eq!(self.0.try_wait().unwrap(), None, "the child ended by itself");
            assert!(Instant::now() < deadline, "the child is stuck");
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}
