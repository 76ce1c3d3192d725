//! What a handler commits together with its job's completion happens exactly once.

use std::time::Duration;

use turno::{Cancellation, Completion, Error, JobId, JobState};
use turno_testbed::soon;

use crate::app::{App, Task, note};
use crate::drivers::{Driver, Open};

on_every_driver!(
    a_failure_after_the_commit_changes_nothing,
    a_handler_that_is_dropped_after_its_commit_has_succeeded,
    a_rollback_and_an_error_lead_to_a_retry,
    a_stale_token_is_refused,
    a_second_completion_is_refused,
    a_cancel_loses_to_a_completion_that_is_under_way,
    a_completion_loses_to_a_cancel_that_has_ended,
    a_cancel_and_a_completion_never_both_win,
);

/// What a handler does in its transaction: one write, one follow-up job, and the completion.
async fn work(app: &App, tx: &mut impl Open, completion: &Completion) -> Result<(), Error> {
    tx.run(&app.write(1)).await;
    tx.enqueue(app.jobs.enqueue(note("follow-up"))).await?;
    tx.complete(completion).await
}

/// Does the [`work`] in a transaction of its own, and returns whether it could commit.
async fn commits(app: &App, db: &mut impl Driver, completion: &Completion) -> bool {
    let mut tx = db.begin().await;
    match work(app, &mut tx, completion).await {
        Ok(()) => tx.commit().await,
        Err(Error::NotHeld(_)) => {
            tx.rollback().await;
            return false;
        }
        Err(error) => panic!("{error:?}"),
    }
    true
}

async fn task(app: &App) -> JobId {
    app.jobs.enqueue(Task(0)).await.unwrap().id
}

async fn assert_done_once(app: &App, id: JobId, attempts: u32) {
    let job = soon(app.jobs.wait(id)).await.unwrap();
    assert_eq!((job.state, job.attempts), (JobState::Succeeded, attempts));
    assert_eq!(app.written().await, [1]);
    assert_eq!(app.jobs_of("note").await.len(), 1);
}

async fn a_failure_after_the_commit_changes_nothing(app: &App, mut db: impl Driver) {
    let (id, (mut runs, _host)) = (task(app).await, app.steer().await);
    let run = runs.next().await;
    assert!(commits(app, &mut db, &run.completion).await);
    run.end(Err("the reply to the commit was lost".into()));

    assert_done_once(app, id, 1).await;
}

async fn a_handler_that_is_dropped_after_its_commit_has_succeeded(app: &App, mut db: impl Driver) {
    let (id, (mut runs, host)) = (task(app).await, app.steer().await);
    let mut run = runs.next().await;
    assert!(commits(app, &mut db, &run.completion).await);
    // On a loaded machine the host may give up before the outcome is stored. The next one then recovers the job.
    drop(host.stop().await);
    run.dropped().await;

    let _next = app.steer().await;
    assert_done_once(app, id, 1).await;
}

async fn a_rollback_and_an_error_lead_to_a_retry(app: &App, mut db: impl Driver) {
    let (id, (mut runs, _host)) = (task(app).await, app.steer().await);
    let first = runs.next().await;
    let mut tx = db.begin().await;
    work(app, &mut tx, &first.completion).await.unwrap();
    tx.rollback().await;
    first.end(Err("the commit failed".into()));

    let second = runs.next().await;
    assert!(commits(app, &mut db, &second.completion).await);
    second.end(Ok(()));
    assert_done_once(app, id, 2).await;
}

async fn a_stale_token_is_refused(app: &App, mut db: impl Driver) {
    let (id, (mut runs, _host)) = (task(app).await, app.steer().await);
    let first = runs.next().await;
    let stale = first.completion.clone();
    first.end(Err("gives the job up".into()));

    let second = runs.next().await;
    assert!(!commits(app, &mut db, &stale).await);
    assert!(commits(app, &mut db, &second.completion).await);
    second.end(Ok(()));
    assert_done_once(app, id, 2).await;
    assert!(!commits(app, &mut db, &stale).await);
}

async fn a_second_completion_is_refused(app: &App, mut db: impl Driver) {
    let (id, (mut runs, _host)) = (task(app).await, app.steer().await);
    let run = runs.next().await;
    assert!(commits(app, &mut db, &run.completion).await);
    assert!(!commits(app, &mut db, &run.completion).await);
    run.end(Ok(()));

    assert_done_once(app, id, 1).await;
}

async fn a_cancel_loses_to_a_completion_that_is_under_way(app: &App, mut db: impl Driver) {
    let (id, (mut runs, _host)) = (task(app).await, app.steer().await);
    let run = runs.next().await;
    let mut tx = db.begin().await;
    work(app, &mut tx, &run.completion).await.unwrap();
    let (cancellation, ()) = tokio::join!(soon(app.jobs.cancel(id)), tx.commit());

    // The cancel is recorded to no effect, or refused if it saw the commit.
    let has_lost =
        matches!(cancellation, Ok(Cancellation::Requested) | Err(Error::WrongState { .. }));
    assert!(has_lost, "{cancellation:?}");
    run.end(Err("told to stop".into()));
    assert_done_once(app, id, 1).await;
}

async fn a_completion_loses_to_a_cancel_that_has_ended(app: &App, mut db: impl Driver) {
    let (id, (mut runs, _host)) = (task(app).await, app.steer().await);
    let run = runs.next().await;
    app.jobs.cancel(id).await.unwrap();
    assert_eq!(soon(app.jobs.wait(id)).await.unwrap().state, JobState::Cancelled);

    assert!(!commits(app, &mut db, &run.completion).await);
    assert!(app.written().await.is_empty());
}

async fn a_cancel_and_a_completion_never_both_win(app: &App, mut db: impl Driver) {
    let (mut runs, _host) = app.steer().await;
    let (mut random, mut successes) = (fastrand::Rng::with_seed(7), 0);
    for _ in 0..12 {
        let (id, run) = (task(app).await, runs.next().await);
        app.jobs.cancel(id).await.unwrap();
        // The worker looks for cancellations every 20 ms, so this lands on either side of that.
        tokio::time::sleep(Duration::from_millis(random.u64(..30))).await;
        let committed = commits(app, &mut db, &run.completion).await;

        let expected = if committed { JobState::Succeeded } else { JobState::Cancelled };
        assert_eq!(soon(app.jobs.wait(id)).await.unwrap().state, expected);
        successes += usize::from(committed);
    }
    assert_eq!(app.written().await.len(), successes);
    assert_eq!(app.jobs_of("note").await.len(), successes);
}
