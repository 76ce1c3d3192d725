use rustix::process::Signal;
use serde_json::json;

use crate::process::{Background, eventually};
use crate::project::Project;

#[test]
fn each_workload_prints_its_line_and_leaves_nothing_behind() {
    let project = Project::empty();
    for (workload, unit) in [
        ("drain", "jobs/s"),
        ("enqueue-bulk", "jobs/s"),
        ("enqueue-one", "jobs/s"),
        ("latency", "ms"),
    ] {
        let line = project.json(&["bench", workload, "--jobs", "10"]).remove(0);
        assert_eq!(
            json!([line["peer"], line["store"], line["workload"], line["jobs"], line["unit"]]),
            json!(["turno", "sqlite", workload, 10, unit])
        );
        assert!(line["value"].is_number());
        assert_eq!(project.files(), [""; 0]);
    }
}

#[test]
fn a_drain_counts_every_job_and_leaves_the_real_ones_alone() {
    let project = Project::empty();
    project.enqueue(&["bench_order"]);
    let line = project.json(&["bench", "drain", "--jobs", "2500", "--concurrency", "3"]).remove(0);
    assert_eq!(
        json!([
            line["jobs"],
            line["complete"],
            line["duplicates"],
            line["finished_jobs"],
            line["concurrency"]
        ]),
        json!([2500, true, 0, "kept", 3])
    );
    assert_eq!((project.count("ready"), project.count("succeeded")), (1, 0));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn on_postgres_a_drain_has_a_schema_of_its_own() {
    let (project, store) = (Project::empty(), turno_testbed::TestStore::postgres());
    project.enqueue(&["bench_order", "--store", &store.url]);
    let line = project.json(&["bench", "drain", "--jobs", "250", "--store", &store.url]).remove(0);
    assert_eq!(
        json!([line["store"], line["jobs"], line["complete"]]),
        json!(["postgres", 250, true])
    );
    assert!(line["wal_bytes_per_job"].as_u64() > Some(0));

    let stats = project.json(&["stats", "--store", &store.url]).remove(0);
    assert_eq!(json!([stats["ready"], stats["succeeded"]]), json!([1, 0]));
}

#[test]
fn the_temporary_store_has_the_options_of_the_real_one() {
    let run = Project::empty().run(&["bench", "drain", "--store", "sqlite://a.db?synchronous=off"]);
    run.refused(1, &["`synchronous` is \"off\""]);
}

#[test]
fn ctrl_c_leaves_nothing_behind() {
    let project = Project::empty();
    let mut bench =
        Background::start(&mut project.command(&["bench", "latency", "--jobs", "1000000"]));
    eventually("the temporary store", || !project.files().is_empty());
    bench.signal_group(Signal::INT);
    assert_eq!(bench.await_exit(), Some(1));
    assert_eq!(project.files(), [""; 0]);
}
