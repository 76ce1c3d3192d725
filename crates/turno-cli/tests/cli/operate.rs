use serde_json::json;

use crate::process::{await_deaths, is_alive};
use crate::project::{Project, outcomes};

#[test]
fn retry_runs_a_dead_job_again() {
    let project = Project::with_script("[ -e mended ] || exit 65", "");
    let job = project.work_one("{}");
    let id = job["id"].as_str().unwrap();

    project.write("mended", "");
    assert_eq!(project.json(&["retry", id]), [json!({"id": id, "result": "ready"})]);
    project.drain();
    assert_eq!(outcomes(&project.show(id)), json!(["failed", "succeeded"]));
    project.run(&["retry", id]).refused(1, &["is in state `succeeded`"]);
}

#[test]
fn a_job_that_refuses_does_not_stop_the_others() {
    let project = Project::empty();
    let [gone, first, second] = [(); 3].map(|()| project.enqueue(&["job"]));
    assert_eq!(project.run(&["delete", &gone]).succeeded(), format!("{gone} deleted\n"));

    let run = project.run(&["cancel", &first, &gone, &second]);
    assert_eq!(
        (run.status, run.stdout),
        (Some(1), format!("{first} cancelled\n{second} cancelled\n"))
    );
    assert!(
        run.stderr.contains(&format!("there is no job {gone}")) && run.stderr.contains("1 of 3")
    );
    project.run(&["delete"]).refused(2, &["<ID>"]);
}

#[test]
fn cancel_ends_a_command_that_another_process_is_running() {
    let project = Project::with_script(
        "trap 'echo tidy >&2; exit 0' TERM; sleep 900 & echo $$ $! > pids; wait",
        "",
    );
    let (id, _worker) = (project.enqueue(&["job"]), project.start_worker());
    let pids = project.await_pids("pids");
    project.run(&["delete", &id]).refused(1, &["cancel it first"]);

    assert_eq!(project.run(&["cancel", &id]).succeeded(), format!("{id} cancelling\n"));
    let job = project.await_state(&id, "cancelled");
    assert_eq!(job["history"][0]["log"], "tidy\n");
    assert!(!is_alive(pids[0]));
    await_deaths(&pids);
}

#[test]
fn cancel_kills_a_command_that_ignores_sigterm() {
    let project = Project::with_script("trap '' TERM; sleep 900 & echo $$ $! > pids; wait", "");
    let (id, _worker) = (project.enqueue(&["job"]), project.start_worker());
    let pids = project.await_pids("pids");
    project.run(&["cancel", &id]).succeeded();
    project.await_state(&id, "cancelled");
    await_deaths(&pids);
}
