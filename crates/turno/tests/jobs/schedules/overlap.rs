//! Ticks that come while a job is unfinished.

use std::time::Duration;

use jiff::SignedDuration;
use turno::{Client, Failure, JobId, JobState, Overlap, Retention, Schedule, SkipReason};
use turno_testbed::{TestStore, eventually, on_every_store};

use super::{BEAT, becomes, hourly, jobs_of, let_time_pass};
use crate::rig::{Task, connect, drain, start, steered, steering, worker};

on_every_store!(
    ticks_wait_and_merge_until_the_job_ends,
    the_end_of_a_job_frees_the_waiting_tick_however_it_comes,
    an_overlapping_tick_can_be_skipped,
    the_outcome_outlives_the_job,
    a_tick_waits_for_the_holder_of_its_unique_key,
    schedules_that_share_a_unique_key_and_a_tick_take_turns,
);

async fn ticks_wait_and_merge_until_the_job_ends(store: &TestStore) {
    let (jobs, mut runs, _host) = steering(store).await;
    jobs.set_schedule("sync", Schedule::every(BEAT), Task(0)).await.unwrap();
    let first = runs.next().await;

    let info = becomes(&jobs, "sync", |info| info.skipped.iter().any(|run| run.ticks > 2)).await;
    assert_eq!(info.skipped.last().unwrap().reason, SkipReason::Merged);
    assert_eq!((info.waiting.len(), jobs_of(&jobs, "sync").await.len()), (1, 1));

    first.succeed();
    let _second = runs.next().await;
    let made = jobs_of(&jobs, "sync").await;
    assert!(made.len() == 2 && made[1].tick.as_ref().unwrap().at >= info.waiting[0]);
}

/// Lets a tick come and wait, and returns the job that it waits for.
async fn hold_up(jobs: &Client) -> JobId {
    let_time_pass(jobs, "sync", SignedDuration::from_hours(1)).await;
    let job = becomes(jobs, "sync", |info| info.waiting.len() == 1).await.unfinished[0];
    // Only the news of the end can free the tick now, because the schedule's own next look is an hour away.
    let_time_pass(jobs, "sync", SignedDuration::from_hours(-1)).await;
    job
}

async fn the_end_of_a_job_frees_the_waiting_tick_however_it_comes(store: &TestStore) {
    let jobs = connect(store).await;
    let schedule = hourly(&jobs).await;
    let _declarer = start(worker(&jobs).queues(["none"]).handle(async |_: Task| {}).schedule(
        "sync",
        schedule,
        Task(0),
    ))
    .await;
    becomes(&jobs, "sync", |_| true).await;
    jobs.trigger_schedule("sync").await.unwrap();
    let is_followed = async |job| {
        becomes(&jobs, "sync", |info| info.unfinished.iter().any(|id| *id != job)).await
    };
    let rewind = async || let_time_pass(&jobs, "sync", SignedDuration::from_hours(1)).await;

    let job = hold_up(&jobs).await;
    jobs.cancel(job).await.unwrap();
    is_followed(job).await;

    rewind().await;
    let job = hold_up(&jobs).await;
    jobs.delete(job).await.unwrap();
    assert_eq!(is_followed(job).await.last_outcome.unwrap().state, None);

    // This server runs the jobs, but does not declare the schedule.
    let (runner, mut runs) = steered(worker(&jobs));
    let _runner = start(runner).await;
    for result in [Err(Failure::permanent("no such table")), Ok(())] {
        let run = runs.next().await;
        rewind().await;
        let job = hold_up(&jobs).await;
        match result {
            Ok(()) => run.succeed(),
            Err(failure) => run.fail(failure),
        }
        is_followed(job).await;
    }
}

async fn an_overlapping_tick_can_be_skipped(store: &TestStore) {
    let (jobs, mut runs, _host) = steering(store).await;
    jobs.set_schedule("sync", Schedule::every(BEAT).overlap(Overlap::Skip), Task(0)).await.unwrap();
    let first = runs.next().await;
    let is_overlap = |run: &turno::Skipped| run.reason == SkipReason::Overlap && run.ticks > 1;
    let info = becomes(&jobs, "sync", |info| info.skipped.iter().any(is_overlap)).await;
    assert!(info.waiting.is_empty());

    first.succeed();
    let _second = runs.next().await;
    let made = jobs_of(&jobs, "sync").await;
    assert!(made[1].tick.as_ref().unwrap().at > info.skipped.last().unwrap().last);
}

async fn the_outcome_outlives_the_job(store: &TestStore) {
    let jobs = connect(store).await;
    jobs.set_schedule("sync", hourly(&jobs).await, Task(0)).await.unwrap();
    let job = jobs.trigger_schedule("sync").await.unwrap();
    let forgetful = worker(&jobs).retention(Retention::default().dead(Duration::ZERO));
    let host =
        start(forgetful.handle(async |_: Task| Err::<(), _>(Failure::permanent("no disk")))).await;
    eventually(async || jobs.get(job).await.is_err()).await;
    host.stop().await.unwrap();

    let last = jobs.schedule("sync").await.unwrap().last_outcome.unwrap();
    assert_eq!(
        (last.job, last.state, last.error.as_deref()),
        (job, Some(JobState::Dead), Some("no disk"))
    );
}

async fn a_tick_waits_for_the_holder_of_its_unique_key(store: &TestStore) {
    let jobs = connect(store).await;
    let job = || turno::NewJob::from(Task(0)).unique("all");
    let holder = jobs.enqueue(job()).delay(crate::rig::HOUR).await.unwrap().id;
    jobs.set_schedule("sync", hourly(&jobs).await, job()).await.unwrap();
    let_time_pass(&jobs, "sync", SignedDuration::from_hours(1)).await;
    drain(worker(&jobs).handle(async |_: Task| {})).await;
    assert_eq!(jobs.schedule("sync").await.unwrap().waiting.len(), 1);

    jobs.cancel(holder).await.unwrap();
    let_time_pass(&jobs, "sync", SignedDuration::from_mins(1)).await;
    drain(worker(&jobs).handle(async |_: Task| {})).await;
    assert_eq!(jobs_of(&jobs, "sync").await[0].state, JobState::Succeeded);
}

async fn schedules_that_share_a_unique_key_and_a_tick_take_turns(store: &TestStore) {
    let (jobs, names) = (connect(store).await, ["daily", "monthly"]);
    for name in names {
        let job = turno::NewJob::from(Task(0)).unique("all");
        jobs.set_schedule(name, hourly(&jobs).await, job).await.unwrap();
        let_time_pass(&jobs, name, SignedDuration::from_hours(1)).await;
    }
    for _ in names {
        drain(worker(&jobs).handle(async |_: Task| {})).await;
        for name in names {
            let_time_pass(&jobs, name, SignedDuration::from_mins(1)).await;
        }
    }
    for name in names {
        assert_eq!(jobs_of(&jobs, name).await.len(), 1, "{name}");
    }
}
