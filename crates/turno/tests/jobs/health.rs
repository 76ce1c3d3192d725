use std::time::Duration;

use turno::health::Severity;
use turno::{Context, JobState, Outcome};
use turno_testbed::{TestStore, on_every_store, soon};

use crate::rig::{Task, connect, outcomes, reaches, start, steered, steering, worker};

on_every_store!(
    a_handler_that_will_not_stop_fails_liveness_by_name,
    a_silent_run_is_a_warning_until_it_ends,
    a_paused_host_finishes_what_it_has_and_takes_no_more,
);

async fn a_handler_that_will_not_stop_fails_liveness_by_name(store: &TestStore) {
    let (jobs, release) = (connect(store).await, turno::Signal::new());
    let released = release.clone();
    let stubborn = move |Task(_), ctx: Context| {
        let released = released.clone();
        async move {
            let _hold = ctx.hold();
            released.raised().await;
            ctx.check_time()
        }
    };
    let host = start(worker(&jobs).stuck_after(Duration::from_millis(50)).handle(stubborn)).await;
    let id = jobs.enqueue(Task(0)).timeout(Duration::from_millis(10)).attempts(1).await.unwrap().id;

    let report = soon(host.health().wait_for(|report| !report.is_live())).await;
    let expected = format!("the handler of job {id} of kind `task` will not stop");
    assert!(report.notes.iter().any(|note| note.reason == expected), "{report:?}");

    release.raise();
    soon(host.health().wait_for(|report| report.is_live())).await;
    assert_eq!(outcomes(&reaches(&jobs, id, JobState::Dead).await), [Outcome::TimedOut]);
}

async fn a_silent_run_is_a_warning_until_it_ends(store: &TestStore) {
    let jobs = connect(store).await;
    let (worker, mut runs) = steered(worker(&jobs).silent_after(Duration::from_millis(50)));
    let host = start(worker).await;
    let id = jobs.enqueue(Task(0)).await.unwrap().id.to_string();
    let run = runs.next().await;

    let names_the_job =
        |report: &turno::health::Report| report.notes.iter().any(|note| note.reason.contains(&id));
    let report = soon(host.health().wait_for(names_the_job)).await;
    assert!(report.notes.iter().all(|note| note.severity == Severity::Warning), "{report:?}");
    run.succeed();
    soon(host.health().wait_for(|report| !names_the_job(report))).await;
}

async fn a_paused_host_finishes_what_it_has_and_takes_no_more(store: &TestStore) {
    let (jobs, mut runs, host) = steering(store).await;
    let first = jobs.enqueue(Task(0)).await.unwrap().id;
    let run = runs.next().await;

    host.lifetime().pause();
    let second = jobs.enqueue(Task(1)).await.unwrap().id;
    run.succeed();
    // An unpaused worker would have claimed the second job no later than it settled the first.
    reaches(&jobs, first, JobState::Succeeded).await;
    assert_eq!(jobs.get(second).await.unwrap().state, JobState::Ready);

    host.lifetime().resume();
    assert_eq!(runs.next().await.task, 1);
}
