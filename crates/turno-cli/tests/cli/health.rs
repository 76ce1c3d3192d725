//! What a worker tells probes, scrapers and systemd.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::net::UnixDatagram;
use std::process::Command;
use std::time::{Duration, SystemTime};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::process::{Background, PATIENCE, eventually};
use crate::project::Project;

/// A command that runs until the test writes the file `release`.
const HELD: &str = "echo $$ >> started; until [ -e release ]; do sleep 0.05; done";

fn listening(worker: &Background, setting: &str) -> String {
    let line = worker.await_log(&format!("setting=\"{setting}\""));
    line.rsplit('=').next().unwrap().into()
}

fn get(address: &str, path: &str) -> (u16, String) {
    let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
    write!(stream, "GET {path} HTTP/1.1\r\n\r\n").unwrap();
    stream.read_to_string(&mut response).unwrap();
    (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.into())
}

#[test]
fn a_drain_fails_readiness_but_not_liveness_and_the_heartbeat_goes_with_the_worker() {
    let settings = "[worker]\nheartbeat_file = 'beat'\nshutdown_timeout = '10m'\n\
                    health_tcp = '127.0.0.1:0'\nhealth_http = '127.0.0.1:0'";
    let project = Project::with_script(HELD, settings);
    let passes = |options: &[&str]| {
        project.run(&[&["health", "--max-age=5m"], options].concat()).status == Some(0)
    };
    project.enqueue(&["job"]);
    let mut worker = project.start_worker();
    let (tcp, http) = (listening(&worker, "health_tcp"), listening(&worker, "health_http"));
    project.await_pids("started");
    eventually("readiness", || passes(&["--ready"]));
    assert_eq!(get(&http, "/readyz"), (200, "running\n".into()));

    worker.signal(Signal::TERM);
    eventually("the drain", || !passes(&["--ready"]));
    assert_eq!(
        project.json(&["health", "--max-age=5m"]),
        [json!({"phase": "stopping", "notes": []})]
    );
    assert_eq!((get(&http, "/healthz").0, get(&http, "/readyz").0), (200, 503));
    TcpStream::connect(tcp).unwrap();

    project.write("release", "");
    assert_eq!(worker.await_exit(), Some(0));
    assert!(!project.path("beat").exists() && !passes(&[]));
    assert_eq!(project.count("succeeded"), 1);
}

#[test]
fn the_probe_says_why_it_fails_and_creates_no_store() {
    let project = Project::empty();
    project.run(&["health"]).refused(1, &["turno.toml names no heartbeat file"]);
    project.write("app/turno.toml", "[worker]\nheartbeat_file = 'beat'");
    let probe = || project.run(&["health", "--config", "app/turno.toml", "--max-age", "1h"]);
    probe().refused(1, &["app/beat", "is the host running"]);

    project.write("app/beat", "ready\nrunning\n");
    assert_eq!(probe().succeeded(), "running\n");
    let beat = std::fs::File::open(project.path("app/beat")).unwrap();
    beat.set_modified(SystemTime::now() - Duration::from_hours(2)).unwrap();
    probe().refused(1, &["stuck or gone"]);
    project.run(&["health", "--heartbeat-file", "app/beat", "--max-age", "3h"]).succeeded();

    assert_eq!(project.files(), ["app"]);
    assert_eq!(std::fs::read_dir(project.path("app")).unwrap().count(), 2);
}

