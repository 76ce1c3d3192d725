use std::os::unix::fs::MetadataExt;
use std::process::Command;

use crate::project::{Project, Run};

/// The store and the heartbeat lie outside the configuration's folder, whose name needs escaping.
fn spread_out() -> (Project, String) {
    let project = Project::empty();
    let settings = "store = 'sqlite://../data/jobs.db'\n[worker]\nheartbeat_file = '../run/beat'\nshutdown_timeout = '2m'";
    project.write("100% app/turno.toml", settings);
    ["data/note", "run/note"].iter().for_each(|file| project.write(file, ""));
    let unit = project
        .run(&["service", "--config", "100% app/turno.toml", "--writable", "out"])
        .succeeded();
    (project, unit)
}

#[test]
fn the_unit_runs_this_program_and_lets_it_write_and_drain() {
    let (project, unit) = spread_out();
    let root = project.path("").canonicalize().unwrap();
    let (owner, root) = (root.metadata().unwrap().uid(), root.display());
    let program = std::fs::canonicalize(env!("CARGO_BIN_EXE_turno")).unwrap();
    for line in [
        format!(r#"ExecStart={program:?} "work" "--config" "{root}/100%% app/turno.toml""#),
        format!("User={owner}"),
        format!("WorkingDirectory={root}/100%% app"),
        format!(r#"ReadWritePaths="{root}/data""#),
        format!(r#"ReadWritePaths="{root}/run""#),
        format!(r#"ReadWritePaths="{root}/out""#),
        "KillMode=mixed".into(),
        "TimeoutStopSec=125".into(),
    ] {
        assert!(unit.lines().any(|found| found == line), "no {line} in:\n{unit}");
    }
    assert!(!project.path("data/jobs.db").exists());
}

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_accepts_the_unit() {
    let (project, unit) = spread_out();
    project.write("turno.service", unit);
    let mut verify = Command::new("systemd-analyze");
    verify.args(["verify", "--recursive-errors=no"]).arg(project.path("turno.service"));
    let output = verify.output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn the_unit_keeps_the_store_that_was_chosen_and_never_shows_a_password() {
    let url = "postgres://app:hunter2@127.0.0.1:1/shop";
    let project = Project::with_config(&format!("store = '{url}'"));
    let from_file = project.run(&["service"]);
    let mut command = project.command(&["service", "--name", "shop"]);
    let from_variable = Run::from(command.env("TURNO_STORE", url).output().unwrap());
    assert!(!format!("{from_file:?} {from_variable:?}").contains("hunter2"));
    assert!(!from_file.succeeded().contains("EnvironmentFile"));
    assert!(from_variable.stderr.contains("TURNO_STORE=URL in /etc/shop.env"));
    assert!(from_variable.succeeded().contains("\nEnvironmentFile=/etc/shop.env\n"));

    let unit = project.run(&["service", "--store", "sqlite://other.db"]).succeeded();
    assert!(unit.contains(r#""--store" "sqlite:///"#) && unit.contains("/other.db\"\n"), "{unit}");
}

#[test]
fn a_missing_file_or_an_impossible_name_is_refused() {
    Project::empty().run(&["service"]).refused(1, &["there is no turno.toml"]);
    Project::with_config("").run(&["service", "--name", "a b"]).refused(1, &["name cannot be"]);
}
