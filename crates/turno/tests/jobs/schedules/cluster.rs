//! Several servers, and deploys.

use jiff::SignedDuration;
use tokio::sync::mpsc;
use turno::{Client, CurrentJob, JobState, Missed, Schedule, Worker};
use turno_testbed::{TestStore, eventually, on_every_store, soon};

use super::{
    BEAT, becomes, hourly, jobs_of, let_time_pass, makes_more_jobs, quick, rewrite, shift, ticks_of,
};
use crate::rig::{Task, connect, drain, start, worker};

on_every_store!(
    a_handler_learns_its_tick_and_never_runs_before_it,
    replicas_that_come_and_go_make_one_job_for_each_tick,
    services_with_different_schedules_each_fire_their_own,
    a_paused_host_fires_nothing_until_it_is_resumed,
    the_definition_of_the_last_server_holds_and_a_pause_survives_it,
    schedules_that_nobody_declares_or_can_read_hide_no_other,
    many_schedules_that_fall_due_together_get_one_job_each,
);

fn declaring(jobs: &Client, name: &str, schedule: Schedule, task: u32) -> Worker {
    worker(jobs).handle(async |_: Task| {}).schedule(name, schedule, Task(task))
}

async fn a_handler_learns_its_tick_and_never_runs_before_it(store: &TestStore) {
    let (jobs, (report, mut runs)) = (connect(store).await, mpsc::unbounded_channel());
    let handler = move |_: Task, job: CurrentJob, jobs: Client| {
        let report = report.clone();
        async move { drop(report.send((job.tick(), jobs.store().now().await.unwrap()))) }
    };
    let cron = turno::Cron::new("* * * * * *", "Asia/Tokyo").unwrap();
    let _host = start(worker(&jobs).handle(handler).schedule("pulse", cron, Task(0))).await;

    let (tick, started_at) = soon(runs.recv()).await.unwrap();
    let tick = tick.unwrap();
    assert_eq!((tick.schedule.as_str(), tick.at.subsec_nanosecond()), ("pulse", 0));
    assert!(tick.at <= started_at);
}

async fn replicas_that_come_and_go_make_one_job_for_each_tick(store: &TestStore) {
    let jobs = connect(store).await;
    let schedule = quick().missed(Missed::CatchUp(1_000));
    jobs.set_schedule("created", schedule.clone(), Task(0)).await.unwrap();
    let mut replicas = vec![];
    for _ in 0..6 {
        replicas
            .push(start(declaring(&connect(store).await, "declared", schedule.clone(), 0)).await);
        makes_more_jobs(&jobs, "declared", 3).await;
        if replicas.len() > 3 {
            replicas.remove(0).stop().await.unwrap();
        }
    }
    for replica in replicas {
        replica.stop().await.unwrap();
    }

    for name in ["created", "declared"] {
        let ticks = ticks_of(&jobs, name).await;
        assert!(
            ticks.len() > 9 && ticks.windows(2).all(|pair| pair[0] + BEAT == pair[1]),
            "{ticks:?}"
        );
    }
}

async fn services_with_different_schedules_each_fire_their_own(store: &TestStore) {
    let jobs = connect(store).await;
    let billing = start(declaring(&jobs, "billing", quick(), 1)).await;
    makes_more_jobs(&jobs, "billing", 1).await;
    let _mail = start(declaring(&jobs, "mail", quick(), 2)).await;
    makes_more_jobs(&jobs, "mail", 2).await;
    makes_more_jobs(&jobs, "billing", 2).await;

    billing.stop().await.unwrap();
    makes_more_jobs(&jobs, "mail", 2).await;
    let before = jobs.schedule("billing").await.unwrap();
    makes_more_jobs(&jobs, "mail", 3).await;
    let after = jobs.schedule("billing").await.unwrap();
    assert_eq!(before.next, after.next);
    assert!(after.declared && !after.served);
}

