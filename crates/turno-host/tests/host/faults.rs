use std::net::TcpStream;
use std::time::Duration;

use turno_host::health::{Probe, ProbeError, probe};

use crate::program::{Program, eventually, fault};

#[test]
fn a_critical_failure_drains_the_rest_and_exits_with_an_error() {
    let mut host = Program::spawn(&mut fault("critical"));
    assert_eq!(host.exit_code(), Some(1));
    host.line("good has drained");
    host.line("Error: `feed` failed: gone");
}

#[test]
fn a_panic_is_logged_restarted_shown_and_counted() {
    let mut host = Program::spawn(fault("panic").arg("--health_http=127.0.0.1:0"));
    assert!(host.line("service failed").contains("panicked: boom"));
    host.line("restarted");
    assert!(
        host.get("/healthz").contains("warning: flaky: restarted after a failure: panicked: boom")
    );
    assert!(host.get("/metrics").contains("turno_service_restarts_total{service=\"flaky\"} 1"));
    host.signal("INT");
    assert_eq!(host.exit_code(), Some(0));
}

#[test]
fn a_service_that_blocks_on_entry_holds_up_neither_another_nor_sigterm() {
    let mut host = Program::spawn(fault("blocks on entry").arg("--shutdown_timeout=2s"));
    host.line("blocking");
    host.line("good is running");
    host.signal("TERM");
    host.line("good has drained");
    assert_eq!(host.exit_code(), Some(1));
    host.line("after the shutdown deadline: `blocker`;");
}

#[test]
fn a_blocked_runtime_fails_every_liveness_probe_and_the_deadline_still_holds() {
    let folder = tempfile::tempdir().unwrap();
    let beat = folder.path().join("beat");
    let mut host = Program::spawn(fault("blocks the runtime").current_dir(&folder).args([
        "--shutdown_timeout=2s",
        "--stall_timeout=100ms",
        "--heartbeat_file=beat",
        "--health_http=127.0.0.1:0",
        "--health_tcp=127.0.0.1:0",
    ]));
    host.line("blocking");
    eventually(|| host.get("/healthz").starts_with("HTTP/1.1 503"));
    let tcp = host.address("health_tcp");
    eventually(|| TcpStream::connect(&tcp).is_err());
    eventually(|| {
        matches!(probe(&beat, Probe::Live, Duration::from_secs(2)), Err(ProbeError::Stale { .. }))
    });

    host.signal("TERM");
    assert_eq!(host.exit_code(), Some(1));
    host.line("`blocker`");
}

#[test]
fn a_signal_during_start_up_stops_the_host_before_any_work() {
    let mut host = Program::spawn(&mut fault("slow start"));
    host.line("waiting");
    host.signal("TERM");
    assert_eq!(host.exit_code(), Some(0));
    host.line("cleaned up");
    assert!(!host.seen.iter().any(|line| line.contains("running")));
}

#[test]
fn a_drain_fails_readiness_only_and_a_second_signal_cuts_it_short() {
    let mut host = Program::spawn(
        fault("slow stop").args(["--shutdown_timeout=1h", "--health_http=127.0.0.1:0"]),
    );
    host.line("waiting");
    host.signal("TERM");
    host.line("good has drained");
    assert!(host.get("/healthz").starts_with("HTTP/1.1 200"));
    assert!(host.get("/readyz").starts_with("HTTP/1.1 503"));
    host.signal("INT");
    assert_eq!(host.exit_code(), Some(1));
    host.line("`deaf` failed: interrupted");
}

#[test]
#[ignore = "needs libfaketime"]
fn a_timer_keeps_ticking_when_the_wall_clock_steps_back_an_hour() {
    let folder = tempfile::tempdir().unwrap();
    let (offset, draft) = (folder.path().join("offset"), folder.path().join("draft"));
    std::fs::write(&offset, "+0").unwrap();
    let mut host = Program::spawn(fault("none").env("FAKETIME_TIMESTAMP_FILE", &offset).envs([
        ("LD_PRELOAD", "/usr/$LIB/faketime/libfaketimeMT.so.1"),
        ("FAKETIME_NO_CACHE", "1"),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
    ]));
    let mut tick = || loop {
        if let Some(time) = host.next_line().strip_prefix("tick ") {
            break time.parse::<u64>().unwrap();
        }
    };
    let before = tick();
    std::fs::write(&draft, "-1h").unwrap();
    std::fs::rename(draft, offset).unwrap();
    eventually(|| tick() < before - 3000);
    assert!((0..5).all(|_| tick() < before - 3000));
    host.signal("TERM");
    assert_eq!(host.exit_code(), Some(0));
}
