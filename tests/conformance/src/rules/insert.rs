//! Storing new jobs.

use std::sync::Arc;

use futures_util::FutureExt;
use turno_core::JobId;
use turno_core::JobState::{Ready, Scheduled};
use turno_core::store::Inserted::New;
use turno_core::store::{Due, Insert, Status};

use crate::fixture::{Fixture, Route};
use crate::sample::{HOUR, future, ids, job, jobs, lane, lane_in, past, resting_states, succeed};

pub async fn a_new_store_is_empty(store: &Fixture) {
    assert_eq!(store.all_jobs().await, []);
    assert_eq!(store.raw.servers().await.unwrap(), []);
    assert_eq!(store.raw.staged(10).await.unwrap(), []);
    assert!(!store.backlog().await.has_staged);
}

pub async fn a_job_is_stored_as_given(store: &Fixture) {
    let given = Insert { options: Some("opaque".into()), ..job(&lane_in("mail", "send", -3)) };
    let before = store.now().await;
    let stored = store.add(&given).await;
    let during = before..=store.now().await;

    assert_eq!((stored.id, stored.lane), (given.id, given.lane));
    assert_eq!((stored.payload, stored.options), (given.payload, given.options));
    assert_eq!((&stored.status, stored.holder), (&Status::new(Ready, stored.status.at), None));
    assert!(during.contains(&stored.created_at), "{} is not in {during:?}", stored.created_at);
    assert!(during.contains(&stored.status.at), "{} is not in {during:?}", stored.status.at);
}

pub async fn another_connection_sees_a_job_as_soon_as_its_insert_returns(store: &Fixture) {
    let other = store.connect().await;
    let stored = store.add(&job(&lane("a"))).await;
    assert_eq!(other.all_jobs().await, [stored]);
}

pub async fn a_delay_is_counted_by_the_stores_clock(store: &Fixture) {
    let before = store.now().await;
    let status = store.add(&Insert { due: Due::In(HOUR), ..job(&lane("a")) }).await.status;
    assert_eq!(status.state, Scheduled);
    assert!((before + HOUR..=store.now().await + HOUR).contains(&status.at), "{status:?}");
}

pub async fn a_later_time_is_kept_to_the_microsecond(store: &Fixture) {
    let stored = store.add(&Insert { due: Due::At(future(1)), ..job(&lane("a")) }).await;
    assert_eq!(stored.status, Status::new(Scheduled, future(1)));
}

pub async fn a_time_that_has_come_means_now(store: &Fixture) {
    for due in [Due::At(past(0)), Due::In(std::time::Duration::ZERO)] {
        let before = store.now().await;
        let status = store.add(&Insert { due, ..job(&lane("a")) }).await.status;
        assert_eq!(status.state, Ready, "{due:?}");
        assert!(status.at >= before, "{due:?} jumped the queue");
    }
}

pub async fn one_call_may_mix_lanes_and_due_times(store: &Fixture) {
    let lanes = [lane("a"), lane("b"), lane_in("other", "a", 0), lane_in("default", "a", 1)];
    let dues = [(Due::Now, Ready), (Due::In(HOUR), Scheduled), (Due::At(future(0)), Scheduled)];
    let given: Vec<_> =
        (0..24).map(|n| Insert { due: dues[n % 3].0, ..job(&lanes[n % 4]) }).collect();
    assert_eq!(store.insert(&given).await, [New; 24]);

    let stored = store.all_jobs().await;
    assert_eq!(stored.len(), given.len());
    for (n, (stored, given)) in stored.iter().zip(&given).enumerate() {
        assert_eq!((&stored.lane, &stored.payload), (&given.lane, &given.payload));
        assert_eq!(stored.status.state, dues[n % 3].1);
    }
}

/// More than a SQL statement has parameters for, and more than Lua can unpack.
pub async fn one_call_may_hold_ten_thousand_jobs(store: &Fixture) {
    let stored = store.fill(&lane("a"), 10_000).await;
    assert_eq!(stored.len(), 10_000);
    assert!(ids(&store.claim(&lane("a"), 10_000).await) == ids(&stored), "claimed out of order");
}

pub async fn one_call_may_hold_no_job(store: &Fixture) {
    assert_eq!(store.insert([]).await, []);
}

pub async fn a_resend_counts_as_new_and_changes_nothing(store: &Fixture) {
    let given = Insert { due: Due::In(HOUR), ..job(&lane("a")) };
    let stored = store.add(&given).await;
    let altered = Insert { id: given.id, ..job(&lane("b")) };
    for resend in [given, altered] {
        assert_eq!(store.insert([&resend]).await, [New]);
        assert_eq!(store.all_jobs().await, std::slice::from_ref(&stored));
    }
}

pub async fn a_resend_leaves_a_job_that_has_run_alone(store: &Fixture) {
    let given = job(&lane("a"));
    let running = store.start(&given).await;
    assert_eq!(store.add(&given).await, running);

    let ended = store.apply(Route::Exchange, succeed(&running)).await;
    assert_eq!(store.add(&given).await, ended);
    assert_eq!(store.claim(&given.lane, 1).await, []);
}

pub async fn a_resend_is_recognised_in_every_state(store: &Fixture) {
    for state in resting_states() {
        let placed = store.place(&lane("a"), state, past(0)).await;
        assert_eq!(store.add(&Insert { id: placed.id, ..job(&lane("a")) }).await, placed);
    }
}

pub async fn a_resend_may_travel_with_new_jobs(store: &Fixture) {
    let given = jobs(&lane("a"), 3);
    store.add(&given[1]).await;
    assert_eq!(store.insert(&given).await, [New; 3]);
    assert_eq!(store.all_jobs().await.len(), 3);
}

pub async fn a_job_given_twice_in_one_call_is_stored_once(store: &Fixture) {
    let given = job(&lane("a"));
    assert_eq!(store.insert([&given, &given]).await, [New, New]);
    assert_eq!(ids(&store.all_jobs().await), [given.id]);
}

pub async fn a_dropped_call_stores_all_of_its_jobs_or_none(store: &Fixture) {
    let given = Arc::new(jobs(&lane("a"), 500));
    drop(store.raw.insert(given.clone()).now_or_never());
    let stored = store.jobs(given.iter().map(|job| job.id)).await.len();
    assert!(stored == 0 || stored == 500, "{stored} of 500 jobs are stored");

    assert_eq!(store.insert(&*given).await, [New; 500], "the connection must still work");
    assert_eq!(store.all_jobs().await.len(), 500);
}

pub async fn reading_by_id_skips_jobs_that_do_not_exist(store: &Fixture) {
    let stored = store.fill(&lane("a"), 3).await;
    assert_eq!(store.jobs([stored[1].id, JobId::generate(), stored[0].id]).await, stored[..2]);
    assert_eq!(store.jobs([]).await, []);
}
