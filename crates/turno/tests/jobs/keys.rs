use std::time::Duration;

use serde::{Deserialize, Serialize};
use turno::{Error, Failure, Job, JobState, NewJob};
use turno_testbed::{TestStore, eventually, on_every_store};

use crate::rig::{Task, connect, reaches, steering};

on_every_store!(
    four_replicas_make_one_job,
    once_holds_after_its_job_is_gone_and_until_its_window_ends,
    unique_holds_through_retries_and_until_its_job_ends,
    keys_are_scoped_by_kind_and_rule,
    a_retry_is_refused_while_another_job_holds_the_key,
    keys_hold_across_a_rename,
    the_idempotency_key_is_the_same_on_every_attempt,
);

async fn four_replicas_make_one_job(store: &TestStore) {
    let mut replicas = vec![];
    for jobs in
        [connect(store).await, connect(store).await, connect(store).await, connect(store).await]
    {
        let orders = (0..200).map(|order| NewJob::new(&Task(order)).once(order));
        replicas.push(tokio::spawn(async move { jobs.enqueue_all(orders).await.unwrap() }));
    }
    let mut answers = vec![];
    for replica in replicas {
        answers.push(replica.await.unwrap());
    }
    for order in 0..200 {
        assert!(answers.iter().all(|answer| answer[order].id == answers[0][order].id));
        assert_eq!(answers.iter().filter(|answer| !answer[order].duplicate).count(), 1);
    }
    assert_eq!(connect(store).await.stats().await.unwrap().counts.of(JobState::Ready), 200);
}

async fn once_holds_after_its_job_is_gone_and_until_its_window_ends(store: &TestStore) {
    let jobs = connect(store).await;
    let first = jobs.enqueue(Task(0)).once("order-1").await.unwrap().id;
    jobs.delete(first).await.unwrap();
    let second = jobs.enqueue(Task(0)).once("order-1").await.unwrap();
    assert_eq!((second.id, second.duplicate), (first, true));

    let brief = || jobs.enqueue(Task(1)).once_within("order-2", Duration::from_millis(100));
    brief().await.unwrap();
    eventually(async || !brief().await.unwrap().duplicate).await;
}

async fn unique_holds_through_retries_and_until_its_job_ends(store: &TestStore) {
    let (jobs, mut runs, _host) = steering(store).await;
    let enqueue = async || jobs.enqueue(Task(0)).unique("sync").await.unwrap();

    let first = enqueue().await.id;
    runs.next().await.fail("try again");
    let second_attempt = runs.next().await;
    assert_eq!(enqueue().await.id, first);
    second_attempt.succeed();
    reaches(&jobs, first, JobState::Succeeded).await;

    let after_success = enqueue().await;
    assert!(!after_success.duplicate);
    runs.next().await.fail(Failure::permanent("no"));
    reaches(&jobs, after_success.id, JobState::Dead).await;
    assert!(!enqueue().await.duplicate);
}

async fn keys_are_scoped_by_kind_and_rule(store: &TestStore) {
    let jobs = connect(store).await;
    let job = |kind| NewJob::from_json(kind, "{}");
    let keyed = [job("a").once(42), job("b").once(42), job("a").unique(42), job("a").once("42")];
    let unkeyed = [job("a").once(None::<u32>), job("a").once(None::<u32>)];
    let enqueued = jobs.enqueue_all(keyed.into_iter().chain(unkeyed)).await.unwrap();
    assert_eq!(
        enqueued.iter().map(|job| job.duplicate).collect::<Vec<_>>(),
        [false, false, false, true, false, false]
    );
}

async fn a_retry_is_refused_while_another_job_holds_the_key(store: &TestStore) {
    let jobs = connect(store).await;
    let enqueue = async || jobs.enqueue(Task(0)).unique("sync").await.unwrap().id;
    let first = enqueue().await;
    jobs.cancel(first).await.unwrap();
    let second = enqueue().await;
    assert!(
        matches!(jobs.retry(first).await, Err(Error::KeyHeld { holder, .. }) if holder == second)
    );

    jobs.delete(second).await.unwrap();
    jobs.retry(first).await.unwrap();
    assert_eq!(enqueue().await, first);
}

async fn keys_hold_across_a_rename(store: &TestStore) {
    #[derive(Serialize, Deserialize, Job)]
    #[job(kind = "new", aliases = ["old"], once = 0)]
    struct Renamed(u32);

    let jobs = connect(store).await;
    let old =
        async |key: u32| jobs.enqueue(NewJob::from_json("old", "0").once(key)).await.unwrap().id;
    let new = async |key| jobs.enqueue(Renamed(key)).await.unwrap().id;
    assert_eq!(old(1).await, new(1).await);
    assert_eq!(new(2).await, old(2).await);
}

async fn the_idempotency_key_is_the_same_on_every_attempt(store: &TestStore) {
    let (jobs, mut runs, _host) = steering(store).await;
    let mut key_of_next_run = async |failure: Failure| {
        let run = runs.next().await;
        let key = run.ctx.idempotency_key().to_owned();
        run.fail(failure);
        key
    };

    let plain = jobs.enqueue(Task(0)).await.unwrap().id;
    assert_eq!(key_of_next_run("again".into()).await, plain.to_string());
    assert_eq!(key_of_next_run(Failure::permanent("no")).await, plain.to_string());
    reaches(&jobs, plain, JobState::Dead).await;
    jobs.retry(plain).await.unwrap();
    assert_eq!(key_of_next_run(Failure::permanent("no")).await, plain.to_string());

    // It comes from the kind and the key alone, so it must never change between versions.
    jobs.enqueue(Task(1)).once("order-1").await.unwrap();
    assert_eq!(
        key_of_next_run(Failure::permanent("no")).await,
        "96ab8062-9b07-5357-9b0b-6b68d5cc6c8f"
    );
}
