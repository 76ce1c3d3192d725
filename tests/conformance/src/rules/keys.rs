//! Unique keys: taking, expiry and release.

use turno_core::JobState::{Dead, Ready, Succeeded};
use turno_core::Timestamp;
use turno_core::store::Inserted::{Duplicate, New};
use turno_core::store::{Change, Committed, Due, Effect, Insert, KeyChange, Keys, StoredJob};

use crate::fixture::{Fixture, Route};
use crate::sample::{
    HOUR, MOMENT, by_holder, changing, ids, job, keyed, keys, keys_for, lane, move_to, past,
    succeed,
};

fn releasing(names: &[&str], change: Change) -> Change {
    Change { keys: KeyChange::Release(keys(names).names), ..change }
}

/// What a manual retry does.
fn retaking(job: &StoredJob, keys: Keys, at: Timestamp) -> Change {
    Change { keys: KeyChange::Take(keys), ..Change::if_unchanged(job, move_to(Ready, at)) }
}

pub async fn a_held_key_keeps_a_second_job_out(store: &Fixture) {
    assert_eq!(store.key_holder("k").await, None);
    let holder = store.add(&keyed(&["k"])).await;
    let in_another_lane = Insert { lane: lane("other"), ..keyed(&["k"]) };

    assert_eq!(store.insert([&in_another_lane]).await, [Duplicate(holder.id)]);
    assert_eq!(store.key_holder("k").await, Some(holder.id));
    assert_eq!(store.all_jobs().await, [holder]);
}

pub async fn the_holder_may_be_an_earlier_job_of_the_same_call(store: &Fixture) {
    let (late_id, first) = (keyed(&["k"]), keyed(&["k"]));
    let (plain, other) = (job(&lane("a")), keyed(&["j"]));
    let results = store.insert([&first, &plain, &late_id, &other]).await;
    assert_eq!(results, [New, New, Duplicate(first.id), New]);
    assert_eq!(ids(&store.all_jobs().await), [first.id, plain.id, other.id]);
}

pub async fn several_names_are_taken_together(store: &Fixture) {
    let holder = store.add(&keyed(&["a", "b"])).await.id;
    assert_eq!(store.insert([&keyed(&["a"]), &keyed(&["b"])]).await, [Duplicate(holder); 2]);
}

pub async fn a_duplicate_takes_none_of_its_names(store: &Fixture) {
    let holder = store.add(&keyed(&["b"])).await.id;
    assert_eq!(store.insert([&keyed(&["a", "b", "c"])]).await, [Duplicate(holder)]);
    assert_eq!((store.key_holder("a").await, store.key_holder("c").await), (None, None));
}

pub async fn a_duplicate_keeps_no_later_job_of_its_call_out(store: &Fixture) {
    let chain = [keyed(&["a"]), keyed(&["a", "b"]), keyed(&["b", "c"]), keyed(&["c"])];
    let results = store.insert(&chain).await;
    assert_eq!(results, [New, Duplicate(chain[0].id), New, Duplicate(chain[2].id)]);
}

pub async fn a_resend_gets_the_same_answers(store: &Fixture) {
    let call = [keyed(&["k"]), keyed(&["k"])];
    for _ in 0..2 {
        assert_eq!(store.insert(&call).await, [New, Duplicate(call[0].id)]);
    }
}

pub async fn a_resend_does_not_take_back_a_released_key(store: &Fixture) {
    let first = keyed(&["k"]);
    let running = store.start(&first).await;
    store.settle([releasing(&["k"], succeed(&running))]).await;
    assert_eq!(store.insert([&first]).await, [New]);
    assert_eq!(store.key_holder("k").await, None);

    let second = store.add(&keyed(&["k"])).await;
    assert_eq!(store.insert([&first]).await, [New], "a resend is never a duplicate");
    assert_eq!(store.key_holder("k").await, Some(second.id));
}

pub async fn a_key_outlives_its_job(store: &Fixture) {
    let holder = store.add(&Insert { keys: Some(keys_for(HOUR, &["k"])), ..keyed(&[]) }).await;
    store.write(changing([Change::if_unchanged(&holder, Effect::Delete)])).await;
    assert_eq!(store.key_holder("k").await, Some(holder.id));
    assert_eq!(store.insert([&keyed(&["k"])]).await, [Duplicate(holder.id)]);
}

