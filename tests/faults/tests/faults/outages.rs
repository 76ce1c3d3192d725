//! The store, or the way to it, fails while jobs are running.

use std::time::Duration;

use tokio::time::sleep;
use turno::Outcome::{Interrupted, Succeeded};
use turno::{Cancellation, JobState};
use turno_faults::{Event, Nap, Setup};
use turno_testbed::{Cluster, Link, TestStore, soon};

use crate::fleet::{FOREVER, Fleet, began, on};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn an_outage_of_three_leases_blames_nobody() {
    let cluster = Cluster::create();
    let fleet = Fleet::at(&cluster.url).await;
    let one_slot = |name| Setup { concurrency: 1, ..fleet.setup(name) };
    let a = fleet.start(one_slot("a")).await;
    let long = fleet.nap("outlasts the lease", fleet.lease * 2).await;
    a.shows(&began("outlasts the lease")).await;
    let b = fleet.start(one_slot("b")).await;
    let short = fleet.nap("ends in the outage", fleet.lease / 3).await;
    b.shows(&began("ends in the outage")).await;
    let members = fleet.jobs.servers().await.unwrap();

    cluster.crash();
    a.shows(&Event::Dropped("outlasts the lease".into())).await;
    tokio::join!(a.becomes_ready(false), b.becomes_ready(false), sleep(fleet.lease * 3));
    cluster.start();

    tokio::join!(a.becomes_ready(true), b.becomes_ready(true));
    assert_eq!(fleet.history_of_success(short).await, [on("b", Succeeded)]);
    let history = fleet.history_of_success(long).await;
    assert_eq!((history.len(), &history[0]), (2, &on("a", Interrupted)));
    assert_eq!(fleet.jobs.servers().await.unwrap(), members);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn outcomes_wait_out_a_primary_that_became_read_only() {
    let cluster = Cluster::create();
    let fleet = Fleet::at(&cluster.url).await;
    let server =
        fleet.start(Setup { lease: Duration::from_mins(2), ..fleet.setup("server") }).await;
    let id = fleet.nap("ends on a standby", fleet.lease * 2).await;
    server.shows(&began("ends on a standby")).await;

    cluster.demote();
    server.shows(&Event::Finished("ends on a standby".into())).await;
    server.becomes_ready(false).await;
    cluster.promote();

    assert_eq!(fleet.history_of_success(id).await, [on("server", Succeeded)]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_reply_lost_after_its_commit_doubles_and_strands_nothing() {
    let store = TestStore::postgres();
    let (fleet, link) = (Fleet::on(&store).await, Link::to(&store.url).await);
    let nap = |label: &str| Nap { label: label.into(), length: Duration::ZERO };

    link.lose_reply_to("lost enqueue");
    let producer = turno::connect(&link.url).await.unwrap();
    let enqueued = producer.enqueue(nap("lost enqueue")).once("key").await.unwrap();
    assert!(link.has_lost_reply() && !enqueued.duplicate);
    let mut ids = vec![enqueued.id];

    let server = fleet.start(Setup { url: link.url.clone(), ..fleet.setup("server") }).await;
    // A payload passes only in the reply to a claim, and an output only in the request that settles.
    for (label, marker) in [("lost claim", "lost claim"), ("settlement", "finished settlement")] {
        link.lose_reply_to(marker);
        ids.push(fleet.nap(label, Duration::ZERO).await);
        soon(fleet.jobs.wait(ids[ids.len() - 1])).await.unwrap();
        assert!(link.has_lost_reply());
    }

    ids.push(fleet.nap("afterwards", Duration::ZERO).await);
    for id in ids {
        assert_eq!(fleet.history_of_success(id).await, [on("server", Succeeded)]);
    }
    assert_eq!(
        ["lost enqueue", "lost claim", "settlement"].map(|label| server.count(&began(label))),
        [1, 1, 1]
    );
    assert_eq!(fleet.jobs.stats().await.unwrap().counts.of(JobState::Succeeded), 4);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn work_resumes_after_resets_and_a_black_hole() {
    let store = TestStore::postgres();
    let (fleet, link) = (Fleet::on(&store).await, Link::to(&store.url).await);
    let server = fleet.start(Setup { url: link.url.clone(), ..fleet.setup("server") }).await;
    let nap = |number: u32| Nap { label: number.to_string(), length: Duration::from_millis(50) };
    let enqueued = fleet.jobs.enqueue_all((0..200).map(nap)).await.unwrap();

    for label in ["20", "50", "80"] {
        server.shows(&began(label)).await;
        link.reset();
    }
    server.shows(&began("110")).await;
    server.becomes_ready(true).await;
    link.black_hole();
    server.becomes_ready(false).await;
    link.heal();

    for (number, job) in enqueued.iter().enumerate() {
        fleet.history_of_success(job.id).await;
        assert_eq!(server.count(&Event::Finished(number.to_string())), 1);
    }
    server.becomes_ready(true).await;
}

#[tokio::test]
#[ignore = "needs PgBouncer"]
async fn polling_alone_runs_and_cancels_jobs_behind_a_transaction_pooler() {
    let store = TestStore::pgbouncer();
    let fleet = Fleet::on(&store).await;
    let server = fleet.start(Setup { singleton: true, ..fleet.setup("server") }).await;
    server.shows(&began(turno_faults::SINGLETON)).await;
    assert_eq!(fleet.history_of_success(fleet.nap("quick", Duration::ZERO).await).await.len(), 1);

    let id = fleet.nap("endless", FOREVER).await;
    server.shows(&began("endless")).await;
    assert_eq!(fleet.jobs.cancel(id).await.unwrap(), Cancellation::Requested);
    server.shows(&Event::Dropped("endless".into())).await;
    assert_eq!(soon(fleet.jobs.wait(id)).await.unwrap().state, JobState::Cancelled);
}