#[test]
fn options_outrank_the_file_and_their_paths_start_from_the_working_directory() {
    let project = Project::empty();
    let settings =
        "[jobs.job]\ncommand = ['true']\n[worker]\nheartbeat_file = 'beat'\n[log]\nfilter = 'off'";
    project.write("app/turno.toml", settings);
    let work = ["work", "--config", "app/turno.toml"];
    let options = ["--heartbeat-file=beat", "--log-format=json", "--log-filter=info"];

    let worker = Background::start(project.command(&work).args(options));
    let line: Value = serde_json::from_str(&worker.await_log(r#""host":"turno""#)).unwrap();
    assert_eq!(line["message"], "started");
    assert!(project.path("beat").exists() && !project.path("app/beat").exists());

    let _worker = Background::start(&mut project.command(&work));
    eventually("the file's heartbeat", || project.path("app/beat").exists());
}

#[test]
fn a_mistake_in_the_settings_is_named_and_costs_no_file() {
    for (setting, parts) in [
        ("health_http = 9090", &["line 4", "127.0.0.1:9090"][..]),
        ("health_tcp = 'localhost:9090'", &["line 4", "not an IP address"]),
        ("heartbeat = 'beat'", &["line 4", "did you mean `heartbeat_file`"]),
        ("lease = '2h'", &["lease", "between 100 ms and 1 hour"]),
        ("heartbeat_file = 'turno.db'", &["not a heartbeat file"]),
    ] {
        let project = Project::with_script("true", &format!("[worker]\n{setting}"));
        project.run(&["work", "--until-empty"]).refused(1, parts);
    }
    let project = Project::with_script("true", "");
    project.run(&["work", "--time-limit", "1s"]).refused(2, &["--until-empty"]);
    project.run(&["work", "--health-http", ":80"]).refused(2, &["not an IP address"]);
}

#[test]
fn the_time_limit_fails_a_run_that_leaves_jobs_and_spends_no_attempt() {
    let project =
        Project::with_script(HELD, "[worker]\ntime_limit = '1s'\nshutdown_timeout = '10m'");
    let id = project.enqueue(&["job"]);

    let run = project.run(&["work", "--until-empty", "--shutdown-timeout", "100ms"]);
    assert_eq!(run.status, Some(1));
    assert!(run.stdout.starts_with("Remaining: 1 ready."), "{run:?}");
    assert!(run.stderr.contains("the time limit of 1s"), "{run:?}");

    project.write("release", "");
    project.run(&["work", "--until-empty", "--time-limit", "1h"]).succeeded();
    assert_eq!(project.show(&id)["attempts"], 1);
}

#[test]
fn systemd_hears_from_the_worker_and_commands_cannot_speak_for_it() {
    let script = r#"printf %s "${NOTIFY_SOCKET-none} ${WATCHDOG_USEC-none}""#;
    // With a command running, the drain lasts long enough to be told of.
    let settings =
        format!("[jobs.held]\ncommand = ['sh', '-c', '{HELD}']\n[worker]\nshutdown_timeout = '1m'");
    let project = Project::with_script(script, &settings);
    let id = project.enqueue(&["job"]);
    project.enqueue(&["held"]);
    let socket = UnixDatagram::bind(project.path("notify")).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let await_message = |text: &str| loop {
        let mut buffer = [0; 4096];
        let length = socket.recv(&mut buffer).unwrap();
        let message = String::from_utf8_lossy(&buffer[..length]).into_owned();
        if message.contains(text) {
            break message;
        }
    };
    let mut command = project.command(&["work"]);
    command.env("NOTIFY_SOCKET", project.path("notify")).env("WATCHDOG_USEC", "3000000");
    let mut worker = Background::start(&mut command);

    assert!(await_message("READY=1").contains("STATUS=running"));
    await_message("WATCHDOG=1");
    assert_eq!(project.await_state(&id, "succeeded")["output"], "none none");
    project.await_pids("started");
    worker.signal(Signal::TERM);
    assert!(await_message("STOPPING=1").contains("EXTEND_TIMEOUT_USEC=65000000\n"));
    project.write("release", "");
    assert_eq!(worker.await_exit(), Some(0));
}

/// The metrics of a worker with one slot that has seen a success and a failure, runs a third job and has a fourth to do.
fn scrape_of_a_busy_worker() -> String {
    let others = "[jobs.good]\ncommand = ['true']\n[jobs.bad]\ncommand = ['false']\nattempts = 1";
    let project = Project::with_script(HELD, others);
    for (kind, priority) in [("good", "1"), ("bad", "1"), ("job", "0"), ("job", "0")] {
        project.enqueue(&[kind, "--priority", priority]);
    }
    let work = ["work", "--concurrency=1", "--health-http=127.0.0.1:0"];
    let worker = Background::start(&mut project.command(&work));
    let address = listening(&worker, "health_http");
    project.await_pids("started");
    let mut scrape = String::new();
    eventually("the queue to be measured", || {
        scrape = get(&address, "/metrics").1;
        scrape.contains("turno_queue_length{queue=\"default\"} 1\n")
    });
    scrape
}

#[test]
fn metrics_show_the_runs_and_the_queue() {
    let scrape = scrape_of_a_busy_worker();
    let value = |series: &str| -> f64 {
        let value = scrape.lines().find_map(|line| line.strip_prefix(series));
        value.unwrap_or_else(|| panic!("no {series} in {scrape}")).trim().parse().unwrap()
    };
    for (series, expected) in [
        (r#"turno_runs_total{kind="good",outcome="succeeded"}"#, 1.0),
        (r#"turno_runs_total{kind="bad",outcome="succeeded"}"#, 0.0),
        (r#"turno_runs_total{kind="bad",outcome="failed"}"#, 1.0),
        (r#"turno_run_duration_seconds_count{kind="good"}"#, 1.0),
        (r#"turno_run_wait_seconds_count{kind="job"}"#, 1.0),
        (r#"turno_runs_in_flight{kind="good"}"#, 0.0),
        (r#"turno_runs_in_flight{kind="job"}"#, 1.0),
    ] {
        assert_eq!(value(series), expected, "{series}");
    }
    assert!(value(r#"turno_run_wait_seconds_sum{kind="job"}"#) > 0.0);
    assert!(value(r#"turno_queue_oldest_age_seconds{queue="default"}"#) > 0.0);
}

#[test]
#[ignore = "needs promtool"]
fn promtool_accepts_the_metrics() {
    let project = Project::empty();
    project.write("scrape", scrape_of_a_busy_worker());
    let scrape = std::fs::File::open(project.path("scrape")).unwrap();
    let output =
        Command::new("promtool").args(["check", "metrics"]).stdin(scrape).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}
