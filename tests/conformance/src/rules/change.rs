//! Changes to one job: their effects, their guards, and the versions that they leave.

use turno_core::JobState::{Dead, Ready, Scheduled, Succeeded};
use turno_core::store::{
    Change, Committed, Effect, Holder, Insert, KeyChange, LastRun, Status, StoredJob, Token,
};
use turno_core::{JobId, JobState, Json, ServerId};

use crate::fixture::{Fixture, Route};
use crate::sample::{
    attachment, by_holder, changing, future, hand_back, ids, job, keyed, keys, lane, move_to, past,
    resting_states, sorted, succeed, take, token_of,
};

/// A status in which no field has its first value.
fn eventful(state: JobState) -> Status {
    Status {
        state,
        at: past(7),
        attempts: 2,
        runs: 3,
        last_run: Some(LastRun { server: ServerId::from_stored("elsewhere"), started_at: past(5) }),
        output: Some(Json::from_stored("[1]")),
        error: Some("it broke".into()),
    }
}

/// Adds every side effect that a change can have, for a job that holds `key`.
fn laden(change: Change, key: &str) -> Change {
    Change {
        keys: KeyChange::Release(keys(&[key]).names),
        attachments: vec![attachment("log", "text")],
        follow_ups: vec![job(&lane("follow-up"))],
        ..change
    }
}

/// Checks that `change`, by either route, is refused and has no effect of any sort.
async fn assert_refused(store: &Fixture, change: Change, key: &str) {
    let scene = async || {
        (store.all_jobs().await, store.attachments(change.id).await, store.key_holder(key).await)
    };
    let before = scene().await;
    let laden = laden(change.clone(), key);
    assert_eq!(store.exchange(vec![laden.clone()], None).await.refused, [change.id]);
    assert_eq!(scene().await, before, "after an exchange");
    assert_eq!(store.commit(changing([laden])).await, Committed::Conflict);
    assert_eq!(scene().await, before, "after a commit");
}

pub async fn a_move_writes_the_status_and_clears_the_holder(store: &Fixture) {
    for route in Route::BOTH {
        for state in resting_states() {
            let lane = lane(&format!("{route:?} to {state:?}"));
            let running = store.start(&Insert { options: Some("o".into()), ..job(&lane) }).await;
            let moved =
                store.apply(route, by_holder(&running, Effect::Move(eventful(state)))).await;
            assert_ne!(moved.version, running.version);
            let (version, status) = (moved.version, eventful(state));
            assert_eq!(moved, StoredJob { version, status, holder: None, ..running });
        }
    }
}

pub async fn a_move_keeps_nothing_of_the_old_status(store: &Fixture) {
    for route in Route::BOTH {
        let running = store.start(&job(&route.lane())).await;
        store.apply(route, by_holder(&running, Effect::Move(eventful(Ready)))).await;
        let again = store.claim(&route.lane(), 1).await.remove(0);
        assert_eq!(again.status, eventful(JobState::Running), "a claim changes only the state");
        assert_eq!(
            store.apply(route, succeed(&again)).await.status,
            Status::new(Succeeded, past(0))
        );
    }
}

pub async fn a_job_can_move_between_any_two_states(store: &Fixture) {
    for from in resting_states() {
        for to in resting_states() {
            let job = store.place(&lane("a"), from, past(0)).await;
            let change = Change::if_unchanged(&job, Effect::Move(eventful(to)));
            let moved = store.apply(Route::Commit, change).await;
            assert_ne!(moved.version, job.version, "from {from:?} to {to:?}");
            assert_eq!(moved, StoredJob { version: moved.version, status: eventful(to), ..job });
        }
    }
}

