//! Servers, their leases, and the jobs that they hold.

use std::thread;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::oneshot;
use turno_core::ServerId;
use turno_core::store::{Claim, Effect, Holders, Holding, Pulse, Server, StoredJob};

use crate::fixture::{Fixture, Member, Route};
use crate::sample::{by_holder, job, lane, past, sorted, succeed, take, token_of};

fn names(servers: Vec<Server>) -> Vec<String> {
    sorted(servers.into_iter().map(|server| server.info.replace("about ", "")))
}

async fn listed(store: &Fixture) -> Vec<String> {
    names(store.raw.servers().await.unwrap())
}

async fn read(store: &Fixture, member: &Member) -> Server {
    store.raw.servers().await.unwrap().into_iter().find(|server| server.id == member.id).unwrap()
}

async fn revoke(store: &Fixture, member: &Member) {
    let mut judge = store.join("judge").await;
    judge.lease.revoke(&read(store, member).await).await.unwrap();
    judge.lease.leave().await.unwrap();
}

/// Has `member` claim a new job.
async fn hold(store: &Fixture, member: &Member) -> StoredJob {
    store.add(&job(&lane("held"))).await;
    store.claim_as(&member.id, &lane("held")).await.remove(0)
}

fn holding(job: &StoredJob) -> Holding {
    Holding { id: job.id, token: token_of(job), cancel_requested: false }
}

pub async fn every_connection_and_every_renewal_lists_all_servers(store: &Fixture) {
    let other = store.connect().await;
    let (mut a, mut b) = (store.join("a").await, other.join("b").await);
    assert_eq!(listed(store).await, ["a", "b"]);
    assert_eq!(listed(&other).await, ["a", "b"]);
    assert_eq!(names(a.lease.renew().await.unwrap()), ["a", "b"]);
    assert_eq!(names(b.lease.renew().await.unwrap()), ["a", "b"]);
}

pub async fn joining_and_renewing_are_signs_of_life(store: &Fixture) {
    let assert_lives_since = async |before, pulse| match pulse {
        Pulse::Renewed(at) => assert!((before..=store.now().await).contains(&at), "{pulse:?}"),
        _ => assert_eq!(pulse, Pulse::Alive),
    };
    let before = store.now().await;
    let mut member = store.join("a").await;
    assert_lives_since(before, read(store, &member).await.pulse).await;

    store.wait_until_after(store.now().await).await;
    let before = store.now().await;
    let renewed = member.lease.renew().await.unwrap().remove(0);
    assert_lives_since(before, renewed.pulse).await;
    assert_eq!(read(store, &member).await, renewed);
}

/// Peers tell that a server has died by watching its pulse.
pub async fn a_pulse_stands_still_between_renewals(store: &Fixture) {
    let (silent, mut peer) = (store.join("silent").await, store.join("peer").await);
    let seen = read(store, &silent).await;
    store.wait_until_after(store.now().await).await;
    assert!(peer.lease.renew().await.unwrap().contains(&seen));
}

pub async fn a_server_that_leaves_is_gone_and_claims_nothing(store: &Fixture) {
    let (mut leaver, _stayer) = (store.join("leaver").await, store.join("stayer").await);
    hold(store, &leaver).await;
    for _ in 0..2 {
        leaver.lease.leave().await.unwrap();
        assert_eq!(listed(store).await, ["stayer"]);
    }
    store.fill(&lane("a"), 1).await;
    assert_eq!(store.claim_as(&leaver.id, &lane("a")).await, []);
}

pub async fn a_revoked_server_is_gone_and_renewing_does_not_bring_it_back(store: &Fixture) {
    let (mut revoked, mut judge) = (store.join("revoked").await, store.join("judge").await);
    let seen = read(store, &revoked).await;
    for _ in 0..2 {
        judge.lease.revoke(&seen).await.unwrap();
        assert_eq!(names(revoked.lease.renew().await.unwrap()), ["judge"]);
        assert_eq!(listed(store).await, ["judge"]);
    }
    revoked.lease.leave().await.unwrap();
}

