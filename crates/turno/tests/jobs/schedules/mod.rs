mod cluster;
mod operate;
mod outages;
mod overlap;

use std::time::Duration;

use jiff::SignedDuration;
use turno::store::{Commit, Committed, Record, RecordWrite, Records, Token};
use turno::{Client, Error, JobFilter, JobInfo, Overlap, Schedule, ScheduleInfo, Timestamp};
use turno_testbed::eventually;

use crate::rig::HOUR;

const BEAT: Duration = Duration::from_millis(100);

/// Gives each of its frequent ticks a job.
fn quick() -> Schedule {
    Schedule::every(BEAT).overlap(Overlap::Allow)
}

/// Its first tick is half an hour away.
async fn hourly(jobs: &Client) -> Schedule {
    Schedule::every(HOUR).start(whole_seconds(jobs).await + HOUR / 2)
}

async fn whole_seconds(jobs: &Client) -> Timestamp {
    Timestamp::from_second(jobs.store().now().await.unwrap().as_second()).unwrap()
}

/// The jobs that the schedule has made, in the order of their ticks.
async fn jobs_of(jobs: &Client, name: &str) -> Vec<JobInfo> {
    let mut made =
        jobs.list(&JobFilter { limit: Some(1_000), ..JobFilter::default() }).await.unwrap().jobs;
    made.retain(|job| job.tick.as_ref().is_some_and(|tick| tick.schedule == name));
    made.sort_by_key(|job| job.tick.as_ref().map(|tick| tick.at));
    made
}

async fn ticks_of(jobs: &Client, name: &str) -> Vec<Timestamp> {
    jobs_of(jobs, name).await.into_iter().map(|job| job.tick.unwrap().at).collect()
}

async fn makes_more_jobs(jobs: &Client, name: &str, more: usize) {
    let before = jobs_of(jobs, name).await.len();
    eventually(async || jobs_of(jobs, name).await.len() >= before + more).await;
}

async fn becomes(jobs: &Client, name: &str, holds: impl Fn(&ScheduleInfo) -> bool) -> ScheduleInfo {
    eventually(async || match jobs.schedule(name).await {
        Err(Error::NoSchedule(_)) => false,
        info => holds(&info.unwrap()),
    })
    .await;
    jobs.schedule(name).await.unwrap()
}

async fn let_time_pass(jobs: &Client, name: &str, time: SignedDuration) {
    rewrite(jobs, &[name.to_owned()], |record| shift(record, time)).await;
}

/// Moves every time in a stored schedule back, which to it is the same as that much time passing.
fn shift(record: &mut Record, time: SignedDuration) {
    let shifted =
        |text: &str| text.parse().map_or(text.to_owned(), |at: Timestamp| (at - time).to_string());
    record.value = record.value.split('"').map(shifted).collect::<Vec<_>>().join("\"");
    record.due = record.due.map(|due| due - time);
}

async fn rewrite(jobs: &Client, names: &[String], edit: impl Fn(&mut Record)) {
    let write = |mut record: Record| {
        let expected = Some(std::mem::replace(&mut record.version, Token::generate()));
        edit(&mut record);
        RecordWrite::Put { space: "schedule", expected, record }
    };
    eventually(async || {
        let records =
            jobs.store().records("schedule", Records::Named(names.to_vec())).await.unwrap();
        let commit =
            Commit { records: records.into_iter().map(write).collect(), ..Commit::default() };
        jobs.store().commit(commit).await.unwrap() == Committed::Done
    })
    .await;
}