pub async fn an_ended_job_can_run_again(store: &Fixture) {
    let running = store.start(&job(&lane("a"))).await;
    let dead = store.apply(Route::Exchange, by_holder(&running, move_to(Dead, past(0)))).await;
    store.apply(Route::Commit, Change::if_unchanged(&dead, move_to(Ready, past(1)))).await;
    let again = store.claim(&lane("a"), 9).await;
    assert_eq!(ids(&again), [running.id]);
    let ended = store.apply(Route::Exchange, succeed(&again[0])).await;
    assert_eq!(store.all_jobs().await, [ended]);
}

pub async fn keep_leaves_the_job_and_its_version_alone(store: &Fixture) {
    for route in Route::BOTH {
        let running = store.start(&job(&route.lane())).await;
        let report = Change::if_unchanged(&running, Effect::Keep);
        let report = Change { attachments: vec![attachment("progress", "1")], ..report };
        assert_eq!(store.apply(route, report).await, running, "{route:?}");
    }
}

pub async fn a_cancel_request_marks_only_its_own_job(store: &Fixture) {
    store.fill(&lane("a"), 2).await;
    let [running, sibling] = store.claim(&lane("a"), 2).await.try_into().unwrap();
    let marked = store.apply(Route::Commit, by_holder(&running, Effect::RequestCancel)).await;

    assert_ne!(marked.version, running.version);
    let holder = running.holder.clone().map(|holder| Holder { cancel_requested: true, ..holder });
    assert_eq!(marked, StoredJob { version: marked.version, holder, ..running });
    assert_eq!(store.job(sibling.id).await, sibling);
}

pub async fn a_cancel_request_ends_with_its_run(store: &Fixture) {
    let running = store.start(&job(&lane("a"))).await;
    store.apply(Route::Commit, by_holder(&running, Effect::RequestCancel)).await;
    store.settle([hand_back(&running)]).await;
    store.claim(&lane("a"), 1).await;
    assert!(!store.job(running.id).await.holder.unwrap().cancel_requested);
}

pub async fn a_job_can_be_deleted_in_any_state_but_running(store: &Fixture) {
    let bystander = store.place(&lane("a"), Dead, past(0)).await;
    for state in resting_states() {
        let job = store.place(&lane("a"), state, past(0)).await;
        store.write(changing([Change::if_unchanged(&job, Effect::Delete)])).await;
        assert!(!store.has(job.id).await, "{state:?}");
    }
    assert_eq!((store.promote(9).await, store.claim(&lane("a"), 9).await), (0, vec![]));
    assert_eq!(store.all_jobs().await, [bystander]);
}

pub async fn follow_ups_are_inserted_without_their_duplicates(store: &Fixture) {
    for (route, key) in Route::BOTH.into_iter().zip(["a", "b"]) {
        let running = store.start(&job(&route.lane())).await;
        let follow_ups = vec![job(&lane("next")), keyed(&[key]), keyed(&[key])];
        let all: Vec<_> = follow_ups.iter().map(|job| job.id).collect();
        store.apply(route, Change { follow_ups, ..succeed(&running) }).await;
        assert_eq!(ids(&store.jobs(all.clone()).await), all[..2], "{route:?}");
        assert_eq!(store.key_holder(key).await, Some(all[1]), "{route:?}");
    }
}

pub async fn a_wrong_token_changes_nothing(store: &Fixture) {
    let running = store.start(&keyed(&["k"])).await;
    for effect in [Effect::Keep, move_to(Succeeded, past(0))] {
        let change = Change::if_unchanged(&running, effect);
        assert_refused(store, Change { token: Some(Token::generate()), ..change }, "k").await;
    }
}

pub async fn a_token_ends_with_its_run(store: &Fixture) {
    let first = store.start(&keyed(&["k"])).await;
    store.settle([hand_back(&first)]).await;
    assert_refused(store, succeed(&first), "k").await;

    store.claim(&first.lane, 1).await;
    assert_refused(store, succeed(&first), "k").await;
}

pub async fn a_resent_outcome_is_refused(store: &Fixture) {
    let running = store.start(&keyed(&["k"])).await;
    store.settle([succeed(&running)]).await;
    assert_refused(store, succeed(&running), "k").await;
}

