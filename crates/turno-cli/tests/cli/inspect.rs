use std::collections::BTreeSet;

use serde_json::json;

use crate::project::{Project, Run, column};

#[test]
fn jobs_filters() {
    let project = Project::with_script("true", "");
    let done = project.enqueue(&["job", r#""Cat.png""#]);
    project.drain();
    let keyed = project.enqueue(&["mail", "--queue", "outbox", "--unique", "user-7"]);
    let later = project.enqueue(&["mail", "--at", "2090-01-01T00:00Z"]);

    for (filter, expected) in [
        (&[][..], json!([later, keyed, done])),
        (&["--since", "1h"], json!([later, keyed, done])),
        (&["--since", "2089-01-01 UTC"], json!([later])),
        (&["--state", "Succeeded"], json!([done])),
        (&["--kind", "mail"], json!([later, keyed])),
        (&["--queue", "outbox"], json!([keyed])),
        (&["--key", "user-7"], json!([keyed])),
        (&["--search", "cat.PNG"], json!([done])),
        (&["--limit", "1"], json!([later])),
    ] {
        assert_eq!(
            column(&project.json(&[&["jobs"], filter].concat()), "id"),
            expected,
            "{filter:?}"
        );
    }
    assert_eq!(project.run(&["jobs", "--state", "dead"]).succeeded(), "No jobs.\n");
    project.run(&["jobs", "--state", "failed"]).refused(2, &["is not one of scheduled"]);
}

#[test]
fn jobs_pages_and_searches_to_the_end() {
    let project = Project::empty();
    let lines: String = (0..21_000).map(|n| format!("\"<{n}>\"\n")).collect();
    let ids = project.pipe(lines, &["enqueue", "job", "--file", "-"]).lines();

    let listed = project.json(&["jobs", "--limit", "450"]);
    assert_eq!(listed.iter().map(|job| job["id"].as_str()).collect::<BTreeSet<_>>().len(), 450);
    assert_eq!(column(&project.json(&["jobs", "--search", "<0>"]), "id"), json!([ids[0]]));

    let table = project.run(&["jobs"]);
    assert!(table.stderr.contains("raise --limit"));
    assert_eq!(table.lines().len(), 101);
}

#[test]
fn show_tells_a_person_the_whole_story() {
    let project =
        Project::with_script("echo why >&2; [ $TURNO_ATTEMPT = 2 ] && echo 42", "backoff = '1ms'");
    let job = project.work_one("[1]");
    let shown = project.run(&["show", job["id"].as_str().unwrap()]).succeeded();
    for part in [
        "state     succeeded",
        "payload   [1]",
        "output    42",
        "attempt 1",
        "status 1: why",
        "attempt 2",
    ] {
        assert!(shown.contains(part), "no {part:?} in {shown}");
    }
}

#[test]
fn show_refuses_unknown_and_malformed_ids() {
    let project = Project::empty();
    project.run(&["show", "019b7f3a-5c1e-7d42-9a6b-3f8e2c41d7b5"]).refused(1, &["there is no job"]);
    project.run(&["show", "7"]).refused(2, &["is not a UUID"]);
}

#[test]
fn stats_counts_and_names_what_nobody_serves() {
    let project = Project::with_script("true", "");
    let _worker = project.start_worker();
    project.await_state(&project.enqueue(&["job"]), "succeeded");
    project.enqueue(&["orphan", "--queue", "mail"]);

    let stats = project.json(&["stats"]).remove(0);
    assert_eq!(json!([stats["ready"], stats["succeeded"], stats["dead"]]), json!([1, 1, 0]));
    assert_eq!(stats["queues"]["mail"]["ready"], 1);
    assert!(stats["queues"]["mail"]["oldest_ready_seconds"].is_number());
    assert_eq!(stats["unserved"], json!([{"queue": "mail", "kind": "orphan", "ready": 1}]));
    assert!(
        project.run(&["stats"]).succeeded().contains("takes `orphan` from queue `mail` (1 ready)")
    );
}

#[test]
fn users_text_cannot_act_on_the_terminal() {
    let project =
        Project::with_script(r"printf '\033[2J\r\302\233\nstate     forged' >&2; exit 65", "");
    let id = project.enqueue(&["job", "\"\u{9b}31m\u{202e}\"", "--queue", "a\u{202e}b"]);
    for arguments in [
        &["work", "--until-empty"][..],
        &["jobs"],
        &["jobs", "--json"],
        &["show", &id],
        &["stats"],
        &["enqueue", "job", "--file", "\x1b[2J"],
    ] {
        let run = project.run(arguments);
        let printed = run.stdout + &run.stderr;
        assert!(!printed.contains(['\x1b', '\r', '\u{9b}', '\u{202e}']), "{printed:?}");
        assert!(!printed.is_empty() && !printed.contains("\nstate     forged"), "{printed:?}");
    }
}

#[test]
fn a_closed_pipe_is_no_error_and_stops_no_work() {
    let project = Project::empty();
    let ids = [project.enqueue(&["job"]), project.enqueue(&["job"])];
    for arguments in [&["jobs"][..], &["stats", "--json"], &["cancel", &ids[0], &ids[1]]] {
        let (_, closed) = std::io::pipe().unwrap();
        let run = Run::from(project.command(arguments).stdout(closed).output().unwrap());
        assert_eq!((run.status, &*run.stderr), (Some(0), ""));
    }
    assert_eq!(project.count("cancelled"), 2);
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_an_error() {
    let (project, full) = (Project::empty(), std::fs::File::create("/dev/full").unwrap());
    let run = Run::from(project.command(&["stats"]).stdout(full).output().unwrap());
    run.refused(1, &["cannot write to standard output: No space left"]);
}

#[test]
fn wrong_usage_repeats_no_password_and_no_escape_sequence() {
    let project = Project::empty();
    project.run(&["stats", "postgres://app:secret@db/jobs"]).refused(2, &["'postgres://…' found"]);
    let run = project.run(&["show", "\x1b]2;title\x07"]);
    assert!(!run.stderr.contains(['\x1b', '\x07']), "{:?}", run.stderr);
}

#[test]
fn looking_at_a_store_that_did_not_exist_says_so() {
    let project = Project::empty();
    let note = || project.run(&["stats", "--store", "sqlite://typo.db"]).stderr;
    assert!(note().contains("typo.db did not exist"));
    assert_eq!(note(), "");
}
