use turno::{JobState, NewJob};
use turno_testbed::{TestStore, eventually, on_every_store};

use crate::rig::{Task, connect, drain, recording, start, steered, worker};

on_every_store!(
    jobs_run_by_priority_and_then_oldest_first,
    strict_queues_run_in_order_and_others_not_at_all,
    weighted_queues_share_the_worker,
    weights_hold_for_slow_jobs_which_are_never_prefetched,
    an_urgent_job_overtakes_those_that_wait,
    concurrency_bounds_what_runs_and_what_is_claimed,
    what_was_prefetched_for_quick_jobs_is_handed_back_behind_a_slow_one,
    workers_share_a_backlog_without_overlap,
);

fn in_queue(queue: &str, tasks: std::ops::Range<u32>) -> impl Iterator<Item = NewJob> {
    tasks.map(move |task| NewJob::new(&Task(task)).queue(queue))
}

async fn jobs_run_by_priority_and_then_oldest_first(store: &TestStore) {
    let jobs = connect(store).await;
    let tasks = (0..).zip([0, -1, 5, 0, 5, i16::MAX, i16::MIN]);
    jobs.enqueue_all(tasks.map(|(task, priority)| NewJob::new(&Task(task)).priority(priority)))
        .await
        .unwrap();

    let (worker, mut ran) = recording(worker(&jobs).concurrency(1));
    drain(worker).await;
    assert_eq!(ran(), [5, 2, 4, 0, 3, 1, 6]);
}

async fn strict_queues_run_in_order_and_others_not_at_all(store: &TestStore) {
    let jobs = connect(store).await;
    jobs.enqueue_all(
        in_queue("other", 100..102).chain(in_queue("low", 20..40)).chain(in_queue("high", 0..20)),
    )
    .await
    .unwrap();

    let (worker, mut ran) = recording(worker(&jobs).concurrency(1).queues(["high", "low"]));
    drain(worker).await;
    assert_eq!(ran(), (0..40).collect::<Vec<_>>());
}

async fn weighted_queues_share_the_worker(store: &TestStore) {
    let jobs = connect(store).await;
    jobs.enqueue_all(in_queue("light", 0..400).chain(in_queue("heavy", 1000..1400))).await.unwrap();

    let (worker, mut ran) =
        recording(worker(&jobs).concurrency(1).weighted_queues([("heavy", 3), ("light", 1)]));
    drain(worker).await;
    let ran = ran();
    // Within one claim a queue's jobs run together, so the ratio is exact only at the end of a claim.
    let light = ran[..256].iter().filter(|&&task| task < 1000).count();
    assert!((32..=96).contains(&light), "{light} of 256");
    assert_eq!(ran.len(), 800);
}

async fn weights_hold_for_slow_jobs_which_are_never_prefetched(store: &TestStore) {
    let jobs = connect(store).await;
    jobs.enqueue_all(in_queue("x", 0..20).chain(in_queue("y", 100..120))).await.unwrap();
    let (worker, mut runs) =
        steered(worker(&jobs).concurrency(1).weighted_queues([("x", 3), ("y", 1)]));
    let _host = start(worker).await;

    let mut from_y = 0;
    for _ in 0..8 {
        let run = runs.next().await;
        from_y += run.task / 100;
        assert_eq!(jobs.stats().await.unwrap().counts.of(JobState::Running), 1);
        tokio::time::sleep(std::time::Duration::from_millis(60)).await;
        run.succeed();
    }
    assert_eq!(from_y, 2);
}

async fn an_urgent_job_overtakes_those_that_wait(store: &TestStore) {
    let jobs = connect(store).await;
    jobs.enqueue_all((0..5).map(Task)).await.unwrap();
    let (worker, mut runs) = steered(worker(&jobs).concurrency(1));
    let _host = start(worker).await;

    let first = runs.next().await;
    jobs.enqueue(Task(99)).priority(1).await.unwrap();
    first.succeed();
    assert_eq!(runs.next().await.task, 99);
}

async fn concurrency_bounds_what_runs_and_what_is_claimed(store: &TestStore) {
    let jobs = connect(store).await;
    let (one, mut runs_of_one) = steered(worker(&jobs).concurrency(5));
    let (other, mut runs_of_other) = steered(worker(&connect(store).await).concurrency(5));
    let _hosts = (start(one).await, start(other).await);
    jobs.enqueue_all((0..12).map(Task)).await.unwrap();

    let mut running = vec![];
    for _ in 0..5 {
        running.extend([runs_of_one.next().await, runs_of_other.next().await]);
    }
    let counts = jobs.stats().await.unwrap().counts;
    assert_eq!((counts.of(JobState::Running), counts.of(JobState::Ready)), (10, 2));
    assert!(runs_of_one.is_empty() && runs_of_other.is_empty());
}

async fn what_was_prefetched_for_quick_jobs_is_handed_back_behind_a_slow_one(store: &TestStore) {
    let jobs = connect(store).await;
    let enqueued = jobs.enqueue_all((0..400).map(Task)).await.unwrap();
    let (worker, mut runs) = steered(worker(&jobs).concurrency(1));
    let _host = start(worker).await;
    for _ in 0..300 {
        runs.next().await.succeed();
    }

    let slow = runs.next().await;
    eventually(async || jobs.stats().await.unwrap().counts.of(JobState::Ready) == 99).await;
    let next = jobs.details(enqueued[301].id).await.unwrap();
    assert_eq!((next.job.attempts, next.history.len()), (0, 0));
    slow.succeed();
    assert_eq!(runs.next().await.task, 301);
}

async fn workers_share_a_backlog_without_overlap(store: &TestStore) {
    let jobs = connect(store).await;
    jobs.enqueue_all((0..5_000).map(Task)).await.unwrap();
    let (one, mut ran_on_one) = recording(worker(&jobs));
    let (other, mut ran_on_other) = recording(worker(&connect(store).await));
    tokio::join!(drain(one), drain(other));

    let mut ran = [ran_on_one(), ran_on_other()].concat();
    ran.sort_unstable();
    assert!(ran.into_iter().eq(0..5_000));
}
