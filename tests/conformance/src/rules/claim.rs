//! Which jobs a claim gets, and in what order.

use turno_core::JobState::{Ready, Running};
use turno_core::store::{Change, Claim, Holder, Insert, Status, StoredJob};
use turno_core::{JobId, Json, ServerId};

use crate::fixture::{Fixture, Route};
use crate::sample::{
    by_holder, future, hand_back, ids, job, jobs, lane, lane_in, move_to, past, resting_states,
    succeed, take,
};

pub async fn a_claimed_job_runs_under_the_claims_server_and_token(store: &Fixture) {
    let ready = store.add(&Insert { options: Some("opaque".into()), ..job(&lane("a")) }).await;
    let claim = store.claim_of([take(&ready.lane, 1)]).await;
    let before = store.now().await;
    let [claimed] = store.send(claim.clone()).await.try_into().unwrap();

    let claimed_at = claimed.holder.as_ref().unwrap().claimed_at;
    assert!((before..=store.now().await).contains(&claimed_at), "claimed at {claimed_at}");
    assert_ne!(claimed.version, ready.version);
    assert_eq!(store.job(ready.id).await, claimed, "the reply differs from what is stored");

    let Claim { server, token, .. } = claim;
    let holder = Holder { server, token, claimed_at, cancel_requested: false, completed: false };
    let status = Status { state: Running, ..ready.status };
    assert_eq!(
        claimed,
        StoredJob { version: claimed.version, status, holder: Some(holder), ..ready }
    );
}

pub async fn a_lane_is_taken_by_time_and_then_by_id(store: &Fixture) {
    let mut placed = vec![];
    for step in [2, 1, 2, 0, 1] {
        placed.push(store.place(&lane("a"), Ready, past(step)).await);
    }
    let expected = [3, 1, 4, 0, 2].map(|n| placed[n].id);
    assert_eq!(ids(&store.claim(&lane("a"), 2).await), expected[..2]);
    assert_eq!(ids(&store.claim(&lane("a"), 9).await), expected[2..]);
}

pub async fn ties_go_by_the_bytes_of_the_id_and_not_by_arrival(store: &Fixture) {
    let id =
        |first, last| JobId::from_bytes(std::array::from_fn(|n| if n < 8 { first } else { last }));
    let in_order = [id(0, 1), id(0, 0x80), id(0x7f, 0xff), id(0x80, 0), id(0xff, 0)];
    for n in [3, 0, 4, 2, 1] {
        let added = store.add(&Insert { id: in_order[n], ..job(&lane("a")) }).await;
        store.apply(Route::Commit, Change::if_unchanged(&added, move_to(Ready, past(0)))).await;
    }
    assert_eq!(ids(&store.claim(&lane("a"), 9).await), in_order);
}

pub async fn a_running_job_is_not_claimed_again(store: &Fixture) {
    let ready = store.fill(&lane("a"), 3).await;
    assert_eq!(ids(&store.claim(&lane("a"), 2).await), ids(&ready[..2]));
    assert_eq!(ids(&store.claim(&lane("a"), 2).await), ids(&ready[2..]));
    assert_eq!(store.claim(&lane("a"), 2).await, []);
}

pub async fn only_ready_jobs_are_claimed(store: &Fixture) {
    for state in resting_states().filter(|&state| state != Ready) {
        store.place(&lane("a"), state, past(0)).await;
        store.place(&lane("a"), state, future(0)).await;
    }
    let ready = store.add(&job(&lane("a"))).await;
    assert_eq!(ids(&store.claim(&lane("a"), 99).await), [ready.id]);
}

pub async fn a_lane_is_one_queue_one_kind_and_one_priority(store: &Fixture) {
    let lanes =
        [lane_in("q", "k", 0), lane_in("r", "k", 0), lane_in("q", "l", 0), lane_in("q", "k", 1)];
    let given = lanes.each_ref().map(job);
    store.insert(&given).await;
    for job in given.iter().rev() {
        assert_eq!(ids(&store.claim(&job.lane, 9).await), [job.id]);
    }
}

pub async fn until_counts_the_whole_claim(store: &Fixture) {
    let (a, b, c) = (lane("a"), lane("b"), lane("c"));
    let (in_a, in_b) = (store.fill(&a, 5).await, store.fill(&b, 5).await);
    store.fill(&c, 5).await;
    let claim = store.claim_of([take(&b, 2), take(&a, 5), take(&c, 5), take(&c, 3)]).await;
    assert_eq!(ids(&store.send(claim).await), ids(in_b[..2].iter().chain(&in_a[..3])));
}

pub async fn a_later_step_makes_up_for_a_short_lane(store: &Fixture) {
    let (short, long) = (store.fill(&lane("short"), 1).await, store.fill(&lane("long"), 9).await);
    let takes = [take(&lane("unknown"), 2), take(&lane("short"), 4), take(&lane("long"), 6)];
    let claimed = store.send(store.claim_of(takes).await).await;
    assert_eq!(ids(&claimed), ids(short.iter().chain(&long[..5])));
}

