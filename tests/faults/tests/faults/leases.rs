//! On a store that judges by heartbeats, a server can be wrongly taken for dead. Fencing makes that safe.

use std::time::Duration;

use rustix::process::Signal;
use turno::Outcome::{Lost, Succeeded};
use turno_faults::{Event, Nap, Naps, SINGLETON, Setup};
use turno_testbed::TestStore;

use crate::fleet::{FOREVER, Fleet, Server, began, on};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_frozen_server_is_fenced_and_then_rejoins() {
    let store = TestStore::postgres();
    let fleet = Fleet::on(&store).await;
    let frozen = fleet.start(Setup { singleton: true, ..fleet.setup("frozen") }).await;
    // When the server thaws, one handler has a success to report and the other is still at work.
    let ids = [fleet.nap("short", fleet.lease).await, fleet.nap("endless", FOREVER).await];
    for label in ["short", "endless", SINGLETON] {
        frozen.shows(&began(label)).await;
    }
    frozen.signal(Signal::STOP);

    let peer =
        fleet.start(Setup { naps: Naps::Skip, singleton: true, ..fleet.setup("peer") }).await;
    peer.shows(&began(SINGLETON)).await;
    let taken_over = [on("frozen", Lost), on("peer", Succeeded)];
    for id in ids {
        assert_eq!(fleet.history_of_success(id).await, taken_over);
    }

    frozen.signal(Signal::CONT);
    frozen.shows(&Event::Dropped("endless".into())).await;
    frozen.shows(&Event::Finished(SINGLETON.into())).await;
    peer.end_with(Signal::TERM).await;
    let afterwards = fleet.nap("afterwards", Duration::ZERO).await;
    assert_eq!(fleet.history_of_success(afterwards).await, [on("frozen", Succeeded)]);
    for id in ids {
        assert_eq!(fleet.history_of_success(id).await, taken_over);
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL and libfaketime"]
async fn clocks_that_are_ten_minutes_off_evict_nobody_and_run_nothing_early() {
    let store = TestStore::postgres();
    let (fleet, library) = (Fleet::on(&store).await, std::env::var("TURNO_TEST_FAKETIME").unwrap());
    let mut servers = vec![];
    for (name, offset) in [("behind", "-10m"), ("ahead", "+10m")] {
        let skew = [
            ("LD_PRELOAD", &*library),
            ("FAKETIME", offset),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
        ];
        let setup = Setup { concurrency: 1, ..fleet.setup(name) };
        servers.push(fleet.joined(Server::spawn(&setup, &skew), &setup).await);
    }
    let members = fleet.jobs.servers().await.unwrap();

    let nap = |label: &str| Nap { label: label.into(), length: fleet.lease * 2 };
    let not_yet =
        fleet.jobs.enqueue(nap("in five minutes")).delay(Duration::from_mins(5)).await.unwrap().id;
    let mut ids = vec![];
    for label in ["one", "two"] {
        ids.push(fleet.jobs.enqueue(nap(label)).delay(fleet.lease).await.unwrap().id);
    }
    let mut ran_on = vec![];
    for id in ids {
        ran_on.extend(fleet.history_of_success(id).await);
        let job = fleet.jobs.get(id).await.unwrap();
        let expected = job.created_at + fleet.lease..job.created_at + Duration::from_mins(5);
        assert!(
            expected.contains(&job.started_at.unwrap())
                && expected.contains(&job.ended_at.unwrap()),
            "{job:?}"
        );
    }

    ran_on.sort_by_key(|(server, _)| server.clone());
    assert_eq!(ran_on, [on("ahead", Succeeded), on("behind", Succeeded)]);
    assert_eq!(fleet.jobs.get(not_yet).await.unwrap().started_at, None);
    assert_eq!(fleet.jobs.servers().await.unwrap(), members);
    for (server, minutes) in servers.iter().zip([-10, 10]) {
        assert_eq!(server.clock_offset_in_minutes(), minutes, "the clock was not skewed");
    }
}
