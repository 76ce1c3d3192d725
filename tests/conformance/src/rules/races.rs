//! Several connections at once. No call may fail, so a deadlock that the store does not resolve fails its rule.

use std::cell::Cell;

use futures_util::future::join_all;
use tokio::join;
use turno_core::JobState::{Cancelled, Dead, Ready, Running, Scheduled, Succeeded};
use turno_core::store::{Change, Commit, Committed, Effect, Inserted, KeyChange};

use crate::fixture::{Fixture, Route};
use crate::sample::{
    attachment, by_holder, changing, create, future, hand_back, ids, job, jobs, keyed, keys, lane,
    move_to, past, record, replace, sorted, succeed, take, writing,
};

/// How often a race is run, to give each order a chance.
const ROUNDS: usize = 20;

fn winners(results: &[Committed]) -> usize {
    results.iter().filter(|&&result| result == Committed::Done).count()
}

pub async fn each_job_is_claimed_once_while_producers_insert(store: &Fixture) {
    let workers: [_; 4] = store.rivals().await;
    let lanes = [lane("a"), lane("b")];
    let given: Vec<_> = lanes.iter().cycle().take(400).map(job).collect();
    let all_inserted = Cell::new(false);

    let produce = async {
        join_all(given.chunks(20).map(|jobs| store.insert(jobs))).await;
        all_inserted.set(true);
    };
    let work = async |(n, worker): (usize, &Fixture)| {
        let (mut ran, mut outcomes) = (vec![], vec![]);
        loop {
            let is_last_look = all_inserted.get();
            let claim = worker.claim_of([take(&lanes[n % 2], 4), take(&lanes[1 - n % 2], 7)]).await;
            let reply = worker.exchange(outcomes, Some(claim)).await;
            assert_eq!(reply.refused, []);
            if is_last_look && reply.claimed.is_empty() && reply.backlog.ready.is_empty() {
                return ran;
            }
            ran.extend(ids(&reply.claimed));
            outcomes = reply.claimed.iter().map(succeed).collect();
        }
    };
    let ((), ran) = join!(produce, join_all(workers.iter().enumerate().map(work)));
    assert_eq!(sorted(ran.concat()), sorted(given.iter().map(|job| job.id)));
}

pub async fn one_job_resent_on_several_connections_is_stored_once(store: &Fixture) {
    let [a, b] = store.rivals().await;
    for round in 0..ROUNDS {
        let mut given = jobs(&lane(&format!("new in round {round}")), 5);
        given.push(keyed(&[&round.to_string()]));
        let results = join!(a.insert(&given), b.insert(&given));
        assert_eq!(results, (vec![Inserted::New; 6], vec![Inserted::New; 6]));
    }
    assert_eq!(store.all_jobs().await.len(), ROUNDS * 6);
}

pub async fn a_resend_that_races_a_worker_does_not_run_the_job_again(store: &Fixture) {
    let [producer, worker] = store.rivals().await;
    for _ in 0..ROUNDS {
        let given = job(&lane("a"));
        let running = worker.start(&given).await;
        join!(producer.insert([&given]), worker.settle([succeed(&running)]));
        assert_eq!(worker.claim(&given.lane, 1).await, []);
    }
}

pub async fn each_key_has_one_winner_among_calls_in_opposite_orders(store: &Fixture) {
    let [a, b] = store.rivals().await;
    for round in 0..ROUNDS {
        let names: Vec<_> = (0..10).map(|n| format!("{round}.{n}")).collect();
        let call = || names.iter().map(|name| keyed(&[name])).collect::<Vec<_>>();
        let (of_a, of_b) = (call(), call());
        let (for_a, mut for_b) = join!(a.insert(&of_a), b.insert(of_b.iter().rev()));
        for_b.reverse();

        for (n, name) in names.iter().enumerate() {
            let holder = store.key_holder(name).await.unwrap();
            let expected =
                |id| if id == holder { Inserted::New } else { Inserted::Duplicate(holder) };
            assert_eq!((for_a[n], for_b[n]), (expected(of_a[n].id), expected(of_b[n].id)));
            assert_eq!(ids(&store.jobs([of_a[n].id, of_b[n].id]).await), [holder]);
        }
    }
}

