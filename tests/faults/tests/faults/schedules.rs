//! Each tick gets one job, whatever happens to the servers, their replies and the clock.

use std::time::Duration;

use rustix::process::Signal;
use tokio::time::sleep;
use turno::{JobFilter, Missed, Overlap, Schedule, Timestamp};
use turno_faults::{Nap, SCHEDULE, Setup};
use turno_testbed::{Link, TestStore, eventually, on_every_store};

use crate::fleet::{Fleet, Server};

const BEAT: Duration = Duration::from_millis(100);

on_every_store!(a_hundred_ticks_make_a_hundred_jobs_while_servers_are_killed);

fn every_beat() -> Schedule {
    Schedule::every(BEAT).missed(Missed::CatchUp(1_000)).overlap(Overlap::Allow)
}

/// Creates a schedule that has exactly `count` ticks, and returns it with them. No server may be up yet.
async fn create(fleet: &Fleet, name: &str, count: u32) -> (Schedule, Vec<Timestamp>) {
    loop {
        let now = fleet.jobs.store().now().await.unwrap();
        let first = Timestamp::from_millisecond(now.as_millisecond()).unwrap() + BEAT * 3;
        let schedule = every_beat().start(first).end(first + BEAT * count);
        fleet.jobs.set_schedule(name, schedule.clone(), nap(name)).await.unwrap();
        if fleet.jobs.schedule(name).await.unwrap().created_at < first {
            return (schedule, (0..count).map(|beat| first + BEAT * beat).collect());
        }
        // It was stored too late to have its first tick.
        fleet.jobs.remove_schedule(name).await.unwrap();
    }
}

fn nap(label: &str) -> Nap {
    Nap { label: label.into(), length: Duration::ZERO }
}

async fn is_over(fleet: &Fleet, name: &str) -> bool {
    let info = fleet.jobs.schedule(name).await.unwrap();
    info.next.is_empty() && info.waiting.is_empty()
}

async fn ticks_with_jobs(fleet: &Fleet, name: &str) -> Vec<Timestamp> {
    let filter = JobFilter { limit: Some(1_000), ..JobFilter::default() };
    let ticks = fleet.jobs.list(&filter).await.unwrap().jobs.into_iter().filter_map(|job| job.tick);
    let mut ticks: Vec<_> =
        ticks.filter(|tick| tick.schedule == name).map(|tick| tick.at).collect();
    ticks.sort();
    ticks
}

async fn a_hundred_ticks_make_a_hundred_jobs_while_servers_are_killed(store: &TestStore) {
    let (fleet, mut rng) = (Fleet::on(store).await, fastrand::Rng::with_seed(100));
    let (_, created) = create(&fleet, "created", 100).await;
    let (schedule, declared) = create(&fleet, SCHEDULE, 100).await;
    let setup = Setup { schedule: Some(schedule), ..fleet.setup("server") };
    let mut servers: Vec<_> = (0..5).map(|_| Server::spawn(&setup, &[])).collect();

    eventually(async || {
        sleep(Duration::from_millis(rng.u64(..300))).await;
        // Now and then all of them, so that there are ticks to catch up.
        for _ in 0..if rng.u8(..8) == 0 { 5 } else { 1 } {
            servers.swap_remove(rng.usize(..servers.len())).end_with(Signal::KILL).await;
        }
        while servers.len() < 5 {
            servers.push(fleet.start(setup.clone()).await);
        }
        is_over(&fleet, "created").await && is_over(&fleet, SCHEDULE).await
    })
    .await;

    assert!(fleet.jobs.schedule(SCHEDULE).await.unwrap().declared);
    assert_eq!(ticks_with_jobs(&fleet, "created").await, created);
    assert_eq!(ticks_with_jobs(&fleet, SCHEDULE).await, declared);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_tick_whose_reply_is_lost_is_not_fired_again() {
    let store = TestStore::postgres();
    let (fleet, link) = (Fleet::on(&store).await, Link::to(&store.url).await);
    let (_, expected) = create(&fleet, "lossy", 20).await;

    // Only the options of a tick's job have this text, and they first travel in the commit that inserts it.
    link.lose_reply_to(r#""schedule":"lossy""#);
    let server = fleet.start(Setup { url: link.url.clone(), ..fleet.setup("server") }).await;
    eventually(async || is_over(&fleet, "lossy").await).await;

    assert!(link.has_lost_reply());
    assert_eq!(ticks_with_jobs(&fleet, "lossy").await, expected);

    let operator = turno::connect(&link.url).await.unwrap();
    let without_ticks = every_beat().end(expected[0]);
    fleet.jobs.set_schedule("manual", without_ticks, nap("manual")).await.unwrap();
    server.end_with(Signal::TERM).await;
    link.lose_reply_to(r#""schedule":"manual""#);
    operator.trigger_schedule("manual").await.unwrap();
    assert!(link.has_lost_reply());
    assert_eq!(ticks_with_jobs(&fleet, "manual").await.len(), 1);
}

/// SQLite's clock is that of the process, so this moves the store's clock under a running server.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs libfaketime"]
async fn ticks_do_not_repeat_when_the_wall_clock_steps_back_an_hour() {
    let store = TestStore::sqlite();
    let (fleet, library) = (Fleet::on(&store).await, std::env::var("TURNO_TEST_FAKETIME").unwrap());
    let (file, draft) = (store.folder().join("offset"), store.folder().join("draft"));
    let set_clock =
        |offset| std::fs::write(&draft, offset).and(std::fs::rename(&draft, &file)).unwrap();
    set_clock("+0");
    let (_, expected) = create(&fleet, "steady", 40).await;
    let faked = [
        ("LD_PRELOAD", &*library),
        ("FAKETIME_TIMESTAMP_FILE", file.to_str().unwrap()),
        ("FAKETIME_NO_CACHE", "1"),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
    ];
    let _server = Server::spawn(&fleet.setup("server"), &faked);
    eventually(async || !ticks_with_jobs(&fleet, "steady").await.is_empty()).await;

    set_clock("-1h");
    let id = fleet.nap("in the past", BEAT * 10).await;
    fleet.history_of_success(id).await;
    let job = fleet.jobs.get(id).await.unwrap();
    assert!(job.started_at.unwrap() < job.created_at - Duration::from_mins(50));

    set_clock("+0");
    eventually(async || is_over(&fleet, "steady").await).await;
    assert_eq!(ticks_with_jobs(&fleet, "steady").await, expected);
}
