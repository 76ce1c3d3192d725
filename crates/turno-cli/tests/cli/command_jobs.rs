use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use rustix::process::Signal;
use serde_json::json;

use crate::process::{await_deaths, eventually, signal};
use crate::project::{Project, Run, outcomes};

fn largest_payload() -> String {
    format!("\"{}\"", "x".repeat((1 << 20) - 2))
}

#[test]
fn the_environment_names_the_run() {
    let script =
        "echo $TURNO_JOB_ID $TURNO_ATTEMPT $TURNO_IDEMPOTENCY_KEY >> runs; [ $TURNO_ATTEMPT = 2 ]";
    let project = Project::with_script(script, "backoff = '1h'\nmax_backoff = '2h'");
    let id = project.enqueue(&["job", "--once", "order-1"]);
    assert_eq!(project.drain(), "Remaining: 1 scheduled.\n");
    project.run(&["retry", &id]).succeeded();
    project.drain();

    let runs = project.lines("runs");
    let key = runs[0].rsplit(' ').next().unwrap();
    assert_eq!(runs, [format!("{id} 1 {key}"), format!("{id} 2 {key}")]);
    assert!(key.len() == 36 && key != id);
}

#[test]
fn a_command_enqueues_into_the_store_of_its_worker() {
    let project = Project::with_script(
        &format!("cd /; \"{}\" enqueue next", env!("CARGO_BIN_EXE_turno")),
        "",
    );
    let store = "--store=sqlite://other.db";
    project.enqueue(&["job", store]);
    project.run(&["work", "--until-empty", store]).succeeded();
    assert_eq!(project.json(&["jobs", "--kind", "next", store]).len(), 1);
}