pub async fn a_key_stays_held_when_its_job_ends(store: &Fixture) {
    let running = store.start(&keyed(&["k"])).await;
    store.settle([succeed(&running)]).await;
    assert_eq!(store.key_holder("k").await, Some(running.id));
}

pub async fn an_expired_key_is_free_without_pruning(store: &Fixture) {
    let first = store.add(&Insert { keys: Some(keys_for(MOMENT, &["k"])), ..keyed(&[]) }).await;
    store.wait_until_after(first.status.at + MOMENT).await;
    assert_eq!(store.key_holder("k").await, None);

    let second = store.add(&keyed(&["k"])).await;
    assert_eq!(store.key_holder("k").await, Some(second.id), "the old expiry must not linger");
}

pub async fn a_window_starts_when_the_job_is_due(store: &Fixture) {
    let later = Insert { due: Due::In(HOUR), keys: Some(keys_for(MOMENT, &["k"])), ..keyed(&[]) };
    store.add(&later).await;
    store.wait_until_after(store.now().await + MOMENT).await;
    assert_eq!(store.key_holder("k").await, Some(later.id));
}

pub async fn a_release_frees_only_the_names_given(store: &Fixture) {
    for (route, [freed, kept]) in Route::BOTH.into_iter().zip([["a", "b"], ["c", "d"]]) {
        let running = store.start(&keyed(&[freed, kept])).await;
        store.apply(route, releasing(&[freed, "unknown"], succeed(&running))).await;
        assert_eq!(store.key_holder(freed).await, None, "{route:?}");
        assert_eq!(store.key_holder(kept).await, Some(running.id), "{route:?}");
    }
}

pub async fn a_running_job_can_release_its_key(store: &Fixture) {
    for route in Route::BOTH {
        let running = store.start(&keyed(&["k"])).await;
        let after = store.apply(route, releasing(&["k"], by_holder(&running, Effect::Keep))).await;
        assert_eq!((after, store.key_holder("k").await), (running, None), "{route:?}");
    }
}

pub async fn a_deleted_job_can_release_its_key(store: &Fixture) {
    let holder = store.add(&keyed(&["k"])).await;
    store.write(changing([releasing(&["k"], Change::if_unchanged(&holder, Effect::Delete))])).await;
    assert_eq!(store.insert([&keyed(&["k"])]).await, [New]);
}

pub async fn only_the_holder_can_release_a_key(store: &Fixture) {
    let holder = store.add(&keyed(&["k"])).await;
    for route in Route::BOTH {
        let other = store.start(&job(&route.lane())).await;
        store.apply(route, releasing(&["k"], succeed(&other))).await;
        assert_eq!(store.key_holder("k").await, Some(holder.id), "{route:?}");
    }
}

pub async fn a_move_can_take_free_keys_and_its_own(store: &Fixture) {
    let job = store.add(&keyed(&["own"])).await;
    store.apply(Route::Commit, retaking(&job, keys(&["own", "free"]), past(0))).await;
    assert_eq!(store.key_holder("own").await, Some(job.id));
    assert_eq!(store.key_holder("free").await, Some(job.id));
}

pub async fn a_move_counts_the_window_from_its_new_time(store: &Fixture) {
    let job = store.place(&lane("a"), Dead, store.now().await).await;
    let job = store.apply(Route::Commit, retaking(&job, keys_for(HOUR, &["k"]), past(0))).await;
    assert_eq!(store.key_holder("k").await, None);

    let heir = store.place(&lane("a"), Succeeded, past(0)).await;
    store.apply(Route::Commit, retaking(&heir, keys_for(HOUR, &["k"]), store.now().await)).await;
    assert_eq!(store.key_holder("k").await, Some(heir.id), "{} let it expire", job.id);
}

pub async fn a_move_that_cannot_take_its_keys_names_the_holder(store: &Fixture) {
    let holder = store.add(&keyed(&["b"])).await;
    let dead = store.place(&lane("a"), Dead, past(0)).await;
    let retry = retaking(&dead, keys(&["a", "b"]), past(1));

    assert_eq!(store.commit(changing([retry])).await, Committed::KeyHeld(holder.id));
    assert_eq!(store.job(dead.id).await, dead);
    assert_eq!(store.key_holder("a").await, None);
}