pub async fn overlapping_names_go_to_one_job_together(store: &Fixture) {
    let rivals: [_; 3] = store.rivals().await;
    for round in 0..ROUNDS {
        let [x, y, z] = ["x", "y", "z"].map(|name| format!("{round}.{name}"));
        let given = [keyed(&[&x, &y]), keyed(&[&y, &z]), keyed(&[&z, &x])];
        join_all(rivals.iter().zip(&given).map(|(rival, job)| rival.insert([job]))).await;

        let [winner] = store.jobs(given.iter().map(|job| job.id)).await.try_into().unwrap();
        let won = given.iter().find(|job| job.id == winner.id).unwrap().keys.as_ref().unwrap();
        for name in [x, y, z] {
            assert_eq!(
                store.key_holder(&name).await,
                won.names.contains(&name).then_some(winner.id)
            );
        }
    }
}

pub async fn a_key_goes_to_a_retry_or_to_a_new_job_but_not_to_both(store: &Fixture) {
    let [operator, producer] = store.rivals().await;
    for round in 0..ROUNDS {
        let name = round.to_string();
        let (dead, new) = (store.place(&lane("a"), Dead, past(0)).await, keyed(&[&name]));
        let retry = Change::if_unchanged(&dead, move_to(Ready, past(1)));
        let retry = Change { keys: KeyChange::Take(keys(&[&name])), ..retry };
        match join!(operator.commit(changing([retry])), producer.insert([&new])) {
            (Committed::Done, inserted) => assert_eq!(inserted, [Inserted::Duplicate(dead.id)]),
            lost => assert_eq!(lost, (Committed::KeyHeld(new.id), vec![Inserted::New])),
        }
    }
}

pub async fn a_job_is_cancelled_or_claimed_but_not_both(store: &Fixture) {
    let [operator, worker] = store.rivals().await;
    for round in 0..ROUNDS {
        let ready = store.add(&job(&lane(&round.to_string()))).await;
        let cancel = Change::if_unchanged(&ready, move_to(Cancelled, past(0)));
        let (cancelled, claimed) =
            join!(operator.attempt(Route::Commit, cancel), worker.claim(&ready.lane, 1));
        assert_eq!(claimed.is_empty(), cancelled);
        assert_eq!(
            store.job(ready.id).await.status.state,
            if cancelled { Cancelled } else { Running }
        );
    }
}

pub async fn an_outcome_and_a_recovery_are_never_both_applied(store: &Fixture) {
    let [worker, peer] = store.rivals().await;
    for round in 0..ROUNDS {
        let lane = lane(&round.to_string());
        store.fill(&lane, 10).await;
        let running = worker.claim(&lane, 10).await;
        let signed = |name, change| Change { attachments: vec![attachment(name, "")], ..change };
        let outcomes = running.iter().map(|job| signed("worker", succeed(job))).collect();
        let returns = running.iter().rev().map(|job| signed("peer", hand_back(job))).collect();
        let (of_worker, of_peer) =
            join!(worker.exchange(outcomes, None), peer.exchange(returns, None));

        assert_eq!(sorted([&*of_worker.refused, &of_peer.refused].concat()), ids(&running));
        for job in store.jobs(ids(&running)).await {
            let (state, name) = if of_peer.refused.contains(&job.id) {
                (Succeeded, "worker")
            } else {
                (Ready, "peer")
            };
            assert_eq!(job.status.state, state);
            assert_eq!(store.attachments(job.id).await, [(name.into(), String::new())]);
        }
    }
}

pub async fn a_cancel_request_is_never_lost_to_an_outcome_that_did_not_see_it(store: &Fixture) {
    let [operator, worker] = store.rivals().await;
    for _ in 0..ROUNDS {
        let running = worker.start(&job(&lane("a"))).await;
        let retry = Change::if_unchanged(&running, move_to(Scheduled, future(0)));
        let request = by_holder(&running, Effect::RequestCancel);
        let (requested, retried) =
            join!(operator.attempt(Route::Commit, request), worker.attempt(Route::Exchange, retry));
        assert_ne!(requested, retried);
    }
}

pub async fn one_of_two_commits_over_the_same_things_in_opposite_orders_wins(store: &Fixture) {
    let [a, b] = store.rivals().await;
    for round in 0..ROUNDS {
        let ready = store.fill(&lane("a"), 5).await;
        let commit = |state| Commit {
            records: (0..5).map(|n| create(&record(&format!("{round}.{n}"), ""))).collect(),
            ..changing(ready.iter().map(|job| Change::if_unchanged(job, move_to(state, past(0)))))
        };
        let (forwards, mut backwards) = (commit(Cancelled), commit(Dead));
        backwards.changes.reverse();
        backwards.records.reverse();

        let results = join_all([a.commit(forwards), b.commit(backwards)]).await;
        assert_eq!(winners(&results), 1, "{results:?}");
        let state = if results[0] == Committed::Done { Cancelled } else { Dead };
        assert!(store.jobs(ids(&ready)).await.iter().all(|job| job.status.state == state));
    }
}

