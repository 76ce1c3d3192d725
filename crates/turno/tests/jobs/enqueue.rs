use std::collections::HashSet;
use std::task::{Context, Waker};
use std::time::Duration;

use turno::{Client, CurrentJob, Error, Failure, JobState, Json, NewJob};
use turno_testbed::{TestStore, eventually, on_every_store, soon};

use crate::rig::{
    HOUR, Task, connect, drain, reaches, recording, start, steered, steering, worker,
};

on_every_store!(
    a_job_outlives_the_client_that_enqueued_it,
    a_delayed_job_runs_and_not_early,
    a_time_in_the_past_means_now,
    a_bulk_enqueue_is_all_or_nothing,
    concurrent_enqueues_each_get_their_own_answer,
    a_dropped_enqueue_harms_nobody,
    an_idle_worker_is_woken_from_another_connection,
    a_handler_enqueues_at_once_or_with_its_success,
);

async fn a_job_outlives_the_client_that_enqueued_it(store: &TestStore) {
    let enqueued = connect(store).await.enqueue(Task(7)).queue("mail").priority(-3).await.unwrap();
    assert!(!enqueued.duplicate);

    let job = connect(store).await.get(enqueued.id).await.unwrap();
    assert_eq!((job.kind.as_str(), job.queue.as_str(), job.priority), ("task", "mail", -3));
    assert_eq!((job.state, job.attempts, job.payload.as_str()), (JobState::Ready, 0, "7"));
}

async fn a_delayed_job_runs_and_not_early(store: &TestStore) {
    let (jobs, mut runs, _host) = steering(store).await;
    let far = jobs.enqueue(Task(0)).delay(HOUR).await.unwrap().id;
    let time = jobs.store().now().await.unwrap() + Duration::from_millis(300);
    let timed = jobs.enqueue(Task(1)).at(time).await.unwrap().id;
    let delayed = jobs.enqueue(Task(2)).delay(Duration::from_millis(400)).await.unwrap().id;

    runs.next().await.succeed();
    runs.next().await.succeed();
    assert!(reaches(&jobs, timed, JobState::Succeeded).await.job.started_at >= Some(time));
    let delayed = reaches(&jobs, delayed, JobState::Succeeded).await.job;
    assert!(delayed.started_at >= Some(delayed.created_at + Duration::from_millis(400)));
    let far = jobs.get(far).await.unwrap();
    assert_eq!((far.state, far.due_at), (JobState::Scheduled, Some(far.created_at + HOUR)));
}

async fn a_time_in_the_past_means_now(store: &TestStore) {
    let jobs = connect(store).await;
    let id = jobs.enqueue(Task(0)).at("2001-01-01T00:00:00Z".parse().unwrap()).await.unwrap().id;
    let job = jobs.get(id).await.unwrap();
    assert_eq!((job.state, job.due_at), (JobState::Ready, Some(job.created_at)));
}

async fn a_bulk_enqueue_is_all_or_nothing(store: &TestStore) {
    let jobs = connect(store).await;
    let mixed =
        [Task(0).into(), NewJob::from_json("other", "{}"), NewJob::from_json("other", "{oops")];
    assert!(matches!(jobs.enqueue_all(mixed).await, Err(Error::InBulk { index: 2, .. })));
    assert_eq!(jobs.stats().await.unwrap().counts.unfinished(), 0);

    let enqueued = jobs.enqueue_all((0..3_000).map(Task)).await.unwrap();
    assert_eq!(jobs.get(enqueued[2_999].id).await.unwrap().payload.as_str(), "2999");
    assert_eq!(jobs.stats().await.unwrap().counts.of(JobState::Ready), 3_000);
}

async fn concurrent_enqueues_each_get_their_own_answer(store: &TestStore) {
    let jobs = connect(store).await;
    let producer = |task| {
        let (jobs, queue) = (jobs.clone(), if task % 50 == 0 { "" } else { "mail" });
        tokio::spawn(async move { jobs.enqueue(Task(task)).queue(queue).await })
    };
    for (task, producer) in (0..300).map(producer).collect::<Vec<_>>().into_iter().enumerate() {
        match producer.await.unwrap() {
            Ok(enqueued) => assert_eq!(
                jobs.get(enqueued.id).await.unwrap().payload,
                Json::encode(&task).unwrap()
            ),
            Err(error) => {
                assert!(task % 50 == 0 && error.to_string().starts_with("invalid queue"), "{error}")
            }
        }
    }
    assert_eq!(jobs.stats().await.unwrap().counts.of(JobState::Ready), 294);
}

async fn a_dropped_enqueue_harms_nobody(store: &TestStore) {
    let jobs = connect(store).await;
    let mut dropped = jobs.enqueue(Task(0)).into_future();
    drop(dropped.as_mut().poll(&mut Context::from_waker(Waker::noop())));
    drop(dropped);

    jobs.enqueue(Task(1)).await.unwrap();
    assert_eq!(jobs.stats().await.unwrap().counts.of(JobState::Ready), 2);
}

async fn an_idle_worker_is_woken_from_another_connection(store: &TestStore) {
    let (jobs, producer) = (connect(store).await, connect(store).await);
    let (worker, mut runs) = steered(worker(&jobs).poll_interval(HOUR));
    let _host = start(worker).await;
    eventually(async || !jobs.servers().await.unwrap().is_empty()).await;

    for delay in [0, 0, 50].map(Duration::from_millis) {
        let id = producer.enqueue(Task(0)).delay(delay).await.unwrap().id;
        runs.next().await.succeed();
        soon(producer.wait(id)).await.unwrap();
    }
}

async fn a_handler_enqueues_at_once_or_with_its_success(store: &TestStore) {
    let jobs = connect(store).await;
    let parent = async |_: Json, jobs: Client, job: CurrentJob| -> Result<_, Failure> {
        let attempt = job.context().attempt();
        jobs.enqueue(Task(attempt)).await?;
        job.enqueue_on_success(Task(attempt + 100))?;
        if attempt == 1 { Err(Failure::retry_after(Duration::ZERO, "not yet")) } else { Ok(None) }
    };
    jobs.enqueue(NewJob::from_json("parent", "{}")).await.unwrap();

    let (worker, mut ran) =
        recording(worker(&jobs).handle_json("parent", turno::Policy::new(), parent));
    drain(worker).await;
    assert_eq!(ran().into_iter().collect::<HashSet<_>>(), [1, 2, 102].into());
}

#[test]
fn a_client_serves_one_runtime_while_another_stands_still_or_is_gone() {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (store, first) = (TestStore::sqlite(), runtime());
    let jobs = first.block_on(connect(&store));
    let enqueue = async || soon(jobs.enqueue(Task(0))).await.unwrap();

    first.block_on(enqueue());
    runtime().block_on(enqueue());
    drop(first);
    runtime().block_on(enqueue());
    assert_eq!(runtime().block_on(jobs.stats()).unwrap().counts.unfinished(), 3);
}
