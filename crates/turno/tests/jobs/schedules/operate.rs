//! What operators do with schedules.

use jiff::SignedDuration;
use turno::store::Records;
use turno::{Error, Failure, Host, JobState, NewJob, Schedule, SkipReason};
use turno_testbed::{TestStore, on_every_store, soon};

use super::{BEAT, becomes, hourly, jobs_of, let_time_pass, makes_more_jobs, quick};
use crate::rig::{HOUR, Task, connect, drain, reaches, start, steering, worker};

on_every_store!(
    a_schedule_is_created_changed_and_removed_at_run_time,
    setting_what_is_already_there_writes_nothing,
    the_ticks_of_a_pause_are_skipped,
    a_trigger_makes_a_job_now_but_never_an_overlap,
    a_schedule_that_a_live_server_declares_is_left_to_it,
    a_bad_schedule_is_refused_and_nothing_is_written,
    the_check_fails_when_no_job_has_succeeded_lately,
);

async fn a_schedule_is_created_changed_and_removed_at_run_time(store: &TestStore) {
    let jobs = connect(store).await;
    let _host = start(worker(&jobs).handle(async |_: Task| {})).await;
    let (schedule, payload) =
        (hourly(&jobs).await, "{\"big\": 1.00,\n\"n\": 18446744073709551617}");
    let job = || NewJob::from_json("other", payload).queue("reports").priority(3);
    jobs.set_schedule("tenant 7", schedule.clone(), job()).await.unwrap();
    let info = becomes(&jobs, "tenant 7", |info| info.served).await;
    assert_eq!(info.next, [0, 1, 2, 3, 4].map(|hours| schedule.start.unwrap() + hours * HOUR));

    jobs.set_schedule("tenant 7", quick(), job()).await.unwrap();
    makes_more_jobs(&jobs, "tenant 7", 2).await;
    jobs.remove_schedule("tenant 7").await.unwrap();
    let made = jobs_of(&jobs, "tenant 7").await;
    assert_eq!(
        (made[0].payload.as_str(), made[0].queue.as_str(), made[0].priority),
        (payload, "reports", 3)
    );

    jobs.set_schedule("witness", quick(), Task(0)).await.unwrap();
    makes_more_jobs(&jobs, "witness", 3).await;
    assert_eq!(jobs_of(&jobs, "tenant 7").await.len(), made.len());
    assert!(matches!(jobs.remove_schedule("tenant 7").await, Err(Error::NoSchedule(_))));
}

async fn setting_what_is_already_there_writes_nothing(store: &TestStore) {
    let jobs = connect(store).await;
    let schedule = hourly(&jobs).await.jitter(BEAT);
    let version_after_setting = async |task| {
        jobs.set_schedule("report", schedule.clone(), Task(task)).await.unwrap();
        let named = Records::Named(vec!["report".into()]);
        jobs.store().records("schedule", named).await.unwrap()[0].version
    };
    let first = version_after_setting(0).await;
    assert_eq!(version_after_setting(0).await, first);
    assert_ne!(version_after_setting(1).await, first);
}

async fn the_ticks_of_a_pause_are_skipped(store: &TestStore) {
    let jobs = connect(store).await;
    jobs.set_schedule("report", hourly(&jobs).await, Task(0)).await.unwrap();
    jobs.pause_schedule("report").await.unwrap();
    let_time_pass(&jobs, "report", SignedDuration::from_hours(3)).await;
    drain(worker(&jobs).handle(async |_: Task| {})).await;
    assert!(jobs.schedule("report").await.unwrap().next.is_empty());

    jobs.resume_schedule("report").await.unwrap();
    drain(worker(&jobs).handle(async |_: Task| {})).await;
    let info = jobs.schedule("report").await.unwrap();
    assert_eq!((info.skipped[0].reason, info.skipped[0].ticks), (SkipReason::Paused, 3));
    assert!(!info.next.is_empty() && jobs_of(&jobs, "report").await.is_empty());
}

