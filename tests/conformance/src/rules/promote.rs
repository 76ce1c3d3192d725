//! Scheduled jobs become ready when they are due.

use turno_core::JobState::{Ready, Scheduled};
use turno_core::store::{Change, Due, Effect, Insert, Status, StoredJob};

use crate::fixture::{Fixture, Route};
use crate::sample::{MOMENT, by_holder, future, ids, job, lane, move_to, past, resting_states};

pub async fn only_the_state_changes_and_perhaps_the_version(store: &Fixture) {
    let running = store.start(&job(&lane("a"))).await;
    let status = Status { attempts: 1, error: Some("e".into()), ..Status::new(Scheduled, past(3)) };
    let retry = by_holder(&running, Effect::Move(status.clone()));
    let scheduled = store.apply(Route::Exchange, retry).await;

    assert_eq!(store.promote(9).await, 1);
    let promoted = store.job(running.id).await;
    let status = Status { state: Ready, ..status };
    assert_eq!(promoted, StoredJob { version: promoted.version, status, ..scheduled });
    assert_eq!(store.promote(9).await, 0);
}

pub async fn only_scheduled_jobs_that_are_due_are_promoted(store: &Fixture) {
    store.start(&job(&lane("a"))).await;
    store.place(&lane("a"), Scheduled, future(0)).await;
    for state in resting_states().filter(|&state| state != Scheduled) {
        store.place(&lane("a"), state, past(0)).await;
    }
    let before = store.all_jobs().await;
    assert_eq!(store.promote(99).await, 0);
    assert_eq!(store.all_jobs().await, before);
}

pub async fn the_earliest_of_all_lanes_go_first(store: &Fixture) {
    for (kind, step) in [("a", 3), ("b", 1), ("a", 2), ("c", 0), ("b", 4)] {
        store.place(&lane(kind), Scheduled, past(step)).await;
    }
    assert_eq!((store.promote(0).await, store.promote(3).await), (0, 3));
    let states: Vec<_> = store.all_jobs().await.iter().map(|job| job.status.state).collect();
    assert_eq!(states, [Scheduled, Ready, Ready, Ready, Scheduled]);
    assert_eq!(store.promote(3).await, 2);
}

pub async fn a_promoted_job_goes_before_those_that_were_due_later(store: &Fixture) {
    let ready = store.fill(&lane("a"), 2).await;
    let scheduled = store.place(&lane("a"), Scheduled, past(0)).await;
    assert_eq!(ids(&store.claim(&lane("a"), 1).await), [ready[0].id]);
    store.promote(1).await;
    assert_eq!(ids(&store.claim(&lane("a"), 2).await), [scheduled.id, ready[1].id]);
}

pub async fn a_delayed_job_is_due_as_soon_as_the_clock_passes_its_time(store: &Fixture) {
    let delayed = store.add(&Insert { due: Due::In(MOMENT), ..job(&lane("a")) }).await;
    store.wait_until_after(delayed.status.at).await;
    assert_eq!(store.promote(9).await, 1);
    assert_eq!(ids(&store.claim(&lane("a"), 9).await), [delayed.id]);
}

pub async fn a_job_that_was_put_off_is_not_promoted_at_its_old_time(store: &Fixture) {
    let due = store.place(&lane("a"), Scheduled, past(0)).await;
    store.apply(Route::Commit, Change::if_unchanged(&due, move_to(Scheduled, future(0)))).await;
    assert_eq!(store.promote(9).await, 0);
}
