use std::time::Duration;

use rustix::process::Signal;
use turno::Outcome::Succeeded;
use turno_faults::{Event, Naps, Setup};
use turno_testbed::{TestStore, on_every_store};

use crate::fleet::{FOREVER, Fleet, began, on};

on_every_store!(
    a_drain_keeps_its_lease_until_the_job_is_done,
    a_second_signal_hands_the_job_back,
    a_handler_that_blocks_does_not_outlast_the_grace,
);

async fn a_drain_keeps_its_lease_until_the_job_is_done(store: &TestStore) {
    for signal in [Signal::TERM, Signal::INT] {
        let fleet = Fleet::on(store).await;
        let leaving = fleet.start(fleet.setup("leaving")).await;
        let id = fleet.nap("long", fleet.lease * 3).await;
        leaving.shows(&began("long")).await;
        let peer = fleet.start(Setup { naps: Naps::Skip, ..fleet.setup("peer") }).await;

        assert!(leaving.end_with(signal).await.0.success());
        assert_eq!(fleet.history_of_success(id).await, [on("leaving", Succeeded)]);
        peer.end_with(signal).await;
    }
}

async fn a_second_signal_hands_the_job_back(store: &TestStore) {
    let fleet = Fleet::on(store).await;
    let leaving = fleet.start(fleet.setup("leaving")).await;
    let id = fleet.nap("endless", FOREVER).await;
    leaving.shows(&began("endless")).await;
    let _peer = fleet.start(Setup { naps: Naps::Skip, ..fleet.setup("peer") }).await;

    // Two of the same signal could merge into one.
    leaving.signal(Signal::TERM);
    let (_, events) = leaving.end_with(Signal::INT).await;
    assert!(events.contains(&Event::Dropped("endless".into())));
    assert_eq!(fleet.history_of_success(id).await[1..], [on("peer", Succeeded)]);
}

async fn a_handler_that_blocks_does_not_outlast_the_grace(store: &TestStore) {
    let fleet = Fleet::on(store).await;
    let stuck =
        Setup { naps: Naps::Block, grace: Duration::from_millis(500), ..fleet.setup("stuck") };
    let stuck = fleet.start(stuck).await;
    let id = fleet.nap("endless", FOREVER).await;
    stuck.shows(&began("endless")).await;
    let _peer = fleet.start(Setup { naps: Naps::Skip, ..fleet.setup("peer") }).await;

    let (status, _) = stuck.end_with(Signal::TERM).await;
    assert_eq!(status.code(), Some(1));
    assert_eq!(fleet.history_of_success(id).await.last(), Some(&on("peer", Succeeded)));
}