async fn a_trigger_makes_a_job_now_but_never_an_overlap(store: &TestStore) {
    let (jobs, mut runs, _host) = steering(store).await;
    jobs.set_schedule("report", hourly(&jobs).await, Task(4)).await.unwrap();
    let next = jobs.schedule("report").await.unwrap().next;
    let is_blocked = async |by| matches!(jobs.trigger_schedule("report").await, Err(Error::WrongState { id, .. }) if id == by);

    let job = jobs.trigger_schedule("report").await.unwrap();
    assert!(is_blocked(job).await);
    runs.next().await.fail(Failure::permanent("no"));
    reaches(&jobs, job, JobState::Dead).await;
    assert_eq!(jobs.schedule("report").await.unwrap().next, next);

    jobs.pause_schedule("report").await.unwrap();
    assert_ne!(jobs.trigger_schedule("report").await.unwrap(), job);
    assert_eq!(runs.next().await.task, 4);
}

async fn a_schedule_that_a_live_server_declares_is_left_to_it(store: &TestStore) {
    let jobs = connect(store).await;
    let schedule = hourly(&jobs).await;
    let declarer = worker(&jobs).handle(async |_: Task| {}).schedule("report", schedule, Task(0));
    let host = start(declarer).await;
    becomes(&jobs, "report", |info| info.served).await;
    for refused in
        [jobs.remove_schedule("report").await, jobs.set_schedule("report", quick(), Task(1)).await]
    {
        assert!(refused.unwrap_err().to_string().contains("declares `report`"));
    }

    host.stop().await.unwrap();
    jobs.set_schedule("report", quick(), Task(1)).await.unwrap();
    assert!(!jobs.schedule("report").await.unwrap().declared);
}

async fn a_bad_schedule_is_refused_and_nothing_is_written(store: &TestStore) {
    let (jobs, bad) = (connect(store).await, Schedule::every(std::time::Duration::ZERO));
    let both = [("good", quick(), Task(0)), ("bad", bad.clone(), Task(0))];
    assert!(
        jobs.set_schedules(both)
            .await
            .unwrap_err()
            .to_string()
            .contains("`bad` has an invalid interval")
    );

    let declarer = || worker(&jobs).handle(async |_: Task| {}).schedule("good", quick(), Task(0));
    for worker in
        [declarer().schedule("bad", bad, Task(0)), declarer().schedule("good", quick(), Task(1))]
    {
        assert!(Host::new("test").service(worker).start().await.is_err());
    }
    assert!(jobs.schedules(None, 10).await.unwrap().schedules.is_empty());
}

async fn the_check_fails_when_no_job_has_succeeded_lately(store: &TestStore) {
    let (jobs, mut runs, _host) = steering(store).await;
    jobs.set_schedule("backup", Schedule::every(800_000 * HOUR), Task(0)).await.unwrap();
    jobs.check_schedule("backup", HOUR).await.unwrap();

    let_time_pass(&jobs, "backup", SignedDuration::from_hours(2)).await;
    let job = jobs.trigger_schedule("backup").await.unwrap();
    runs.next().await.fail(Failure::permanent("no disk"));
    reaches(&jobs, job, JobState::Dead).await;
    assert_eq!(
        jobs.check_schedule("backup", HOUR).await.unwrap_err().to_string(),
        format!("schedule `backup` has not succeeded in the last 1h: job {job} died: no disk")
    );

    let host = Host::new("monitor").service(jobs.schedule_check("backup", HOUR).period(BEAT));
    let (health, _monitor) = (host.health(), host.start().await.unwrap());
    soon(health.wait_for(|report| report.to_string().contains("died: no disk"))).await;

    jobs.retry(job).await.unwrap();
    runs.next().await.succeed();
    soon(health.wait_for(|report| report.notes.is_empty())).await;
}