pub async fn a_server_whose_pulse_has_changed_is_not_revoked(store: &Fixture) {
    let (mut suspect, mut judge) = (store.join("suspect").await, store.join("judge").await);
    let seen = read(store, &suspect).await;
    store.wait_until_after(store.now().await).await;
    suspect.lease.renew().await.unwrap();

    let current = read(store, &suspect).await.pulse;
    let pulses = [seen.pulse, Pulse::Dead, Pulse::Renewed(past(0))];
    for pulse in pulses.into_iter().filter(|&pulse| pulse != current) {
        judge.lease.revoke(&Server { pulse, ..seen.clone() }).await.unwrap();
        assert_eq!(listed(store).await, ["judge", "suspect"], "revoked as {pulse:?}");
    }
}

pub async fn a_revoked_server_can_still_settle_but_claims_nothing(store: &Fixture) {
    let member = store.join("revoked").await;
    let running = hold(store, &member).await;
    revoke(&store.connect().await, &member).await;
    store.fill(&lane("a"), 1).await;

    let claim = Claim { server: member.id.clone(), ..store.claim_of([take(&lane("a"), 1)]).await };
    let reply = store.exchange(vec![succeed(&running)], Some(claim)).await;
    assert_eq!((reply.refused, reply.claimed), (vec![], vec![]));
    assert!(store.job(running.id).await.status.state.has_ended());
}

pub async fn a_server_that_vanishes_stays_until_it_is_revoked(store: &Fixture) {
    let member = store.join("vanished").await;
    let running = hold(store, &member).await;
    drop(member);
    assert_eq!(store.holdings(Holders::Departed).await, []);

    let [seen] = store.raw.servers().await.unwrap().try_into().unwrap();
    assert_ne!(seen.pulse, Pulse::Alive, "nobody would ever revoke it");
    store.join("judge").await.lease.revoke(&seen).await.unwrap();
    assert_eq!(store.holdings(Holders::Departed).await, [holding(&running)]);
}

pub async fn holdings_are_a_servers_running_jobs(store: &Fixture) {
    let (a, b) = (store.join("a").await, store.join("b").await);
    let held = [hold(store, &a).await, hold(store, &a).await, hold(store, &a).await];
    let of_b = hold(store, &b).await;
    store.settle([succeed(&held[0])]).await;
    store.apply(Route::Commit, by_holder(&held[2], Effect::RequestCancel)).await;

    let cancelled = Holding { cancel_requested: true, ..holding(&held[2]) };
    assert_eq!(store.holdings(Holders::Server(a.id)).await, [holding(&held[1]), cancelled]);
    assert_eq!(store.holdings(Holders::Server(b.id)).await, [holding(&of_b)]);
    assert_eq!(store.holdings(Holders::Server(ServerId::from_stored("stranger"))).await, []);
}

pub async fn the_jobs_of_departed_servers_run_on_until_they_are_settled(store: &Fixture) {
    let (mut leaver, revoked) = (store.join("leaver").await, store.join("revoked").await);
    let orphans = [hold(store, &leaver).await, hold(store, &revoked).await];
    store.start(&job(&lane("a"))).await;
    assert_eq!(store.holdings(Holders::Departed).await, []);

    leaver.lease.leave().await.unwrap();
    revoke(store, &revoked).await;
    assert_eq!(store.holdings(Holders::Departed).await, orphans.each_ref().map(holding));
    assert_eq!(store.holdings(Holders::Server(revoked.id)).await, [holding(&orphans[1])]);
    assert_eq!(store.job(orphans[0].id).await, orphans[0]);

    store.settle(orphans.iter().map(succeed)).await;
    assert_eq!(store.holdings(Holders::Departed).await, []);
}

/// Handlers that block their runtime must not cost a server its lease.
pub async fn a_lease_works_while_the_runtime_that_connected_is_stuck(store: &Fixture) {
    fn runtime() -> Runtime {
        Builder::new_current_thread().enable_all().build().unwrap()
    }
    let (backend, (done, seen)) = (store.backend.clone(), oneshot::channel());
    thread::spawn(move || {
        let stuck = runtime();
        let store = stuck.block_on(Fixture::new(backend));
        runtime().block_on(async {
            let mut member = store.join("a").await;
            let servers = member.lease.renew().await.unwrap();
            member.lease.leave().await.unwrap();
            done.send(names(servers)).unwrap();
        });
        stuck.block_on(async { drop(store) });
    });
    assert_eq!(seen.await.unwrap(), ["a"]);
    assert_eq!(store.raw.servers().await.unwrap(), []);
}
