use std::time::Duration;

use turno::{Error, Failure, JobState, Retention};
use turno_testbed::{TestStore, eventually, on_every_store};

use crate::rig::{HOUR, Task, connect, drain, reaches, recording, start, steered, worker};

on_every_store!(
    ended_jobs_go_but_dead_ones_and_once_keys_stay,
    the_longest_retention_of_the_live_workers_holds
);

async fn ended_jobs_go_but_dead_ones_and_once_keys_stay(store: &TestStore) {
    let (jobs, moment) = (connect(store).await, Duration::from_millis(1));
    let (worker, mut runs) =
        steered(worker(&jobs).retention(Retention::default().succeeded(moment).cancelled(moment)));
    let _host = start(worker).await;

    let dead = jobs.enqueue(Task(0)).await.unwrap().id;
    runs.next().await.fail(Failure::permanent("no"));
    reaches(&jobs, dead, JobState::Dead).await;
    let cancelled = jobs.enqueue(Task(1)).delay(HOUR).await.unwrap().id;
    jobs.cancel(cancelled).await.unwrap();
    let succeeded = jobs.enqueue(Task(2)).once("order").await.unwrap().id;
    runs.next().await.succeed();

    for id in [cancelled, succeeded] {
        eventually(async || matches!(jobs.get(id).await, Err(Error::NotFound(_)))).await;
    }
    assert_eq!(jobs.details(dead).await.unwrap().history.len(), 1);
    assert!(jobs.enqueue(Task(2)).once("order").await.unwrap().duplicate);
}

async fn the_longest_retention_of_the_live_workers_holds(store: &TestStore) {
    let jobs = connect(store).await;
    let keeper = start(recording(worker(&jobs).server_name("z").queues(["none"])).0).await;
    eventually(async || jobs.servers().await.unwrap().len() == 1).await;
    let id = jobs.enqueue(Task(0)).await.unwrap().id;
    let hasty = || {
        recording(
            worker(&jobs)
                .server_name("a")
                .retention(Retention::default().succeeded(Duration::ZERO)),
        )
    };

    let (worker, _ran) = hasty();
    drain(worker).await;
    assert_eq!(jobs.get(id).await.unwrap().state, JobState::Succeeded);

    keeper.stop().await.unwrap();
    let _host = start(hasty().0).await;
    eventually(async || matches!(jobs.get(id).await, Err(Error::NotFound(_)))).await;
}
