//! Times when no server is up, and a clock that jumps.

use std::time::Duration;

use jiff::SignedDuration;
use turno::{Client, Missed, Overlap, Schedule, SkipReason, Worker};
use turno_testbed::{TestStore, on_every_store};

use super::{hourly, jobs_of, let_time_pass, makes_more_jobs, quick, ticks_of, whole_seconds};
use crate::rig::{HOUR, Task, connect, drain, start, worker};

on_every_store!(
    a_tick_that_falls_between_two_servers_gets_exactly_one_job,
    a_deploy_that_changes_the_schedule_keeps_the_tick_that_it_spans,
    after_two_weeks_the_policy_says_how_many_jobs_there_are,
    running_until_empty_works_off_the_missed_ticks_and_ends,
    ticks_do_not_repeat_when_the_clock_steps_back,
);

fn declaring(jobs: &Client, schedule: &Schedule) -> Worker {
    worker(jobs).handle(async |_: Task| {}).schedule("report", schedule.clone(), Task(0))
}

async fn a_tick_that_falls_between_two_servers_gets_exactly_one_job(store: &TestStore) {
    let jobs = connect(store).await;
    let schedule = Schedule::every(800_000 * HOUR);
    drain(declaring(&jobs, &schedule)).await;
    let (tick, now) = (jobs.schedule("report").await.unwrap().next[0], whole_seconds(&jobs).await);
    let_time_pass(&jobs, "report", tick.duration_since(now) + SignedDuration::from_secs(5)).await;

    tokio::join!(drain(declaring(&jobs, &schedule)), drain(declaring(&jobs, &schedule)));
    drain(declaring(&jobs, &schedule)).await;
    assert_eq!(ticks_of(&jobs, "report").await, [now - Duration::from_secs(5)]);
}

async fn a_deploy_that_changes_the_schedule_keeps_the_tick_that_it_spans(store: &TestStore) {
    let jobs = connect(store).await;
    let old = hourly(&jobs).await;
    drain(declaring(&jobs, &old)).await;
    let_time_pass(&jobs, "report", SignedDuration::from_hours(1)).await;

    let new = Schedule::every(24 * HOUR).start(whole_seconds(&jobs).await + HOUR);
    drain(declaring(&jobs, &new)).await;
    assert_eq!(ticks_of(&jobs, "report").await, [old.start.unwrap() - HOUR]);
    assert_eq!(Some(jobs.schedule("report").await.unwrap().next[0]), new.start);
}

async fn after_two_weeks_the_policy_says_how_many_jobs_there_are(store: &TestStore) {
    let jobs = connect(store).await;
    let policies =
        [("skip", Missed::Skip, 0), ("once", Missed::Once, 1), ("cap", Missed::CatchUp(25), 25)];
    for (name, missed, _) in policies {
        let schedule =
            Schedule::every(Duration::from_secs(5)).missed(missed).overlap(Overlap::Allow);
        jobs.set_schedule(name, schedule, Task(0)).await.unwrap();
        let_time_pass(&jobs, name, SignedDuration::from_hours(14 * 24)).await;
    }

    drain(worker(&jobs).handle(async |_: Task| {})).await;
    for (name, _, expected) in policies {
        assert_eq!(jobs_of(&jobs, name).await.len(), expected, "{name}");
        let skipped = jobs.schedule(name).await.unwrap().skipped.remove(0);
        assert_eq!(skipped.reason, SkipReason::Missed);
        assert!(skipped.last.duration_since(skipped.first).as_hours() >= 14 * 24 - 1);
    }
}

async fn running_until_empty_works_off_the_missed_ticks_and_ends(store: &TestStore) {
    let jobs = connect(store).await;
    let schedule = quick().missed(Missed::CatchUp(4)).overlap(Overlap::Queue);
    jobs.set_schedule("report", schedule, Task(0)).await.unwrap();
    let_time_pass(&jobs, "report", SignedDuration::from_hours(1)).await;

    // Each job lasts longer than the schedule's interval.
    drain(worker(&jobs).handle(|_: Task| tokio::time::sleep(2 * super::BEAT))).await;
    let made = jobs_of(&jobs, "report").await;
    assert_eq!(made.len(), 4);
    assert!(made.iter().all(|job| job.ended_at.is_some()));
    assert!(made.windows(2).all(|pair| pair[0].ended_at <= pair[1].started_at));
}

async fn ticks_do_not_repeat_when_the_clock_steps_back(store: &TestStore) {
    let jobs = connect(store).await;
    let before = start(declaring(&jobs, &quick())).await;
    makes_more_jobs(&jobs, "report", 2).await;
    before.stop().await.unwrap();
    let_time_pass(&jobs, "report", SignedDuration::from_hours(-1)).await;
    let made = jobs_of(&jobs, "report").await.len();

    // Not even a new definition reaches back. The witness shows that ticks would have come.
    let changed = quick().missed(Missed::CatchUp(9));
    let _after = start(declaring(&jobs, &changed).schedule("witness", quick(), Task(0))).await;
    makes_more_jobs(&jobs, "witness", 4).await;
    assert_eq!(jobs.schedule("report").await.unwrap().schedule, changed);
    assert_eq!(jobs_of(&jobs, "report").await.len(), made);

    let_time_pass(&jobs, "report", SignedDuration::from_hours(1)).await;
    makes_more_jobs(&jobs, "report", 1).await;
}
