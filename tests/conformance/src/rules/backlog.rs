//! What a store tells workers that there is to do.

use turno_core::JobState::{Ready, Scheduled};
use turno_core::store::{Change, Effect, ReadyLane};

use crate::audit::assert_describes;
use crate::fixture::Fixture;
use crate::sample::{
    by_holder, changing, future, hand_back, job, lane, move_to, past, resting_states, succeed, take,
};

pub async fn it_tells_the_time_by_the_stores_clock(store: &Fixture) {
    let before = store.now().await;
    store.wait_until_after(before).await;
    let read = store.backlog().await.now;
    let exchanged = store.exchange(vec![], None).await.backlog.now;
    let times = [before, read, exchanged, store.now().await];

    assert!(before < read && times.is_sorted(), "{times:?}");
    assert!(times.iter().all(|time| time.as_nanosecond() % 1000 == 0), "{times:?} are too fine");
}

pub async fn a_lane_is_listed_with_its_oldest_job_until_it_is_empty(store: &Fixture) {
    for step in [2, 1, 3] {
        store.place(&lane("a"), Ready, past(step)).await;
    }
    for step in [1, 2, 3] {
        assert_eq!(
            store.backlog().await.ready,
            [ReadyLane { lane: lane("a"), oldest: past(step) }]
        );
        store.claim(&lane("a"), 1).await;
    }
    assert_eq!(store.backlog().await.ready, []);
}

pub async fn a_lane_that_was_empty_comes_back(store: &Fixture) {
    let running = store.start(&job(&lane("a"))).await;
    assert_eq!(store.backlog().await.ready, []);
    store.connect().await.settle([hand_back(&running)]).await;
    let oldest = running.status.at;
    assert_eq!(store.backlog().await.ready, [ReadyLane { lane: lane("a"), oldest }]);
}

pub async fn lanes_without_a_ready_job_are_not_listed(store: &Fixture) {
    for state in resting_states().filter(|&state| state != Ready) {
        store.place(&lane("a"), state, past(0)).await;
    }
    assert_eq!(store.backlog().await.ready, []);
}

pub async fn every_one_of_many_lanes_is_listed(store: &Fixture) {
    let jobs: Vec<_> = (0..300).map(|n| job(&lane(&n.to_string()))).collect();
    store.insert(&jobs).await;
    assert_eq!(store.backlog().await.ready.len(), 300);
}

pub async fn next_due_follows_the_earliest_scheduled_job(store: &Fixture) {
    let next_due = async || store.backlog().await.next_due;
    store.place(&lane("a"), Ready, past(0)).await;
    assert_eq!(next_due().await, None);

    store.place(&lane("a"), Scheduled, future(2)).await;
    let sooner = store.place(&lane("b"), Scheduled, future(1)).await;
    store.place(&lane("c"), Scheduled, past(1)).await;
    assert_eq!(next_due().await, Some(past(1)), "a job counts until it is promoted");
    store.promote(9).await;
    assert_eq!(next_due().await, Some(future(1)));
    store.write(changing([Change::if_unchanged(&sooner, Effect::Delete)])).await;
    assert_eq!(next_due().await, Some(future(2)));
}

pub async fn an_exchange_reports_what_its_changes_and_its_claim_left(store: &Fixture) {
    store.fill(&lane("returned"), 3).await;
    store.fill(&lane("emptied"), 2).await;
    store.place(&lane("shortened"), Ready, past(0)).await;
    store.place(&lane("shortened"), Ready, past(1)).await;
    let running = store.claim(&lane("returned"), 3).await;

    let changes = vec![
        hand_back(&running[0]),
        by_holder(&running[1], move_to(Scheduled, future(0))),
        Change { follow_ups: vec![job(&lane("follow-up"))], ..succeed(&running[2]) },
    ];
    let claim = store.claim_of([take(&lane("emptied"), 2), take(&lane("shortened"), 3)]).await;
    let backlog = store.exchange(changes, Some(claim)).await.backlog;
    assert_eq!((backlog.ready.len(), backlog.next_due), (3, Some(future(0))));
    assert_describes(backlog, &store.all_jobs().await);
}
