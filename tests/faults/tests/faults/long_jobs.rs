//! A job may take, or wait, much longer than a lease.

use std::time::Duration;

use rustix::process::Signal;
use turno::Outcome::Succeeded;
use turno_faults::{Nap, Naps, Setup};
use turno_testbed::{TestStore, on_every_store};

use crate::fleet::{Fleet, began, on};

on_every_store!(
    a_job_of_ten_leases_starts_once,
    a_delayed_job_runs_once_and_not_early_across_a_restart,
    handlers_that_block_every_thread_do_not_cost_the_lease,
);

async fn a_job_of_ten_leases_starts_once(store: &TestStore) {
    let fleet = Fleet::on(store).await;
    let (a, b) = (fleet.start(fleet.setup("a")).await, fleet.start(fleet.setup("b")).await);
    let id = fleet.nap("long", fleet.lease * 10).await;

    assert_eq!(fleet.history_of_success(id).await.len(), 1);
    assert_eq!(a.count(&began("long")) + b.count(&began("long")), 1);
}

async fn a_delayed_job_runs_once_and_not_early_across_a_restart(store: &TestStore) {
    let fleet = Fleet::on(store).await;
    let mut servers = vec![];
    for name in ["a", "b", "c"] {
        servers.push(fleet.start(fleet.setup(name)).await);
    }
    let (nap, delay) = (Nap { label: "later".into(), length: Duration::ZERO }, fleet.lease * 5);
    let id = fleet.jobs.enqueue(nap).delay(delay).await.unwrap().id;
    servers.remove(0).end_with(Signal::KILL).await;
    servers.push(fleet.start(fleet.setup("a")).await);

    assert_eq!(fleet.history_of_success(id).await.len(), 1);
    let job = fleet.jobs.get(id).await.unwrap();
    assert!(job.started_at >= Some(job.created_at + delay));
}

async fn handlers_that_block_every_thread_do_not_cost_the_lease(store: &TestStore) {
    let fleet = Fleet::on(store).await;
    let naps = ["one", "two"].map(|label| Nap { label: label.into(), length: fleet.lease * 4 });
    let enqueued = fleet.jobs.enqueue_all(naps).await.unwrap();
    let blocked = fleet.start(Setup { naps: Naps::Block, ..fleet.setup("blocked") }).await;
    blocked.shows(&began("one")).await;
    blocked.shows(&began("two")).await;
    let _watcher = fleet.start(Setup { naps: Naps::Skip, ..fleet.setup("watcher") }).await;

    for job in enqueued {
        assert_eq!(fleet.history_of_success(job.id).await, [on("blocked", Succeeded)]);
    }
}
