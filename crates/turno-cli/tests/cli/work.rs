use serde_json::json;

use crate::process::eventually;
use crate::project::{Project, Run};

/// Records the order in which payloads run.
const RECORD: &str = "cat >> order";

#[test]
fn a_command_that_cannot_run_stops_the_start() {
    for (settings, line, cause) in [
        ("queue = 'a'", 1, "job `a` has no `command`"),
        ("command = ['no-such-program']", 2, "`no-such-program` is not on the PATH"),
        ("command = ['./absent.sh']", 2, "there is no file"),
        ("command = ['./script.sh']", 2, "is not executable"),
        ("command = ['script.sh']", 2, "write `./script.sh`"),
        ("command = ['ls -l']", 2, "each argument as an item of its own"),
    ] {
        let project = Project::with_config(&format!("[jobs.a]\n{settings}"));
        project.write("script.sh", "");
        let id = project.enqueue(&["a"]);
        project.run(&["work"]).refused(1, &[&format!("turno.toml, line {line},"), cause]);
        assert_eq!(project.show(&id)["history"], json!([]));
    }
    Project::empty().run(&["work"]).refused(1, &["turno init"]);
    Project::with_config("").run(&["work"]).refused(1, &["has no jobs"]);
}

#[test]
fn until_empty_says_what_remains() {
    let project = Project::with_script("exit 65", "");
    project.enqueue(&["job"]);
    project.enqueue(&["job", "--in", "1h"]);
    project.enqueue(&["other"]);
    assert_eq!(
        project.drain(),
        "Remaining: 1 scheduled, 1 ready, 1 dead.\n  1 ready of kind `other` in queue `default`\n"
    );
    assert_eq!(project.json(&["work", "--until-empty"])[0]["scheduled"], 1);
}

#[test]
fn concurrency_is_reached_and_never_passed() {
    let script = "echo start >> events; until [ $(grep -c start events) -ge 3 ]; do sleep 0.01; done; echo end >> events";
    let project = Project::with_script(script, "[worker]\nconcurrency = 1");
    project.pipe("{}\n".repeat(30), &["enqueue", "job", "--file", "-"]).succeeded();
    project.run(&["work", "--until-empty", "--concurrency", "3"]).succeeded();

    let running = project.lines("events").into_iter().scan(0, |running, event| {
        *running += if event == "start" { 1 } else { -1 };
        Some(*running)
    });
    assert_eq!(running.max(), Some(3));
}

/// The queues of the jobs in the order that they ran, when `a`, `b` and `c` start with 40 each.
fn order_of_queues(settings: &str, arguments: &[&str]) -> String {
    let project = Project::with_script(RECORD, &format!("[worker]\nconcurrency = 1\n{settings}"));
    for queue in ["a", "b", "c"] {
        let lines = format!("\"{queue}\"\n").repeat(40);
        project.pipe(lines, &["enqueue", "job", "--file", "-", "--queue", queue]).succeeded();
    }
    project.run(&[&["work", "--until-empty"], arguments].concat()).succeeded();
    project.lines("order").concat().replace('"', "")
}

#[test]
fn serves_queues_in_strict_order() {
    let expected = "c".repeat(40) + &"a".repeat(40);
    assert_eq!(order_of_queues("queues = ['c', 'a']", &[]), expected);
    assert_eq!(order_of_queues("queues = ['b']", &["--queue", "c", "--queue", "a"]), expected);
}

#[test]
fn serves_queues_by_weight() {
    for order in [
        order_of_queues("queues = { a = 1, c = 3 }", &[]),
        order_of_queues("", &["--queue", "a", "--queue", "c=3"]),
    ] {
        assert!(order.len() == 80 && !order.contains('b'), "{order}");
        assert!((22..40).contains(&order[..40].matches('c').count()), "{order}");
    }
    Project::empty().run(&["work", "--queue", "a=0"]).refused(2, &["a whole number from 1"]);
}

#[test]
fn on_dead_enqueues_the_named_kind_with_the_death() {
    let others = "on_dead = 'alert'\n[jobs.alert]\ncommand = ['cat']\nqueue = 'pager'\n[jobs.quiet]\ncommand = ['false']\nattempts = 1";
    let project = Project::with_script("echo broken >&2; exit 65", others);
    project.enqueue(&["quiet"]);
    let dead = project.work_one("{}");

    let [alert] = &project.json(&["jobs", "--kind", "alert"])[..] else {
        panic!("expected one alert")
    };
    assert_eq!(alert["queue"], "pager");
    assert_eq!(
        alert["output"],
        json!({"id": dead["id"], "kind": "job", "queue": "default", "attempts": 1, "error": "`sh` exited with status 65: broken"})
    );
}

#[test]
fn retention_removes_what_it_is_told_to() {
    let retention = "[worker.retention]\ndead = '1ms'\nsucceeded = 'forever'";
    let project = Project::with_script("exit $(cat)", retention);
    let [kept, removed] = ["0", "65"].map(|status| project.enqueue(&["job", status]));
    let _worker = project.start_worker();
    eventually("the removal", || project.run(&["show", &removed]).status == Some(1));
    project.await_state(&kept, "succeeded");
}

#[test]
fn logs_as_the_configuration_says() {
    let project = Project::with_script("exit 65", "[log]\nformat = 'json'\nfilter = 'warn'");
    project.enqueue(&["job"]);
    let log = project.run(&["work", "--until-empty"]).stderr;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&log).unwrap()["message"], "job is dead");

    let misspelt = Project::with_script("true", "[log]\nfilter = 'wran'");
    misspelt.run(&["work"]).refused(1, &["turno.toml: `log.filter`"]);
}

#[test]
fn works_on_when_nobody_reads_its_log() {
    let project = Project::with_script("exit 65", "");
    project.enqueue(&["job"]);
    let (_, closed) = std::io::pipe().unwrap();
    let worker = project.command(&["work", "--until-empty"]).stderr(closed).output();
    assert_eq!(Run::from(worker.unwrap()).succeeded(), "Remaining: 1 dead.\n");
}
