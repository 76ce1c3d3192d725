use turno::Outcome::{Cancelled, Failed, Succeeded};
use turno::{Cancellation, Error, Failure, JobId, JobState};
use turno_testbed::{TestStore, on_every_store};

use crate::rig::{HOUR, Task, connect, outcomes, reaches, start, steered, steering, worker};

on_every_store!(
    a_cancelled_job_does_not_run,
    a_running_job_is_cancelled_from_another_connection,
    a_cancellation_outranks_a_failure_but_not_a_success,
    a_retry_gives_a_dead_job_its_attempts_again,
    a_retry_ends_the_wait_of_a_scheduled_job,
    operations_say_why_they_do_not_apply,
);

async fn a_cancelled_job_does_not_run(store: &TestStore) {
    let jobs = connect(store).await;
    let id = jobs.enqueue(Task(0)).await.unwrap().id;
    jobs.enqueue(Task(1)).await.unwrap();
    for _ in 0..2 {
        assert_eq!(jobs.cancel(id).await.unwrap(), Cancellation::Cancelled);
    }

    let (worker, mut runs) = steered(worker(&jobs).concurrency(1));
    let _host = start(worker).await;
    assert_eq!(runs.next().await.task, 1);
    assert_eq!(jobs.get(id).await.unwrap().state, JobState::Cancelled);
}

async fn a_running_job_is_cancelled_from_another_connection(store: &TestStore) {
    let ((jobs, mut runs, _host), operator) = (steering(store).await, connect(store).await);
    let id = jobs.enqueue(Task(0)).unique("key").await.unwrap().id;
    let run = runs.next().await;
    run.ctx.log("half way");
    assert_eq!(operator.cancel(id).await.unwrap(), Cancellation::Requested);
    run.dropped().await;

    let details = reaches(&jobs, id, JobState::Cancelled).await;
    assert_eq!((outcomes(&details), details.job.attempts), (vec![Cancelled], 0));
    assert_eq!(details.history[0].log.as_deref(), Some("half way\n"));
    assert!(!jobs.enqueue(Task(0)).unique("key").await.unwrap().duplicate);
}

async fn a_cancellation_outranks_a_failure_but_not_a_success(store: &TestStore) {
    let jobs = connect(store).await;
    // This worker never polls, so it learns of each cancellation only when it reports.
    let (worker, mut runs) = steered(worker(&jobs).poll_interval(HOUR).on_dead(|_| Task(99)));
    let _host = start(worker).await;

    for failure in ["retry me".into(), Failure::permanent("give up")] {
        let id = jobs.enqueue(Task(0)).await.unwrap().id;
        let run = runs.next().await;
        jobs.cancel(id).await.unwrap();
        assert!(jobs.get(id).await.unwrap().cancel_requested);
        run.fail(failure);
        assert_eq!(outcomes(&reaches(&jobs, id, JobState::Cancelled).await), [Failed]);
    }

    let id = jobs.enqueue(Task(1)).await.unwrap().id;
    let run = runs.next().await;
    assert_eq!(run.task, 1);
    jobs.cancel(id).await.unwrap();
    run.succeed();
    reaches(&jobs, id, JobState::Succeeded).await;
}

async fn a_retry_gives_a_dead_job_its_attempts_again(store: &TestStore) {
    let (jobs, mut runs, _host) = steering(store).await;
    let id = jobs.enqueue(Task(0)).attempts(2).await.unwrap().id;
    runs.next().await.fail("no");
    runs.next().await.fail("no");
    reaches(&jobs, id, JobState::Dead).await;

    jobs.retry(id).await.unwrap();
    runs.next().await.fail("no");
    runs.next().await.succeed();
    assert_eq!(
        outcomes(&reaches(&jobs, id, JobState::Succeeded).await),
        [Failed, Failed, Failed, Succeeded]
    );
}

async fn a_retry_ends_the_wait_of_a_scheduled_job(store: &TestStore) {
    let (jobs, mut runs, _host) = steering(store).await;
    let id = jobs.enqueue(Task(0)).await.unwrap().id;
    runs.next().await.fail(Failure::retry_after(HOUR, "later"));
    reaches(&jobs, id, JobState::Scheduled).await;

    jobs.retry(id).await.unwrap();
    assert_eq!(runs.next().await.ctx.attempt(), 2);
}

async fn operations_say_why_they_do_not_apply(store: &TestStore) {
    let (jobs, mut runs, _host) = steering(store).await;
    let id = jobs.enqueue(Task(0)).await.unwrap().id;
    let run = runs.next().await;
    assert!(
        jobs.delete(id)
            .await
            .unwrap_err()
            .to_string()
            .ends_with("`running`; cancel it first, or wait until it ends")
    );
    assert!(matches!(
        jobs.retry(id).await,
        Err(Error::WrongState { state: JobState::Running, .. })
    ));

    run.succeed();
    reaches(&jobs, id, JobState::Succeeded).await;
    assert!(matches!(
        jobs.retry(id).await,
        Err(Error::WrongState { state: JobState::Succeeded, .. })
    ));
    assert!(matches!(
        jobs.cancel(id).await,
        Err(Error::WrongState { state: JobState::Succeeded, .. })
    ));

    jobs.delete(id).await.unwrap();
    assert!(matches!(jobs.delete(id).await, Err(Error::NotFound(missing)) if missing == id));
    assert!(matches!(jobs.wait(JobId::generate()).await, Err(Error::NotFound(_))));
}
