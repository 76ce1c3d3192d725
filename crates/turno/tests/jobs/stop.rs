use std::time::Duration;

use turno::{Failure, Host, JobState, NewJob, Outcome};
use turno_testbed::{TestStore, on_every_store, soon};

use crate::rig::{
    HOUR, Task, connect, drain, outcomes, reaches, recording, start, steered, worker,
};

on_every_store!(
    a_stop_stores_the_outcome_of_every_run_and_starts_no_more,
    the_deadline_hands_a_job_back_with_no_attempt_spent,
    until_empty_waits_for_what_is_due_soon_and_leaves_the_rest,
    until_empty_waits_for_a_job_that_runs_elsewhere,
);

async fn a_stop_stores_the_outcome_of_every_run_and_starts_no_more(store: &TestStore) {
    let jobs = connect(store).await;
    jobs.enqueue_all((0..150).map(Task)).await.unwrap();
    let (worker, mut runs) = steered(worker(&jobs).concurrency(100));
    let host = start(worker).await;
    let mut running = vec![];
    for _ in 0..100 {
        running.push(runs.next().await);
    }

    let stop = tokio::spawn(host.stop());
    for run in running {
        soon(run.ctx.stopping()).await;
        if run.task % 10 == 0 { run.fail(Failure::permanent("no")) } else { run.succeed() }
    }
    soon(stop).await.unwrap().unwrap();

    let counts = jobs.stats().await.unwrap().counts;
    assert_eq!(
        [JobState::Succeeded, JobState::Dead, JobState::Ready].map(|state| counts.of(state)),
        [90, 10, 50]
    );
    assert!(runs.is_empty());
    assert_eq!(jobs.store().servers().await.unwrap(), []);
}

async fn the_deadline_hands_a_job_back_with_no_attempt_spent(store: &TestStore) {
    let jobs = connect(store).await;
    let id = jobs.enqueue(Task(0)).attempts(1).await.unwrap().id;
    let (worker, mut runs) = steered(worker(&jobs));
    let host = Host::new("test")
        .shutdown_timeout(Duration::from_millis(20))
        .service(worker)
        .start()
        .await
        .unwrap();
    let run = runs.next().await;
    let stop = tokio::spawn(host.stop());
    run.dropped().await;

    let details = reaches(&jobs, id, JobState::Ready).await;
    assert_eq!((details.job.attempts, outcomes(&details)), (0, vec![Outcome::Interrupted]));
    drop(soon(stop).await.unwrap());
}

async fn until_empty_waits_for_what_is_due_soon_and_leaves_the_rest(store: &TestStore) {
    let jobs = connect(store).await;
    let delayed = |task, delay| NewJob::new(&Task(task)).delay(delay);
    let all = [
        Task(0).into(),
        delayed(1, Duration::from_millis(300)),
        delayed(2, HOUR),
        NewJob::from_json("other", "0"),
    ];
    jobs.enqueue_all(all).await.unwrap();

    let (worker, mut ran) = recording(worker(&jobs).concurrency(1));
    drain(worker).await;
    assert_eq!(ran(), [0, 1]);
    assert_eq!(jobs.stats().await.unwrap().counts.unfinished(), 2);
}

async fn until_empty_waits_for_a_job_that_runs_elsewhere(store: &TestStore) {
    let jobs = connect(store).await;
    jobs.enqueue(Task(0)).await.unwrap();
    let (elsewhere, mut runs) = steered(worker(&jobs).concurrency(1));
    let host = start(elsewhere).await;
    let run = runs.next().await;

    let (worker, mut ran) = recording(worker(&jobs));
    let draining = tokio::spawn(drain(worker));
    reaches(&jobs, jobs.enqueue(Task(1)).await.unwrap().id, JobState::Succeeded).await;
    let stop = tokio::spawn(host.stop());
    soon(run.ctx.stopping()).await;
    run.fail("so that it runs again");

    soon(draining).await.unwrap();
    assert_eq!(ran(), [1, 0]);
    soon(stop).await.unwrap().unwrap();
}
