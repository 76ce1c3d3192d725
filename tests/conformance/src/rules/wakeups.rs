//! Wake-ups are hints. Any one may be lost, but a store that never sends them leaves its workers to poll.

use std::time::Duration;

use tokio::sync::broadcast::error::RecvError;
use tokio::time::timeout;
use turno_core::store::{Commit, Due, Insert, Wakeup};

use crate::fixture::Fixture;
use crate::sample::{HOUR, hand_back, job, lane};

/// Repeats `write`, which adds to the lane `a`, until `listener` has been woken several times. Once would prove little,
/// since a store may send a hint when it starts to listen.
async fn assert_wakes(listener: &Fixture, mut write: impl AsyncFnMut()) {
    let (mut wakeups, mut woken) = (listener.raw.wakeups(), 0);
    for _ in 0..60 {
        // A store may save its hints for when a worker has found nothing to do.
        while !listener.claim(&lane("a"), 99).await.is_empty() {}
        wakeups = wakeups.resubscribe();
        write().await;
        match timeout(Duration::from_millis(500), wakeups.recv()).await {
            Ok(Err(RecvError::Closed)) => panic!("the store has closed its wake-ups"),
            Ok(Ok(Wakeup::Ready(named))) => assert_eq!(named, lane("a")),
            Ok(_) => {}
            Err(_) => continue,
        }
        woken += 1;
        if woken == 3 {
            return;
        }
    }
    panic!("only {woken} of 60 writes woke the listener");
}

pub async fn an_insert_wakes_its_own_connection(store: &Fixture) {
    assert_wakes(store, async || drop(store.insert([&job(&lane("a"))]).await)).await;
}

pub async fn an_insert_wakes_another_connection(store: &Fixture) {
    let producer = store.connect().await;
    assert_wakes(store, async || drop(producer.insert([&job(&lane("a"))]).await)).await;
}

pub async fn a_job_that_is_now_the_next_due_wakes_workers(store: &Fixture) {
    for producer in [store, &store.connect().await] {
        assert_wakes(store, async || {
            let next_due = store.backlog().await.next_due;
            let sooner = next_due.map_or(Due::In(HOUR), |at| Due::At(at - Duration::from_secs(1)));
            producer.insert([&Insert { due: sooner, ..job(&lane("a")) }]).await;
        })
        .await;
    }
}

pub async fn a_commit_wakes_workers(store: &Fixture) {
    for producer in [store, &store.connect().await] {
        let commit = || Commit { inserts: vec![job(&lane("a"))], ..Commit::default() };
        assert_wakes(store, async || producer.write(commit()).await).await;
    }
}

pub async fn a_job_that_is_handed_back_wakes_another_worker(store: &Fixture) {
    let leaver = store.connect().await;
    leaver.fill(&lane("a"), 60).await;
    let mut held = leaver.claim(&lane("a"), 60).await;
    assert_wakes(store, async || leaver.settle([hand_back(&held.remove(0))]).await).await;
}
