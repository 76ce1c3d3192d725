use rustix::process::Signal;
use serde_json::json;

use crate::process::{Background, await_deaths, is_alive, signal};
use crate::project::{Project, outcomes};

/// Tells its own id, its child's and the guardian's, and then runs until the file `go` exists.
const UNTIL_GO: &str = "sleep 900 & echo $$ $! $PPID > pids; until [ -e go ]; do sleep 0.01; done";

/// A worker with one slot, in the middle of a job.
struct Busy {
    worker: Background,
    id: String,
    pids: Vec<i32>,
    project: Project,
}

impl Busy {
    fn new(shutdown_timeout: &str) -> Self {
        let settings =
            format!("[worker]\nconcurrency = 1\nshutdown_timeout = '{shutdown_timeout}'");
        let project = Project::with_script(UNTIL_GO, &settings);
        let (id, worker) = (project.enqueue(&["job"]), project.start_worker());
        Self { worker, id, pids: project.await_pids("pids"), project }
    }

    fn guardian(&self) -> i32 {
        self.pids[2]
    }

    fn assert_drains(mut self) {
        self.worker.await_log("stopping");
        let next = self.project.enqueue(&["job"]);
        assert!(self.pids.iter().copied().all(is_alive));
        self.project.write("go", "");

        assert_eq!(self.worker.await_exit(), Some(0));
        assert_eq!(outcomes(&self.project.show(&self.id)), json!(["succeeded"]));
        assert_eq!(outcomes(&self.project.show(&next)), json!([]));
        await_deaths(&self.pids);
    }

    fn assert_hands_back(mut self) {
        self.worker.await_exit();
        await_deaths(&self.pids);
        self.project.write("go", "");
        self.project.drain();
        let job = self.project.show(&self.id);
        assert_eq!(json!([job["state"], job["attempts"]]), json!(["succeeded", 1]));
        assert_eq!(job["history"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn sigterm_drains_even_if_the_guardian_gets_it_too() {
    let busy = Busy::new("1h");
    signal(busy.guardian(), Signal::TERM);
    busy.worker.signal(Signal::TERM);
    busy.assert_drains();
}

#[test]
fn ctrl_c_drains_and_does_not_reach_the_command() {
    let busy = Busy::new("1h");
    busy.worker.signal_group(Signal::INT);
    busy.assert_drains();
}

#[test]
fn a_second_signal_ends_the_command_and_spends_no_attempt() {
    let busy = Busy::new("1h");
    busy.worker.signal(Signal::INT);
    busy.worker.await_log("stopping");
    busy.worker.signal(Signal::INT);
    busy.assert_hands_back();
}

#[test]
fn the_shutdown_timeout_ends_the_command_and_spends_no_attempt() {
    let busy = Busy::new("50ms");
    busy.worker.signal(Signal::TERM);
    busy.assert_hands_back();
}

#[test]
fn no_process_outlives_a_killed_worker() {
    for kill in [Background::signal, Background::signal_group] {
        let busy = Busy::new("1h");
        kill(&busy.worker, Signal::KILL);
        busy.assert_hands_back();
    }
}

#[test]
fn a_worker_outlives_its_guardian() {
    let project = Project::with_script(UNTIL_GO, "[jobs.quick]\ncommand = ['true']");
    let (id, _worker) = (project.enqueue(&["job"]), project.start_worker());
    let pids = project.await_pids("pids");
    // The guardian has one thread, so by now it has told the worker which group the first job has.
    project.await_state(&project.enqueue(&["quick"]), "succeeded");

    signal(pids[2], Signal::KILL);
    await_deaths(&pids);
    project.write("go", "");
    let job = project.await_state(&id, "succeeded");
    assert!(job["history"][0]["log"].as_str().unwrap().contains("guardian process died"));
    assert_eq!(job["attempts"], 1);
}