pub async fn a_repeated_lane_goes_on_where_it_stopped(store: &Fixture) {
    let (a, b) = (store.fill(&lane("a"), 5).await, store.fill(&lane("b"), 1).await);
    let takes = [take(&lane("a"), 2), take(&lane("b"), 4), take(&lane("a"), 5)];
    let claimed = store.send(store.claim_of(takes).await).await;
    assert_eq!(ids(&claimed), ids([&a[0], &a[1], &b[0], &a[2], &a[3]]));
}

pub async fn a_claim_for_nothing_gets_nothing(store: &Fixture) {
    let ready = store.fill(&lane("a"), 1).await;
    assert_eq!(store.send(store.claim_of([]).await).await, []);
    assert_eq!(store.claim(&lane("a"), 0).await, []);
    assert_eq!(store.all_jobs().await, ready);
}

pub async fn a_claim_ends_with_the_job_that_reaches_its_bytes(store: &Fixture) {
    // Ten bytes, but six characters.
    let payload = Json::from_stored("\"éééé\"");
    for (bytes, expected) in [(1, 1), (10, 1), (11, 2), (20, 2), (21, 3)] {
        let lane = lane(&format!("up to {bytes}"));
        let given =
            jobs(&lane, 5).into_iter().map(|job| Insert { payload: payload.clone(), ..job });
        store.insert(&given.collect::<Vec<_>>()).await;

        let claim = Claim { bytes, ..store.claim_of([take(&lane, 5)]).await };
        assert_eq!(store.send(claim).await.len(), expected, "with {bytes} bytes");
        assert_eq!(store.claim(&lane, 5).await.len(), 5 - expected, "the rest must stay ready");
    }
}

pub async fn bytes_count_the_whole_claim(store: &Fixture) {
    let (a, b) = (store.fill(&lane("a"), 2).await, store.fill(&lane("b"), 2).await);
    store.fill(&lane("c"), 2).await;
    let takes = ["a", "b", "c"].map(|kind| take(&lane(kind), 9));
    let claim = Claim { bytes: 3 * a[0].payload.as_str().len(), ..store.claim_of(takes).await };
    assert_eq!(ids(&store.send(claim).await), ids([&a[0], &a[1], &b[0]]));
}

pub async fn a_server_that_never_joined_gets_nothing(store: &Fixture) {
    let ready = store.fill(&lane("a"), 1).await;
    store.server().await;
    assert_eq!(store.claim_as(&ServerId::from_stored("stranger"), &lane("a")).await, []);
    assert_eq!(store.all_jobs().await, ready);
}

pub async fn a_job_that_is_handed_back_regains_its_place(store: &Fixture) {
    for route in Route::BOTH {
        let ready = store.fill(&route.lane(), 5).await;
        let claimed = store.claim(&route.lane(), 3).await;
        store.apply(route, hand_back(&claimed[2])).await;
        store.apply(route, hand_back(&claimed[0])).await;
        let again = store.claim(&route.lane(), 9).await;
        assert_eq!(ids(&again), [0, 2, 3, 4].map(|n| ready[n].id), "{route:?}");
    }
}

/// A store that remembers how far it has read a lane must not miss what lands behind that mark.
pub async fn a_job_older_than_the_last_one_claimed_comes_first(store: &Fixture) {
    let other = store.connect().await;
    let ready = store.fill(&lane("a"), 4).await;
    for (writer, next) in [(store, 0), (&other, 2)] {
        assert_eq!(ids(&store.claim(&lane("a"), 1).await), [ready[next].id]);
        let old = writer.place(&lane("a"), Ready, past(0)).await;
        assert_eq!(ids(&store.claim(&lane("a"), 2).await), [old.id, ready[next + 1].id]);
    }
}

pub async fn a_job_that_is_retried_at_once_goes_to_the_back(store: &Fixture) {
    let ready = store.fill(&lane("a"), 2).await;
    let claimed = store.claim(&lane("a"), 1).await;
    store.wait_until_after(ready[1].status.at).await;
    store.settle([by_holder(&claimed[0], move_to(Ready, store.now().await))]).await;
    assert_eq!(ids(&store.claim(&lane("a"), 2).await), [ready[1].id, ready[0].id]);
}

pub async fn a_claim_sees_the_changes_of_its_own_exchange(store: &Fixture) {
    store.fill(&lane("a"), 2).await;
    let running = store.claim(&lane("a"), 2).await;
    let follow_up = job(&lane("a"));
    let with_follow_up = Change { follow_ups: vec![follow_up.clone()], ..succeed(&running[1]) };

    let claim = store.claim_of([take(&lane("a"), 9)]).await;
    let reply = store.exchange(vec![hand_back(&running[0]), with_follow_up], Some(claim)).await;
    assert_eq!((reply.refused, ids(&reply.claimed)), (vec![], vec![running[0].id, follow_up.id]));
    assert_eq!(store.jobs(ids(&reply.claimed)).await, reply.claimed);
}
