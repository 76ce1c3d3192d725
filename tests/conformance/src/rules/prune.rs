//! Retention. A store may remove jobs in groups, so no rule holds it to its limit.

use turno_core::JobState::{self, Cancelled, Dead, Ready, Succeeded};
use turno_core::Timestamp;
use turno_core::store::{Change, Insert, KeyChange, StoredJob};

use crate::fixture::{Fixture, Route};
use crate::sample::{
    HOUR, attachment, by_holder, future, ids, job, keyed, keys_for, lane, move_to, past,
    resting_states, succeed,
};

/// Ends a new job as a worker would.
async fn run(store: &Fixture, job: &Insert, state: JobState, at: Timestamp) -> StoredJob {
    let outcome = by_holder(&store.start(job).await, move_to(state, at));
    store
        .apply(Route::Exchange, Change { attachments: vec![attachment("log", "x")], ..outcome })
        .await
}

pub async fn each_state_has_its_own_time(store: &Fixture) {
    let mut ended = vec![];
    for state in [Succeeded, Cancelled, Dead] {
        for at in [past(0), past(0) + HOUR * 2] {
            ended.push(run(store, &job(&lane("a")), state, at).await);
        }
    }
    let times = [(Succeeded, past(0) + HOUR), (Cancelled, past(0) + HOUR * 3)];
    assert_eq!(store.prune(&times, 99).await, 3);
    assert_eq!(ids(&store.all_jobs().await), ids([&ended[1], &ended[4], &ended[5]]));
    assert_eq!(store.prune(&times, 99).await, 0);
}

pub async fn a_job_that_ended_at_the_time_or_later_stays(store: &Fixture) {
    store.fill(&lane("a"), 3).await;
    let running = store.claim(&lane("a"), 3).await;
    let outcomes =
        running.iter().zip(0..).map(|(job, n)| by_holder(job, move_to(Succeeded, past(n))));
    store.settle(outcomes).await;

    let staying = store.jobs(ids(&running[1..])).await;
    store.prune(&[(Succeeded, past(1))], 99).await;
    assert_eq!(store.jobs(ids(&running[1..])).await, staying);
}

pub async fn jobs_that_have_not_ended_stay(store: &Fixture) {
    for state in resting_states().chain([Ready]) {
        store.place(&lane("a"), state, past(0)).await;
    }
    store.claim(&lane("a"), 1).await;
    let mut unfinished = store.all_jobs().await;
    unfinished.retain(|job| !job.status.state.has_ended());

    assert_eq!(store.prune(&[], 99).await, 0);
    assert_eq!(
        store.prune(&[Succeeded, Dead, Cancelled].map(|state| (state, future(0))), 99).await,
        3
    );
    assert_eq!(store.all_jobs().await, unfinished);
}

pub async fn a_job_that_was_retried_stays(store: &Fixture) {
    store.fill(&lane("a"), 2).await;
    let running = store.claim(&lane("a"), 2).await;
    store.settle(running.iter().map(|job| by_holder(job, move_to(Dead, past(0))))).await;
    let retry = Change::if_unchanged(&store.job(running[0].id).await, move_to(Ready, past(0)));
    let retried = store.apply(Route::Commit, retry).await;

    assert_eq!(store.prune(&[(Dead, future(0))], 99).await, 1);
    assert_eq!(store.all_jobs().await, [retried]);
}

pub async fn attachments_go_with_their_job_and_no_other(store: &Fixture) {
    let given = job(&lane("a"));
    let pruned = run(store, &given, Succeeded, past(0)).await;
    let kept = run(store, &job(&lane("a")), Succeeded, past(0) + HOUR * 2).await;
    store.prune(&[(Succeeded, past(0) + HOUR)], 99).await;
    assert!(!store.has(pruned.id).await);
    assert_eq!(store.attachments(kept.id).await.len(), 1);

    store.add(&given).await;
    assert_eq!(store.attachments(pruned.id).await, []);
}

/// The core calls again for as long as a call reaches its limit.
pub async fn a_call_falls_short_of_its_limit_only_when_nothing_is_left(store: &Fixture) {
    for kind in ["a", "b", "c"] {
        store.fill(&lane(kind), 7).await;
        store.settle(store.claim(&lane(kind), 7).await.iter().map(succeed)).await;
    }
    let mut left = 21;
    while left > 0 {
        let removed = store.prune(&[(Succeeded, future(0))], 5).await;
        assert!(removed >= left.min(5), "it removed {removed} of {left}");
        left -= removed;
        assert_eq!(store.all_jobs().await.len(), left);
        store.audit().await;
    }
}

pub async fn keys_that_have_not_expired_outlive_pruning(store: &Fixture) {
    let windowed = Insert { keys: Some(keys_for(HOUR, &["for an hour"])), ..keyed(&[]) };
    let endless = keyed(&["for ever"]);
    for job in [&windowed, &endless] {
        run(store, job, Succeeded, past(0)).await;
    }
    assert_eq!(store.prune(&[(Succeeded, future(0))], 99).await, 2);
    assert_eq!(store.key_holder("for an hour").await, Some(windowed.id));
    assert_eq!(store.key_holder("for ever").await, Some(endless.id));
}

/// A store whose keys expire by themselves has none to count.
pub async fn expired_keys_go_once_unless_they_were_taken_again(store: &Fixture) {
    let job = store.add(&job(&lane("a"))).await;
    let keys = KeyChange::Take(keys_for(HOUR, &["expired", "taken again"]));
    store
        .apply(
            Route::Commit,
            Change { keys, ..Change::if_unchanged(&job, move_to(Ready, past(0))) },
        )
        .await;
    let heir = store.add(&keyed(&["taken again"])).await;

    assert!(store.prune(&[], 99).await <= 1);
    assert_eq!(store.prune(&[], 99).await, 0);
    assert_eq!(store.key_holder("taken again").await, Some(heir.id));
    assert_eq!(ids(&store.all_jobs().await), [job.id, heir.id]);
}
