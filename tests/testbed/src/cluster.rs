use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

/// PostgreSQL will not run as root.
const NOBODY: u32 = 65_534;

/// A PostgreSQL server of the test's own, from the programs in `TURNO_TEST_POSTGRES_BIN`. It ends when dropped.
#[derive(Debug)]
pub struct Cluster {
    /// Its URL.
    pub url: String,
    folder: TempDir,
    port: u16,
    user: Option<u32>,
}

impl Cluster {
    /// Creates and starts one.
    pub fn create() -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let user = (folder.path().metadata().expect("a folder").uid() == 0).then_some(NOBODY);
        chown(folder.path(), user, user).expect("a folder of our own");
        // Below the ports that the system hands out, so that it is still free after a restart.
        let mut ports = std::iter::repeat_with(|| fastrand::u16(12_000..20_000));
        let port = ports
            .find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok())
            .expect("a free port");

        let cluster = Self {
            url: format!("postgres://postgres@127.0.0.1:{port}/postgres"),
            folder,
            port,
            user,
        };
        cluster.must(
            "initdb",
            &["--username=postgres", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"],
        );
        cluster.start();
        cluster
    }

    /// Starts it again, and waits until it answers.
    pub fn start(&self) {
        let options = format!("--options=-h 127.0.0.1 -p {} -k ''", self.port);
        self.must("pg_ctl", &["start", "--wait", "--log=server.log", &options]);
    }

    /// Ends it without a checkpoint, as a crash would.
    pub fn crash(&self) {
        self.must("pg_ctl", &["stop", "--wait", "--mode=immediate"]);
    }

    /// Brings it back as a read-only standby, as happens to a primary in a failover.
    pub fn demote(&self) {
        self.must("pg_ctl", &["stop", "--wait", "--mode=fast"]);
        fs::write(self.folder.path().join("data/standby.signal"), "").expect("a file of our own");
        self.start();
    }

    /// Makes the standby a primary again.
    pub fn promote(&self) {
        self.must("pg_ctl", &["promote", "--wait"]);
    }

    fn must(&self, program: &str, arguments: &[&str]) {
        let output = self.run(program, arguments);
        assert!(
            output.status.success(),
            "{program} {arguments:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }

    fn run(&self, program: &str, arguments: &[&str]) -> Output {
        let bin = std::env::var("TURNO_TEST_POSTGRES_BIN")
            .expect("TURNO_TEST_POSTGRES_BIN, which scripts/test sets");
        let mut command = Command::new(Path::new(&bin).join(program));
        command
            .args(arguments)
            .env("PGDATA", self.folder.path().join("data"))
            .current_dir(&self.folder);
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command.stdin(Stdio::null()).output().expect("PostgreSQL's programs")
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.run("pg_ctl", &["stop", "--wait", "--mode=immediate"]);
    }
}
