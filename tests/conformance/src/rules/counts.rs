//! Counts are exact. Every rule ends with an audit of them; these look after each step.

use turno_core::JobState::{self, Ready, Running, Scheduled, Succeeded};
use turno_core::store::{Change, Count, Effect};

use crate::fixture::{Fixture, Route};
use crate::sample::{
    by_holder, changing, future, job, keyed, lane, move_to, past, resting_states, succeed,
};

async fn assert_counts(store: &Fixture, expected: &[(JobState, u64)]) {
    let mut counts = store.raw.counts().await.unwrap();
    counts.sort_by_key(|count| count.state);
    assert_eq!(counts.iter().map(|count| (count.state, count.jobs)).collect::<Vec<_>>(), expected);
    store.audit().await;
}

pub async fn they_follow_jobs_from_insert_to_prune(store: &Fixture) {
    store.fill(&lane("a"), 3).await;
    assert_counts(store, &[(Ready, 3)]).await;
    let running = store.claim(&lane("a"), 2).await;
    assert_counts(store, &[(Ready, 1), (Running, 2)]).await;
    store.settle([succeed(&running[0]), by_holder(&running[1], move_to(Scheduled, past(0)))]).await;
    assert_counts(store, &[(Scheduled, 1), (Ready, 1), (Succeeded, 1)]).await;
    store.promote(9).await;
    assert_counts(store, &[(Ready, 2), (Succeeded, 1)]).await;
    store.settle(store.claim(&lane("a"), 2).await.iter().map(succeed)).await;
    assert_counts(store, &[(Succeeded, 3)]).await;
    store.prune(&[(Succeeded, store.now().await)], 9).await;
    assert_counts(store, &[]).await;
}

pub async fn they_follow_moves_and_deletes_by_any_connection(store: &Fixture) {
    let other = store.connect().await;
    let mut job = store.add(&job(&lane("a"))).await;
    for (state, writer) in resting_states().zip([&other, store].into_iter().cycle()) {
        job =
            writer.apply(Route::Commit, Change::if_unchanged(&job, move_to(state, past(0)))).await;
        assert_counts(store, &[(state, 1)]).await;
    }
    other.write(changing([Change::if_unchanged(&job, Effect::Delete)])).await;
    assert_counts(store, &[]).await;
}

pub async fn writes_that_move_no_job_do_not_count(store: &Fixture) {
    let given = keyed(&["k"]);
    let running = store.start(&given).await;
    store.insert([&given, &keyed(&["k"])]).await;
    store.apply(Route::Exchange, by_holder(&running, Effect::Keep)).await;
    store.apply(Route::Commit, by_holder(&running, Effect::RequestCancel)).await;
    for route in Route::BOTH {
        store.attempt(route, Change::if_unchanged(&running, move_to(Succeeded, past(0)))).await;
    }
    assert_counts(store, &[(Running, 1)]).await;
}

pub async fn only_scheduled_and_ready_jobs_have_an_earliest_time(store: &Fixture) {
    let mut expected = vec![];
    for state in resting_states() {
        let time = if state == Scheduled { future } else { past };
        for step in [2, 1, 3] {
            store.place(&lane("a"), state, time(step)).await;
        }
        let earliest = matches!(state, Scheduled | Ready).then_some(time(1));
        expected.push(Count { lane: lane("a"), state, jobs: 3, earliest });
    }
    let mut counts = store.raw.counts().await.unwrap();
    counts.sort_by_key(|count| count.state);
    assert_eq!(counts, expected);
}