/// Each commit moves one job on condition that the other has not moved.
pub async fn a_guard_holds_until_its_commit_ends(store: &Fixture) {
    let [a, b] = store.rivals().await;
    for _ in 0..ROUNDS {
        let ready = store.fill(&lane("a"), 2).await;
        let commit = |moved: usize| {
            let guard = Change::if_unchanged(&ready[1 - moved], Effect::Keep);
            changing([guard, Change::if_unchanged(&ready[moved], move_to(Dead, past(0)))])
        };
        let results = join_all([a.commit(commit(0)), b.commit(commit(1))]).await;
        assert_eq!(winners(&results), 1, "{results:?}");
    }
}

pub async fn one_server_creates_a_record_and_inserts_its_job(store: &Fixture) {
    let rivals: [_; 4] = store.rivals().await;
    for round in 0..ROUNDS {
        let tick = || Commit {
            inserts: vec![job(&lane("tick"))],
            ..writing([create(&record(&round.to_string(), ""))])
        };
        let results = join_all(rivals.iter().map(|rival| rival.commit(tick()))).await;
        assert_eq!(winners(&results), 1, "{results:?}");
    }
    assert_eq!(store.all_jobs().await.len(), ROUNDS);
}

pub async fn no_update_to_a_record_is_lost(store: &Fixture) {
    let rivals: [_; 4] = store.rivals().await;
    store.write(writing([create(&record("tally", ""))])).await;
    let add_marks = async |rival: &Fixture| {
        let mut added = 0;
        while added < ROUNDS {
            let old = rival.record("tally").await.unwrap();
            let new = record("tally", &format!("{}|", old.value));
            added += winners(&[rival.commit(writing([replace(&old, &new)])).await]);
        }
    };
    join_all(rivals.iter().map(add_marks)).await;
    assert_eq!(store.record("tally").await.unwrap().value.len(), rivals.len() * ROUNDS);
}

pub async fn each_job_is_promoted_once_and_pruned_once(store: &Fixture) {
    let rivals: [_; 3] = store.rivals().await;
    let ready = [store.fill(&lane("a"), 60).await, store.fill(&lane("b"), 60).await].concat();
    let put_off = ready.iter().map(|job| Change::if_unchanged(job, move_to(Scheduled, past(0))));
    store.write(changing(put_off)).await;

    // A store may pass over what another connection is busy with, so the rivals go on until nothing is left.
    let mut promoted = 0;
    while store.backlog().await.next_due.is_some() {
        promoted +=
            join_all(rivals.iter().map(|rival| rival.promote(7))).await.iter().sum::<usize>();
    }
    assert_eq!(promoted, ready.len());

    for kind in ["a", "b"] {
        store.settle(store.claim(&lane(kind), 60).await.iter().map(succeed)).await;
    }
    let (times, mut pruned) = ([(Succeeded, future(0))], 0);
    while !store.all_jobs().await.is_empty() {
        pruned +=
            join_all(rivals.iter().map(|rival| rival.prune(&times, 7))).await.iter().sum::<usize>();
    }
    assert_eq!(pruned, ready.len());
}

pub async fn a_job_is_retried_or_pruned_but_not_both(store: &Fixture) {
    let [operator, pruner] = store.rivals().await;
    let times = [(Dead, future(0))];
    for _ in 0..ROUNDS {
        let dead = store.place(&lane("a"), Dead, past(0)).await;
        let retry = Change::if_unchanged(&dead, move_to(Ready, past(1)));
        let (retried, pruned) =
            join!(operator.attempt(Route::Commit, retry), pruner.prune(&times, 9));
        assert_eq!((store.has(dead.id).await, pruned), (retried, usize::from(!retried)));
    }
}

pub async fn a_promotion_does_not_undo_a_cancellation(store: &Fixture) {
    let [operator, promoter] = store.rivals().await;
    for _ in 0..ROUNDS {
        let due = store.place(&lane("a"), Scheduled, past(0)).await;
        let cancel = Change::if_unchanged(&due, move_to(Cancelled, past(1)));
        let (cancelled, _) = join!(operator.attempt(Route::Commit, cancel), promoter.promote(9));
        assert_eq!(store.job(due.id).await.status.state, if cancelled { Cancelled } else { Ready });
    }
}
