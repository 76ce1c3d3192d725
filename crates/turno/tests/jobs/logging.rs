use std::fs::{self, File};
use std::sync::Mutex;

use turno::Context;

use crate::rig::{Task, drain, worker};

#[tokio::test(flavor = "current_thread")]
async fn every_failure_is_logged_in_the_span_of_its_job() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let writer = Mutex::new(File::create(log.path()).unwrap());
    let subscriber = tracing_subscriber::fmt()
        .with_writer(writer)
        .with_max_level(tracing::Level::WARN)
        .with_ansi(false);
    let _subscribed = tracing::subscriber::set_default(subscriber.finish());
    // With a second subscriber, `tracing` cannot cache another test's lack of one for everybody.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());

    let jobs = turno::connect("sqlite::memory:").await.unwrap();
    let id = jobs.enqueue(Task(0)).attempts(2).await.unwrap().id;
    drain(
        worker(&jobs)
            .handle(async |Task(_), ctx: Context| Err::<(), _>(format!("fault {}", ctx.attempt()))),
    )
    .await;

    let log = fs::read_to_string(log.path()).unwrap();
    let [retrying, dead] = log.lines().collect::<Vec<_>>()[..] else { panic!("{log}") };
    for (line, level, attempt, message) in
        [(retrying, "WARN", 1, "retrying in"), (dead, "ERROR", 2, "job is dead")]
    {
        let span = format!("{level} job{{id={id} kind=task attempt={attempt}}}");
        assert!(
            line.contains(&span)
                && line.contains(message)
                && line.contains(&format!("fault {attempt}")),
            "{line}"
        );
    }
}