async fn a_paused_host_fires_nothing_until_it_is_resumed(store: &TestStore) {
    let jobs = connect(store).await;
    let _witness = start(declaring(&jobs, "witness", quick(), 0)).await;
    let host = start(declaring(&jobs, "report", quick(), 1)).await;
    makes_more_jobs(&jobs, "report", 1).await;

    host.lifetime().pause();
    makes_more_jobs(&jobs, "witness", 3).await;
    let made = ticks_of(&jobs, "report").await;
    makes_more_jobs(&jobs, "witness", 3).await;
    assert_eq!(ticks_of(&jobs, "report").await, made);

    host.lifetime().resume();
    makes_more_jobs(&jobs, "report", 1).await;
}

async fn the_definition_of_the_last_server_holds_and_a_pause_survives_it(store: &TestStore) {
    let jobs = connect(store).await;
    let _old = start(declaring(&jobs, "report", hourly(&jobs).await, 1)).await;
    becomes(&jobs, "report", |info| info.served).await;
    jobs.pause_schedule("report").await.unwrap();

    let new = start(declaring(&jobs, "report", quick(), 2)).await;
    assert!(becomes(&jobs, "report", |info| info.schedule == quick()).await.paused);
    new.stop().await.unwrap();
    assert!(jobs_of(&jobs, "report").await.is_empty());

    jobs.resume_schedule("report").await.unwrap();
    makes_more_jobs(&jobs, "report", 2).await;
    assert!(jobs_of(&jobs, "report").await.iter().all(|job| job.payload.as_str() == "2"));
}

async fn schedules_that_nobody_declares_or_can_read_hide_no_other(store: &TestStore) {
    let (jobs, day) = (connect(store).await, SignedDuration::from_hours(24));
    let schedule = hourly(&jobs).await;
    for number in 0..6 {
        let (retired, garbled) = (format!("retired {number}"), format!("garbled {number}"));
        drain(declaring(&jobs, &retired, schedule.clone(), 0)).await;
        let_time_pass(&jobs, &retired, day).await;
        jobs.set_schedule(&garbled, schedule.clone(), Task(0)).await.unwrap();
        let_time_pass(&jobs, &garbled, day).await;
        rewrite(&jobs, &[garbled], |record| record.value.truncate(20)).await;
    }
    jobs.set_schedule("sound", schedule.clone(), Task(0)).await.unwrap();
    let_time_pass(&jobs, "sound", day / 24).await;

    drain(worker(&jobs).handle(async |_: Task| {})).await;
    assert_eq!(jobs_of(&jobs, "sound").await.len(), 1);
    assert_eq!(jobs.stats().await.unwrap().counts.of(JobState::Succeeded), 1);
    let page = jobs.schedules(None, 100).await.unwrap();
    assert_eq!((page.schedules.len(), page.unreadable.len()), (7, 6));

    jobs.set_schedule("garbled 0", schedule, Task(0)).await.unwrap();
    jobs.remove_schedule("garbled 1").await.unwrap();
    jobs.remove_schedule("retired 0").await.unwrap();
    assert_eq!(jobs.schedules(None, 100).await.unwrap().unreadable.len(), 4);
}

async fn many_schedules_that_fall_due_together_get_one_job_each(store: &TestStore) {
    const TENANTS: u32 = 1_500;
    let jobs = connect(store).await;
    let schedule = hourly(&jobs).await;
    let names: Vec<_> = (0..TENANTS).map(|tenant| format!("tenant {tenant}")).collect();
    jobs.set_schedules(names.iter().map(|name| (name, schedule.clone(), Task(0)))).await.unwrap();
    rewrite(&jobs, &names, |record| shift(record, SignedDuration::from_hours(1))).await;
    let mut hosts = vec![];
    for _ in 0..2 {
        hosts.push(start(worker(&connect(store).await).handle(async |_: Task| {})).await);
    }

    let counts = async || jobs.stats().await.unwrap().counts;
    eventually(async || counts().await.of(JobState::Succeeded) >= TENANTS.into()).await;
    let (mut succeeded, mut after) = (0, None);
    loop {
        let page = jobs.schedules(after.as_deref(), 400).await.unwrap();
        succeeded += page.schedules.iter().filter(|info| info.last_success_at.is_some()).count();
        after = page.next;
        if after.is_none() {
            break;
        }
    }
    let counts = counts().await;
    assert_eq!((succeeded, counts.of(JobState::Succeeded) + counts.unfinished()), (1_500, 1_500));
}
