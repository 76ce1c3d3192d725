use std::time::Duration;

use serde::{Deserialize, Serialize};
use turno::{Context, Failure, Job, JobState, Json, NewJob};
use turno_testbed::{TestStore, on_every_store};

use crate::rig::{Task, connect, drain, recording, worker};

on_every_store!(
    a_payload_that_does_not_decode_dies_alone_and_intact,
    nul_is_kept_in_json_and_cleaned_from_text,
    an_error_that_panics_when_printed_is_a_panic,
    long_errors_and_logs_are_cut_with_a_mark,
    the_largest_payload_passes_and_a_larger_output_does_not,
);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "echo", output = String, backoff = "1ms")]
struct Echo(String);

async fn a_payload_that_does_not_decode_dies_alone_and_intact(store: &TestStore) {
    let (jobs, outdated) = (connect(store).await, r#"{"order":  1e400, "order": "\ud800"}"#);
    let batch = [Task(0).into(), NewJob::from_json("task", outdated), Task(2).into()];
    let enqueued = jobs.enqueue_all(batch).await.unwrap();
    let (worker, mut ran) = recording(worker(&jobs).concurrency(1));
    drain(worker).await;

    assert_eq!(ran(), [0, 2]);
    let dead = jobs.get(enqueued[1].id).await.unwrap();
    assert_eq!((dead.state, dead.attempts, dead.payload.as_str()), (JobState::Dead, 1, outdated));
    assert!(
        dead.error
            .unwrap()
            .starts_with("the payload does not decode: invalid type: map, expected u32")
    );
}

async fn nul_is_kept_in_json_and_cleaned_from_text(store: &TestStore) {
    let jobs = connect(store).await;
    let id = jobs.enqueue(Echo("a\0b".into())).await.unwrap().id;
    let handler = async |Echo(text), ctx: Context| {
        ctx.log(&text);
        if ctx.attempt() == 1 { Err(text) } else { Ok(text) }
    };
    drain(worker(&jobs).handle(handler)).await;

    assert_eq!(jobs.output::<Echo>(id).await.unwrap(), "a\0b");
    let first = jobs.details(id).await.unwrap().history.remove(0);
    assert_eq!(
        (first.error.unwrap(), first.log.unwrap()),
        ("a\u{FFFD}b".into(), "a\u{FFFD}b\n".into())
    );
}

async fn an_error_that_panics_when_printed_is_a_panic(store: &TestStore) {
    #[derive(Debug)]
    struct Unprintable;

    impl std::fmt::Display for Unprintable {
        fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            panic!("cannot print")
        }
    }

    impl std::error::Error for Unprintable {}

    let jobs = connect(store).await;
    let id = jobs.enqueue(Task(0)).attempts(2).await.unwrap().id;
    drain(worker(&jobs).concurrency(1).handle(async |Task(_)| Err::<(), _>(Unprintable))).await;
    let job = jobs.get(id).await.unwrap();
    assert_eq!((job.attempts, job.error.as_deref()), (2, Some("panicked: cannot print")));
}

async fn long_errors_and_logs_are_cut_with_a_mark(store: &TestStore) {
    let jobs = connect(store).await;
    let id = jobs.enqueue(Task(0)).await.unwrap().id;
    let handler = async |Task(_), ctx: Context| {
        (0..100_000).for_each(|line| ctx.log(format!("line {line}")));
        Err::<(), _>(Failure::permanent("é".repeat(100_000)))
    };
    drain(worker(&jobs).handle(handler)).await;

    let run = jobs.details(id).await.unwrap().history.remove(0);
    let (error, log) = (run.error.unwrap(), run.log.unwrap());
    assert!((16_000..=16 * 1024).contains(&error.len()) && error.contains("bytes cut"));
    assert!((260_000..=256 * 1024).contains(&log.len()) && log.contains("bytes cut"));
    assert!(log.starts_with("line 0\n") && log.ends_with("line 99999\n"));
}

async fn the_largest_payload_passes_and_a_larger_output_does_not(store: &TestStore) {
    let jobs = connect(store).await;
    let sizes = [Json::MAX_BYTES - 3, Json::MAX_BYTES - 2];
    let enqueued = jobs.enqueue_all(sizes.map(|size| Echo("x".repeat(size)))).await.unwrap();
    drain(worker(&jobs).handle(async |Echo(text)| Ok::<_, Failure>(text + "!"))).await;

    assert_eq!(jobs.output::<Echo>(enqueued[0].id).await.unwrap().len(), Json::MAX_BYTES - 2);
    let refused = jobs.get(enqueued[1].id).await.unwrap();
    assert_eq!((refused.state, refused.attempts), (JobState::Dead, 1));
    assert!(refused.error.unwrap().starts_with("invalid output: it is 1048577 bytes"));
}

#[test]
fn bad_values_are_refused_with_their_cause() {
    let job = || NewJob::new(&Task(0));
    let refusals = [
        (job().once("a\0b"), r#"invalid key: "a\0b" contains a control character"#),
        (job().unique(""), "invalid key: it is empty"),
        (job().once("é".repeat(128)), "is 256 bytes long; use 1 to 255 bytes"),
        (job().queue("a\nb"), "invalid queue"),
        (job().attempts(0), "invalid attempts"),
        (job().timeout(Duration::ZERO), "invalid timeout"),
        (job().delay(Duration::MAX), "more than the limit of 100 years"),
        (job().once_within(1, Duration::ZERO), "invalid window"),
        (NewJob::from_json("", "{}"), "invalid kind: it is empty"),
        (
            NewJob::from_json("task", "{} {}"),
            "invalid payload: trailing characters at line 1 column 4",
        ),
        (Echo("x".repeat(Json::MAX_BYTES)).into(), "invalid payload: it is 1048578 bytes"),
    ];
    for (job, expected) in refusals {
        let refusal = job.check().unwrap_err().to_string();
        assert!(refusal.contains(expected), "{refusal}");
    }
}