#[test]
fn the_payload_is_a_line_of_input_and_never_part_of_a_command() {
    let project = Project::with_script("read -r line && printf %s \"$line\"", "");
    assert_eq!(
        project.work_one(r#"{"a": "$(touch x); `touch x`"}"#)["output"],
        json!({"a": "$(touch x); `touch x`"})
    );
    assert!(!project.path("x").exists());
}

#[test]
fn the_largest_payload_deadlocks_no_command() {
    let echoed = Project::with_script("cat", "").work_one(&largest_payload());
    assert!(echoed["output"] == echoed["payload"]);
    let unread = Project::with_script("yes | head -c 500000 >&2", "").work_one(&largest_payload());
    assert_eq!(json!([unread["state"], unread["output"]]), json!(["succeeded", null]));
}

#[test]
fn the_exit_status_decides() {
    for (script, attempts, error) in [
        ("echo bad input >&2; exit 65", 1, "`sh` exited with status 65: bad input"),
        ("exit 3", 2, "`sh` exited with status 3"),
        ("kill -9 $$", 2, "`sh` was ended by signal 9 (SIGKILL)"),
        ("kill 0", 2, "`sh` was ended by signal 15 (SIGTERM)"),
    ] {
        let job = Project::with_script(script, "attempts = 2\nbackoff = '1ms'").work_one("{}");
        assert_eq!(
            json!([job["state"], job["attempts"], job["error"]]),
            json!(["dead", attempts, error])
        );
    }
}

#[test]
fn a_program_that_vanishes_fails_its_job_and_not_the_worker() {
    let project = Project::with_config("[jobs.job]\ncommand = ['./rm', 'rm']\nattempts = 1");
    std::os::unix::fs::symlink("/bin/rm", project.path("rm")).unwrap();
    let _worker = project.start_worker();
    project.await_state(&project.enqueue(&["job"]), "succeeded");
    let job = project.await_state(&project.enqueue(&["job"]), "dead");
    assert!(job["error"].as_str().unwrap().starts_with("cannot run `./rm`: No such file"));
}

#[test]
fn nul_and_invalid_utf8_are_cleaned() {
    let project = Project::with_script(
        r"printf 'a\000b\377' | tee /dev/stderr; [ $TURNO_ATTEMPT = 2 ]",
        "backoff = '1ms'",
    );
    let job = project.work_one("{}");
    assert_eq!(job["output"], "a\u{FFFD}b\u{FFFD}");
    assert_eq!(job["history"][0]["error"], "`sh` exited with status 1: a\u{FFFD}b\u{FFFD}");
    assert!(job["history"][0]["log"].as_str().unwrap().starts_with("a\u{FFFD}b"));
}

#[test]
fn too_much_output_is_refused_once_the_work_is_done() {
    let project = Project::with_script("head -c 5000000 /dev/zero && echo done >> runs", "");
    let job = project.work_one("{}");
    assert_eq!(job["state"], "dead");
    assert!(
        job["error"]
            .as_str()
            .unwrap()
            .contains("succeeded, but its standard output (5000000 bytes) is over")
    );
    assert_eq!(project.lines("runs"), ["done"]);
}

#[test]
fn a_flood_of_stderr_keeps_both_ends_in_the_log_and_the_last_in_the_error() {
    let script = r"exec >&2; echo first; yes € | head -n 300000 | tr -d '\n'; echo last; exit 65";
    let job = Project::with_script(script, "").work_one("{}");
    let (log, error) = (job["history"][0]["log"].as_str().unwrap(), job["error"].as_str().unwrap());
    assert!(log.starts_with("first\n") && log.ends_with("last\n") && log.len() <= 256 * 1024);
    assert!(!log.contains('\u{FFFD}'));
    assert!(error.contains(": …€") && error.ends_with("€last") && error.len() < 2200);
}

#[test]
fn the_log_can_be_read_while_the_command_runs() {
    let project = Project::with_script("echo halfway >&2; sleep 900", "");
    let (id, _worker) = (project.enqueue(&["job"]), project.start_worker());
    eventually("the log", || project.show(&id)["history"][0]["log"] == "halfway\n");
}

#[test]
fn a_timeout_ends_the_whole_group() {
    let project =
        Project::with_script("sleep 900 & echo $$ $! > pids; wait", "timeout = '2s'\nattempts = 1");
    let (id, _worker) = (project.enqueue(&["job"]), project.start_worker());
    assert_eq!(outcomes(&project.await_state(&id, "dead")), json!(["timed_out"]));
    await_deaths(&project.await_pids("pids"));
}

#[test]
fn a_command_that_never_stops_printing_still_times_out() {
    for script in ["yes >&2", "yes"] {
        let project = Project::with_script(script, "timeout = '500ms'\nattempts = 1");
        let (id, _worker) = (project.enqueue(&["job"]), project.start_worker());
        assert_eq!(outcomes(&project.await_state(&id, "dead")), json!(["timed_out"]));
    }
}

#[test]
fn a_fault_in_the_first_line_of_a_script_is_named() {
    let project = Project::with_config("[jobs.job]\ncommand = ['./script']\nattempts = 1");
    project.write("script", "#!/bin/sh\r\necho hello\r\n");
    std::fs::set_permissions(project.path("script"), PermissionsExt::from_mode(0o755)).unwrap();
    let job = project.work_one("{}");
    assert!(job["error"].as_str().unwrap().contains("not CR LF"), "{job}");
}

#[test]
fn commands_wait_their_turn_when_open_files_are_scarce() {
    let project = Project::with_script("sleep 0.5", "attempts = 1");
    project.pipe("{}\n".repeat(60), &["enqueue", "job", "--file", "-"]).succeeded();
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"ulimit -n 192; exec "$0" work --until-empty --concurrency 60"#]);
    shell.arg(env!("CARGO_BIN_EXE_turno")).current_dir(project.path("")).env_remove("TURNO_STORE");
    let run = Run::from(shell.output().unwrap());
    assert!(run.stderr.contains("ulimit -n"), "{}", run.stderr);
    assert_eq!(project.count("succeeded"), 60);
}

#[test]
fn what_a_command_leaves_in_the_background_ends_with_it() {
    let project = Project::with_script("sleep 900 & echo $! > pids; echo done", "");
    let (id, _worker) = (project.enqueue(&["job"]), project.start_worker());
    assert_eq!(project.await_state(&id, "succeeded")["output"], "done");
    await_deaths(&project.await_pids("pids"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_daemon_that_holds_the_pipes_does_not_hang_the_job() {
    let script = "setsid sh -c 'echo $$ > pids; exec sleep 900' & until [ -s pids ]; do sleep 0.01; done; echo done";
    let project = Project::with_script(script, "");
    let job = project.work_one("{}");
    signal(project.await_pids("pids")[0], Signal::KILL);
    assert_eq!(job["output"], "done");
}
