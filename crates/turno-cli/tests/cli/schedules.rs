use serde_json::json;

use crate::process::eventually;
use crate::project::{Project, column};

const TICK: &str = r#"echo "$TURNO_SCHEDULE $TURNO_TICK $(cat)" >> ticks"#;

#[test]
fn cron_next_prints_times_with_their_offsets() {
    let next = |options: &[&str]| Project::empty().run(&[&["cron", "next"], options].concat());
    let lisbon = ["30 1 * * *", "--zone", "Europe/Lisbon", "--count", "2", "--from"];
    for from in ["2024-03-30 01:30", "2024-03-30T10:30:00+09:00", "2024-03-30 1:30 AM UTC"] {
        let times = next(&[&lisbon[..], &[from]].concat()).lines();
        assert_eq!(times, ["2024-03-31T02:00:00+01:00", "2024-04-01T01:30:00+01:00"]);
    }
    assert_eq!(next(&["@daily"]).lines().len(), 5);
    next(&["0 0 31 6 *"]).refused(0, &["never fires"]);
}

#[test]
fn cron_next_refuses_what_it_would_have_to_guess() {
    let next = |options: &[&str]| Project::empty().run(&[&["cron", "next"], options].concat());
    next(&["0 0 6 ? * 5"]).refused(1, &["Friday", "Thursday", "name the dialect"]);
    next(&["0 61 * * *"]).refused(1, &["hour field", "use 0 to 23"]);
    next(&["@daily", "--zone", "Europe/Lisboa"]).refused(2, &["Europe/Lisbon"]);
    next(&["@daily", "--from", "2027-01-02 09:00"]).refused(1, &["no zone"]);
    next(&["@daily", "--zone", "Europe/Lisbon", "--from", "2024-10-27 01:30"])
        .refused(1, &["twice"]);
}

#[test]
fn a_worker_fires_the_schedules_of_its_file_and_tells_the_command_the_tick() {
    let table = "[schedules.pulse]\nevery = '100ms'\njob = 'job'\npayload = { day = 2027-01-02 }";
    let project = Project::with_script(TICK, table);
    let _worker = project.start_worker();
    eventually("two ticks", || project.lines("ticks").len() >= 2);

    let first = project.json(&["jobs", "--state", "succeeded"]).pop().unwrap();
    let tick = first["tick"]["at"].as_str().unwrap();
    assert_eq!(project.lines("ticks")[0], format!(r#"pulse {tick} {{"day":"2027-01-02"}}"#));
    project.run(&["schedules", "remove", "pulse"]).refused(1, &["declares `pulse`"]);
    project.run(&["schedules", "set", "pulse", "job", "--every", "1h"]).refused(1, &["turno.toml"]);
}

#[test]
fn the_file_and_the_options_say_the_same() {
    let project = Project::with_config(
        "[schedules.a]
        cron = '0 0 8 ? * 2'
        dialect = 'Quartz'
        zone = 'Asia/Tokyo'
        start = 2091-01-01T08:00:00
        end = 2091-01-22
        except = [2091-01-08, '2091/01/15']
        jitter = '5m'
        missed = 'catch-up 3'
        overlap = 'skip'
        job = 'elsewhere'
        queue = 'night'
        priority = -1",
    );
    project.drain();
    let options = "--dialect quartz --zone Asia/Tokyo --start 2091-01-01T08:00 --end 2091-01-22 \
        --except 2091-01-08,2091-01-15 --jitter 5m --missed catch-up=3 --overlap skip --queue night \
        --priority -1";
    let set = ["schedules", "set", "b", "elsewhere", "--cron", "0 0 8 ? * 2"];
    project.json(&set.into_iter().chain(options.split(' ')).collect::<Vec<_>>());

    let listed = project.json(&["schedules"]);
    for (field, expected) in [
        ("next", json!(["2090-12-31T23:00:00Z", "2091-01-21T23:00:00Z"])),
        ("jitter", json!("5m")),
        ("missed", json!({"catch_up": 3})),
        ("overlap", json!("skip")),
        ("queue", json!("night")),
        ("priority", json!(-1)),
    ] {
        assert_eq!(column(&listed, field), json!([expected, expected]));
    }
    assert_eq!(column(&listed, "declared"), json!([true, false]));
}

#[test]
fn a_mistake_in_the_file_names_its_line() {
    for (settings, expected) in [
        ("cron = '0 0 30 2 *'", "line 3, column 1: schedule `a`: invalid cron expression"),
        ("cron = '@daily'\nevery = '1h'", "exactly one of `cron`"),
        ("every = '1h'\nzone = 'Asia/Tokio'", "line 6, column 8: invalid time zone"),
        ("every = '1h'\nexcept = ['01/02/2027']", "year first"),
        ("every = '1h'\nstart = 'now'", "every restart"),
        ("every = '1h'\nend = 9999-12-31", "9999-12-31 is too far away; leave it out"),
        ("every = '1h'\nmissed = 'catch-up'", "line 6, column 10: invalid policy for missed ticks"),
        ("every = '1h'\noverlaps = 'skip'", "did you mean `overlap`?"),
        ("every = '1h'\npayload = { ratio = nan }", "JSON cannot hold"),
    ] {
        let project =
            Project::with_script("true", &format!("[schedules.a]\njob = 'job'\n{settings}"));
        project.run(&["work", "--until-empty"]).refused(1, &[expected]);
    }
}

#[test]
fn a_schedule_is_operated_from_the_command_line() {
    let project = Project::with_script("echo no disk >&2; exit 65", "");
    let run = |arguments: &[&str]| project.run(&[&["schedules"], arguments].concat());
    run(&[]).refused(0, &["no schedules"]);
    run(&["set", "backup", "job", "--every", "1d", "--start", "2091-01-01"]).succeeded();
    assert_eq!(run(&["pause", "backup"]).lines(), ["backup paused"]);

    let id = run(&["trigger", "backup"]).lines().remove(0);
    run(&["trigger", "backup"]).refused(1, &[&id, "must not overlap"]);
    project.drain();
    assert!(run(&["show", "backup"]).succeeded().contains(&format!("job {id} died")));
    run(&["check", "backup", "--within", "1h"]).succeeded();
    run(&["check", "backup", "--within", "1ms"]).refused(1, &["it is paused"]);

    run(&["resume", "backup"]).succeeded();
    let row = run(&["list"]).lines().remove(1);
    assert_eq!(row, "backup  job  every 24h  unserved  2091-01-01T00:00:00+00:00  dead");
    run(&["remove", "backup"]).succeeded();
    run(&["show", "backup"]).refused(1, &["no schedule"]);
}
