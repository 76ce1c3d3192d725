use std::collections::HashMap;
use std::time::Duration;

use rustix::process::Signal;
use turno::JobState;
use turno::Outcome::{Lost, Succeeded};
use turno_faults::{Event, Nap, Naps, SINGLETON, Setup};
use turno_testbed::{TestStore, eventually, on_every_store, soon};

use crate::fleet::{FOREVER, Fleet, Server, began, on, runs};

on_every_store!(
    every_job_ends_through_twenty_kills_and_shows_each_lost_run,
    a_server_without_the_handler_recovers_the_job,
    a_job_that_was_cancelled_stays_so_when_its_server_dies,
    a_singleton_fails_over,
);

async fn every_job_ends_through_twenty_kills_and_shows_each_lost_run(store: &TestStore) {
    let (fleet, mut random) = (Fleet::on(store).await, fastrand::Rng::with_seed(8));
    let nap = |number: u32| Nap {
        label: number.to_string(),
        length: Duration::from_millis(random.u64(5..40)),
    };
    let enqueued = fleet.jobs.enqueue_all((0..1_000).map(nap)).await.unwrap();

    let spawn = || Server::spawn(&fleet.setup("server"), &[]);
    let (mut servers, mut events) = (vec![spawn(), spawn(), spawn()], vec![]);
    for _ in 0..20 {
        let (victim, lifetime) = (servers.swap_remove(random.usize(0..3)), random.usize(2..12));
        soon(async {
            tokio::select! {
                () = victim.until(|events| events.len() > lifetime) => {}
                () = eventually(async || fleet.jobs.stats().await.unwrap().counts.unfinished() == 0) => {}
            }
        })
        .await;
        events.extend(victim.end_with(Signal::KILL).await.1);
        servers.push(spawn());
    }
    eventually(async || fleet.jobs.stats().await.unwrap().counts.unfinished() == 0).await;
    for server in servers {
        events.extend(server.end_with(Signal::KILL).await.1);
    }

    let mut starts = HashMap::<_, usize>::new();
    for event in events {
        if let Event::Began(label) = event {
            *starts.entry(label).or_default() += 1;
        }
    }
    assert!(starts.values().any(|&starts| starts > 1), "no kill hit a running job");
    for (number, job) in enqueued.iter().enumerate() {
        let history = fleet.history_of_success(job.id).await;
        let (last, lost) = history.split_last().unwrap();
        assert!(last.1 == Succeeded && lost.iter().all(|run| run.1 == Lost), "{history:?}");
        // A job may also have been claimed, but not started, when its server died.
        assert!(
            (1..=history.len()).contains(&starts[&number.to_string()]),
            "job {number}: {history:?}"
        );
    }
}

async fn a_server_without_the_handler_recovers_the_job(store: &TestStore) {
    let fleet = Fleet::on(store).await;
    let _other = fleet.start(Setup { naps: Naps::Unknown, ..fleet.setup("other") }).await;
    let doomed = fleet.start(fleet.setup("doomed")).await;
    let id = fleet.nap("endless", FOREVER).await;
    doomed.shows(&began("endless")).await;
    doomed.end_with(Signal::KILL).await;

    eventually(async || fleet.jobs.get(id).await.unwrap().state == JobState::Ready).await;
    let details = fleet.jobs.details(id).await.unwrap();
    assert_eq!((details.job.attempts, runs(&details)), (0, vec![on("doomed", Lost)]));
}

async fn a_job_that_was_cancelled_stays_so_when_its_server_dies(store: &TestStore) {
    let fleet = Fleet::on(store).await;
    let doomed = fleet.start(Setup { naps: Naps::Block, ..fleet.setup("doomed") }).await;
    let id = fleet.nap("endless", FOREVER).await;
    doomed.shows(&began("endless")).await;
    fleet.jobs.cancel(id).await.unwrap();
    doomed.end_with(Signal::KILL).await;

    let _peer = fleet.start(Setup { naps: Naps::Skip, ..fleet.setup("peer") }).await;
    assert_eq!(soon(fleet.jobs.wait(id)).await.unwrap().state, JobState::Cancelled);
}

async fn a_singleton_fails_over(store: &TestStore) {
    let fleet = Fleet::on(store).await;
    let first = fleet.start(Setup { singleton: true, ..fleet.setup("first") }).await;
    first.shows(&began(SINGLETON)).await;
    let second = fleet.start(Setup { singleton: true, ..fleet.setup("second") }).await;
    fleet
        .history_of_success(fleet.nap("to let the second look twice", fleet.lease / 4).await)
        .await;
    assert_eq!(second.count(&began(SINGLETON)), 0);

    first.end_with(Signal::KILL).await;
    second.shows(&began(SINGLETON)).await;
}
