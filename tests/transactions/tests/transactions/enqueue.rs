//! A job exists if and only if its transaction commits.

use std::time::Duration;

use turno::{Error, JobState, KeyRule, NewJob, Timestamp};
use turno_testbed::soon;

use crate::app::{App, Task, note};
use crate::drivers::{Driver, Open};

on_every_driver!(
    a_commit_makes_a_job_that_runs,
    a_rollback_leaves_no_job,
    options_survive,
    the_payload_is_kept_to_the_letter,
    a_duplicate_commits_and_leads_to_the_holder,
    a_refused_job_leaves_the_transaction_usable,
);

const HOUR: Duration = Duration::from_hours(1);

async fn a_commit_makes_a_job_that_runs(app: &App, mut db: impl Driver) {
    let (mut runs, _host) = app.steer().await;
    // Several rounds, in each of which PgBouncer picks another connection.
    for round in 0..5 {
        let mut tx = db.begin().await;
        tx.run(&app.write(round)).await;
        let id = tx.enqueue(app.jobs.enqueue(Task(round))).await.unwrap();
        assert_eq!(app.jobs_of("task").await.len(), round as usize, "it shows before the commit");
        tx.commit().await;

        runs.next().await.end(Ok(()));
        assert_eq!(soon(app.jobs.wait(id)).await.unwrap().state, JobState::Succeeded);
    }
    assert_eq!(app.written().await, [0, 1, 2, 3, 4]);
}

async fn a_rollback_leaves_no_job(app: &App, mut db: impl Driver) {
    let mut tx = db.begin().await;
    let id = tx.enqueue(app.jobs.enqueue(note("undone")).once("key")).await.unwrap();
    tx.rollback().await;

    assert!(matches!(app.jobs.get(id).await, Err(Error::NotFound(_))));
    assert!(app.jobs_of("note").await.is_empty());
    assert!(!app.jobs.enqueue(note("again")).once("key").await.unwrap().duplicate);
}

async fn options_survive(app: &App, mut db: impl Driver) {
    let (mut runs, _host) = app.steer().await;
    let (before, time) = (Timestamp::now(), "2100-02-03T04:05:06.789Z".parse().unwrap());
    let mut tx = db.begin().await;
    let delayed = app.jobs.enqueue(note("")).delay(HOUR).queue("slow").priority(-7).once("a");
    let delayed = tx.enqueue(delayed).await.unwrap();
    let timed = tx.enqueue(app.jobs.enqueue(note("")).at(time).unique("b")).await.unwrap();
    let fragile = tx.enqueue(app.jobs.enqueue(Task(0)).attempts(1)).await.unwrap();
    tx.commit().await;

    let job = app.jobs.get(delayed).await.unwrap();
    assert_eq!((job.state, job.queue.as_str(), job.priority), (JobState::Scheduled, "slow", -7));
    let due = before + HOUR..Timestamp::now() + HOUR + Duration::from_secs(1);
    assert!(due.contains(&job.due_at.unwrap()), "{job:?}");
    assert_eq!(job.key.as_ref().map(|key| (key.rule(), key.value())), Some((KeyRule::Once, "a")));

    let job = app.jobs.get(timed).await.unwrap();
    assert_eq!((job.state, job.due_at), (JobState::Scheduled, Some(time)));
    assert_eq!(job.key.as_ref().map(|key| (key.rule(), key.value())), Some((KeyRule::Unique, "b")));

    runs.next().await.end(Err("the only attempt".into()));
    assert_eq!(soon(app.jobs.wait(fragile)).await.unwrap().state, JobState::Dead);
}

async fn the_payload_is_kept_to_the_letter(app: &App, mut db: impl Driver) {
    let payload = r#"{"z":"'); -- $1 ?1 \u0000 ação 🛒","a":[1.10,18446744073709551616]}"#;
    let mut tx = db.begin().await;
    let id = tx.enqueue(app.jobs.enqueue(NewJob::from_json("note", payload))).await.unwrap();
    tx.commit().await;

    assert_eq!(app.jobs.get(id).await.unwrap().payload.as_str(), payload);
}

async fn a_duplicate_commits_and_leads_to_the_holder(app: &App, mut db: impl Driver) {
    let holder = app.jobs.enqueue(note("holder")).once("taken").await.unwrap().id;
    let mut tx = db.begin().await;
    let late = tx.enqueue(app.jobs.enqueue(note("late")).once("taken")).await.unwrap();
    let twin = tx.enqueue(app.jobs.enqueue(note("twin")).unique("free")).await.unwrap();
    let other_twin = tx.enqueue(app.jobs.enqueue(note("twin")).unique("free")).await.unwrap();
    tx.run(&app.write(1)).await;
    tx.commit().await;

    assert_eq!(app.written().await, [1]);
    assert_eq!(app.jobs.get(late).await.unwrap().id, holder);
    assert_eq!(app.jobs.get(other_twin).await.unwrap().id, twin);
    assert_eq!(app.jobs_of("note").await.len(), 2);
}

async fn a_refused_job_leaves_the_transaction_usable(app: &App, mut db: impl Driver) {
    let mut tx = db.begin().await;
    let refused = tx.enqueue(app.jobs.enqueue(note(&"x".repeat(2 << 20)))).await;
    assert!(matches!(refused, Err(Error::Invalid { what: "payload", .. })), "{refused:?}");
    tx.run(&app.write(1)).await;
    tx.commit().await;

    assert_eq!(app.written().await, [1]);
    assert!(app.jobs_of("note").await.is_empty());
}