pub async fn a_stale_version_changes_nothing_even_with_the_right_token(store: &Fixture) {
    let running = store.start(&keyed(&["k"])).await;
    store.apply(Route::Commit, by_holder(&running, Effect::RequestCancel)).await;
    for effect in [Effect::Keep, move_to(Succeeded, past(0))] {
        assert_refused(store, Change::if_unchanged(&running, effect), "k").await;
    }
}

pub async fn a_claim_makes_an_earlier_reading_stale(store: &Fixture) {
    let ready = store.add(&job(&lane("a"))).await;
    let running = store.claim(&lane("a"), 1).await;
    for effect in [Effect::Keep, Effect::Delete, move_to(Dead, past(0))] {
        assert!(!store.attempt(Route::Commit, Change::if_unchanged(&ready, effect)).await);
    }
    assert_eq!(store.all_jobs().await, running);
}

pub async fn a_change_to_a_missing_job_is_refused(store: &Fixture) {
    let running = store.start(&keyed(&["k"])).await;
    let change = Change::if_held(JobId::generate(), token_of(&running), move_to(Ready, past(0)));
    assert_refused(store, change, "k").await;
}

pub async fn a_refusal_does_not_hold_up_the_rest_of_an_exchange(store: &Fixture) {
    let ready = store.fill(&lane("a"), 6).await;
    let running = store.claim(&lane("a"), 5).await;
    let mut changes: Vec<_> = running.iter().map(|job| laden(succeed(job), "k")).collect();
    changes[0].token = Some(Token::generate());
    changes[3].version = Some(ready[3].version);

    let claim = store.claim_of([take(&lane("a"), 9)]).await;
    let reply = store.exchange(changes.clone(), Some(claim)).await;
    assert_eq!(sorted(reply.refused), [running[0].id, running[3].id]);
    assert_eq!(ids(&reply.claimed), [ready[5].id]);
    for (change, applies) in changes.iter().zip([false, true, true, false, true]) {
        assert_eq!(store.job(change.id).await.status.state == Succeeded, applies);
        assert_eq!(store.attachments(change.id).await.len(), usize::from(applies));
        assert_eq!(store.has(change.follow_ups[0].id).await, applies);
    }
}

pub async fn one_exchange_may_mix_lanes_tokens_and_outcomes(store: &Fixture) {
    let (mut changes, mut expected) = (vec![], vec![]);
    for (n, state) in (0..12).zip(resting_states().cycle()) {
        let running = store.start(&job(&lane(&format!("{}", n % 5)))).await;
        let status = Status { at: past(n.into()), attempts: n, ..eventful(state) };
        changes.push(by_holder(&running, Effect::Move(status.clone())));
        expected.push(status);
    }
    store.settle(changes.into_iter().rev()).await;
    let statuses: Vec<_> = store.all_jobs().await.into_iter().map(|job| job.status).collect();
    assert_eq!(statuses, expected);
}

pub async fn a_job_never_has_the_same_version_twice(store: &Fixture) {
    let mut job = store.add(&job(&lane("a"))).await;
    let mut versions = vec![job.version.0];
    let mut note = |job: StoredJob| {
        assert!(!versions.contains(&job.version.0), "{job:?} comes after {versions:?}");
        versions.push(job.version.0);
        job
    };
    for (state, route) in resting_states().zip(Route::BOTH.into_iter().cycle()) {
        job = note(store.claim(&job.lane, 1).await.remove(0));
        for _ in 0..2 {
            job = note(store.apply(Route::Commit, by_holder(&job, Effect::RequestCancel)).await);
        }
        job = note(store.apply(route, by_holder(&job, move_to(state, past(0)))).await);
        for effect in
            [move_to(state, past(0)), move_to(Scheduled, future(0)), move_to(Ready, past(0))]
        {
            job = note(store.apply(Route::Commit, Change::if_unchanged(&job, effect)).await);
        }
    }
}
