use serde_json::json;

use crate::project::{Project, column};

const FROM_STDIN: [&str; 4] = ["enqueue", "job", "--file", "-"];

#[test]
fn stores_the_payload_as_typed_and_defaults_to_an_empty_object() {
    let project = Project::empty();
    let id = project.enqueue(&["job", r#"{"n": 12345678901234567890123.10}"#]);
    assert!(
        project.run(&["show", &id, "--json"]).succeeded().contains("12345678901234567890123.10")
    );
    assert_eq!(project.show(&project.enqueue(&["job"]))["payload"], json!({}));
}

#[test]
fn options_outrank_the_configuration() {
    let project = Project::with_config("[jobs.mail]\nqueue = 'outbox'\npriority = 4");
    let lane = |arguments| {
        let job = project.show(&project.enqueue(arguments));
        json!([job["queue"], job["priority"]])
    };
    assert_eq!(lane(&["mail"]), json!(["outbox", 4]));
    assert_eq!(lane(&["mail", "--queue", "slow", "--priority", "-2"]), json!(["slow", -2]));
    assert_eq!(lane(&["other"]), json!(["default", 0]));
    assert!(project.run(&["enqueue", "mial"]).stderr.contains("did you mean `mail`?"));
}

#[test]
fn schedules_for_later() {
    let project = Project::empty();
    let job =
        project.show(&project.enqueue(&["job", "--at", "2090-01-02 09:00 America/Sao_Paulo"]));
    assert_eq!(json!([job["state"], job["due_at"]]), json!(["scheduled", "2090-01-02T12:00:00Z"]));

    let job = project.show(&project.enqueue(&["job", "--in", "7d"]));
    let time = |field: &str| job[field].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert_eq!(time("due_at").duration_since(time("created_at")).as_hours(), 7 * 24);
}

#[test]
fn a_duplicate_prints_the_holder() {
    let project = Project::with_script("true", "");
    let [once, unique] = ["--once", "--unique"].map(|rule| {
        let id = project.enqueue(&["job", rule, "key"]);
        assert_eq!(
            project.json(&["enqueue", "job", rule, "key"]),
            [json!({"id": id, "duplicate": true})]
        );
        id
    });
    project.drain();
    assert_eq!(project.enqueue(&["job", "--once", "key"]), once);
    assert_ne!(project.enqueue(&["job", "--unique", "key"]), unique);
}

#[test]
fn a_key_drops_no_line_of_a_file_and_makes_the_import_repeatable() {
    for rule in ["--once", "--unique"] {
        let project = Project::empty();
        let import =
            |lines| project.pipe(lines, &["enqueue", "job", "--file", "-", rule, "january"]);
        let first = import("1\n2\n2\n").lines();
        assert_eq!(project.count("ready"), 3);

        let again = import("3\r\n2\r\n1\r\n2\r\n");
        assert!(again.stderr.contains("3 of the 4 lines had been enqueued before"));
        assert_eq!(again.lines()[1..], [&*first[1], &*first[0], &*first[2]]);
        assert_eq!(project.count("ready"), 4);
    }
}

#[test]
fn reads_files_as_people_save_them() {
    let utf16: Vec<_> =
        "\u{FEFF}\"é\"\r\n[2]\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = ["\"é\"\n[2]", "\u{FEFF}\"é\"\r\n\r\n \t\r\n\u{FEFF}[2] \r\n", "\"é\"\r[2]\r"];
    for contents in texts.map(str::as_bytes).into_iter().chain([&*utf16]) {
        let project = Project::empty();
        project.write("jobs.jsonl", contents);
        let ids = project.run(&["enqueue", "job", "--file", "jobs.jsonl"]).lines();
        let jobs: Vec<_> = ids.iter().map(|id| project.show(id)).collect();
        assert_eq!(column(&jobs, "payload"), json!(["é", [2]]));
    }
}

#[test]
fn a_bad_line_is_named_and_nothing_is_written() {
    let project = Project::empty();
    let too_deep = format!("{{}}\n{}{}", "[".repeat(101), "]".repeat(101));
    let too_large = format!("{{}}\n\"{}\"\n", "x".repeat((1 << 20) - 1));
    for (contents, fault) in [
        (
            "{}\r\n\r\n{\"é\": NaN}\r\n".as_bytes(),
            "line 3, column 7: invalid JSON at `NaN}`: expected value",
        ),
        (b"{}\n{\"a\": 1,}", "remove the comma"),
        (b"[\n{}\n]", "jq -c '.[]'"),
        (b"{}\n\"Jos\xE9\"", "line 2, column 5: this is not UTF-8"),
        (b"{}\n\"a\0b\"", "line 2, column"),
        (too_deep.as_bytes(), "line 2: invalid payload: it is nested more than 100 deep"),
        (too_large.as_bytes(), "line 2: the payload is over the limit of 1 MiB"),
    ] {
        project.write("jobs.jsonl", contents);
        let run = project.run(&["enqueue", "job", "--file", "jobs.jsonl"]);
        run.refused(1, &["nothing was enqueued: jobs.jsonl, line", fault]);
    }
    assert_eq!(project.count("ready"), 0);
}

#[test]
fn an_endless_line_is_refused() {
    let run = Project::empty().run(&["enqueue", "job", "--file", "/dev/zero"]);
    run.refused(1, &["line 1: the payload is over the limit"]);
}

#[test]
fn input_that_may_not_be_what_was_meant_gets_a_note() {
    let project = Project::empty();
    assert!(project.pipe("\n", &FROM_STDIN).stderr.contains("nothing was enqueued"));
    assert!(project.pipe("[{}, {}]", &FROM_STDIN).stderr.contains("the array is one payload"));
}

#[test]
fn refuses_bad_arguments_before_it_touches_the_store() {
    let project = Project::empty();
    for (arguments, status, cause) in [
        (&["{name: 1}"][..], 1, "invalid payload: key must be a string at line 1 column 2"),
        (&["--file", "absent.jsonl"], 1, "cannot read absent.jsonl: No such file"),
        (&["{}", "--file", "-"], 2, "cannot be used with"),
        (&["--once", "a", "--unique", "b"], 2, "cannot be used with"),
        (&["--in", "1h", "--at", "now"], 2, "cannot be used with"),
        (&["--in", "30"], 2, "a number and a unit"),
        (&["--at", "2090-01-02 09:00"], 2, "no zone or offset"),
        (&["--queue", ""], 2, "invalid queue: it is empty"),
    ] {
        project.run(&[&["enqueue", "job"], arguments].concat()).refused(status, &[cause]);
    }
    assert_eq!(project.files(), [""; 0]);
}
