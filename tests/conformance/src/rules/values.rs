//! Text comes back byte for byte, and numbers, times and names work up to their limits.

use std::time::Duration;

use turno_core::JobState::{Ready, Scheduled, Succeeded};
use turno_core::store::{
    Change, Claim, Committed, Due, Effect, Holders, Insert, Inserted, LastRun, Listing, Record,
    Records, Status, Token,
};
use turno_core::{Json, ServerId, Timestamp};

use crate::fixture::{Fixture, Route};
use crate::sample::{
    SIMILAR_NAMES, attachment, awkward_json, awkward_text, by_holder, create, future, ids, job,
    keyed, keys_for, lane, lane_in, long_name, past, record, replace, sorted, succeed, take,
    writing,
};

/// Unlike `assert_eq!`, it does not print a mebibyte.
#[track_caller]
pub(super) fn assert_intact(found: Option<&str>, given: &str) {
    assert!(found == Some(given), "{given:.200} came back as {:.200}", found.unwrap_or("nothing"));
}

pub async fn payloads_are_intact(store: &Fixture) {
    // Plain SQL can stage a payload that is not JSON. It must reach the worker, which fails it.
    let texts: Vec<_> = awkward_json().into_iter().chain(["{\"cut\":".into()]).collect();
    let given =
        texts.iter().map(|text| Insert { payload: Json::from_stored(text), ..job(&lane("a")) });
    store.insert(&given.collect::<Vec<_>>()).await;

    let (ready, claimed) = (store.all_jobs().await, store.claim(&lane("a"), 99).await);
    store.settle(claimed.iter().map(succeed)).await;
    for jobs in [ready, claimed, store.all_jobs().await] {
        for (n, text) in texts.iter().enumerate() {
            assert_intact(Some(jobs[n].payload.as_str()), text);
        }
    }
}

pub async fn options_are_intact(store: &Fixture) {
    for text in awkward_text() {
        let running = store.start(&Insert { options: Some(text.clone()), ..job(&lane("a")) }).await;
        assert_intact(running.options.as_deref(), &text);
        assert_intact(
            store.apply(Route::Exchange, succeed(&running)).await.options.as_deref(),
            &text,
        );
    }
}

pub async fn outputs_errors_and_attachments_are_intact(store: &Fixture) {
    for route in Route::BOTH {
        for (text, json) in awkward_text().iter().zip(awkward_json().iter().rev().cycle()) {
            let (output, error) = (Some(Json::from_stored(json)), Some(text.clone()));
            let status = Status { output, error, ..Status::new(Succeeded, past(0)) };
            let change = by_holder(&store.start(&job(&lane("a"))).await, Effect::Move(status));
            let change = Change { attachments: vec![attachment("log", text)], ..change };
            let ended = store.apply(route, change).await;

            assert_intact(ended.status.output.as_ref().map(Json::as_str), json);
            assert_intact(ended.status.error.as_deref(), text);
            assert_intact(
                store.attachments(ended.id).await.first().map(|(_, value)| &**value),
                text,
            );
        }
    }
}

pub async fn records_are_intact(store: &Fixture) {
    for (n, text) in awkward_text().iter().enumerate() {
        let name = n.to_string();
        store.write(writing([create(&record(&name, text))])).await;
        assert_intact(store.record(&name).await.map(|record| record.value).as_deref(), text);
    }
}

pub async fn a_servers_id_and_info_are_intact(store: &Fixture) {
    let (id, info) = (
        ServerId::from_stored(&format!("it's:😀/{}", long_name(255, 'a'))),
        awkward_json()[..6].concat(),
    );
    let _lease = store.raw.join(id.clone(), info.clone()).await.unwrap();
    let [server] = store.raw.servers().await.unwrap().try_into().unwrap();
    assert_eq!((&server.id, server.info), (&id, info));

    store.fill(&lane("a"), 1).await;
    let running = store.claim_as(&id, &lane("a")).await.remove(0);
    assert_eq!(store.job(running.id).await.holder.unwrap().server, id);
}

pub async fn lanes_with_similar_or_extreme_names_stay_apart(store: &Fixture) {
    let (long_a, long_b) = (long_name(255, 'a'), long_name(255, 'b'));
    let mut lanes = vec![lane_in(&long_a, &long_a, 0), lane_in(&long_a, &long_b, 0)];
    lanes.extend([i16::MIN, -1, 1, i16::MAX].map(|priority| lane_in("q", "k", priority)));
    lanes.extend(
        SIMILAR_NAMES.iter().flat_map(|name| [lane_in(name, "k", 0), lane_in("q", name, 0)]),
    );
    for joint in [":", "/", "|", " ", ","] {
        lanes.extend([
            lane_in(&format!("x{joint}y"), "z", 0),
            lane_in("x", &format!("y{joint}z"), 0),
        ]);
    }
    let given: Vec<_> = lanes.iter().map(job).collect();
    store.insert(&given).await;
    store.audit().await;

    for job in given {
        assert_eq!(store.job(job.id).await.lane, job.lane);
        assert_eq!(ids(&store.claim(&job.lane, 9).await), [job.id], "{:?}", job.lane);
    }
}

pub async fn keys_records_and_attachments_with_similar_or_long_names_stay_apart(store: &Fixture) {
    let (long_a, long_b) = (long_name(600, 'a'), long_name(600, 'b'));
    let names: Vec<_> = SIMILAR_NAMES.into_iter().chain([&*long_a, &long_b, "kind\tkey"]).collect();
    let holders: Vec<_> = names.iter().map(|name| keyed(&[name])).collect();
    assert_eq!(store.insert(&holders).await, vec![Inserted::New; names.len()]);
    store.write(writing(names.iter().map(|name| create(&record(name, name))))).await;
    let attachments = names.iter().map(|name| attachment(name, name)).collect();
    let running = store.start(&job(&lane("a"))).await;
    store.settle([Change { attachments, ..succeed(&running) }]).await;

    for (name, holder) in names.iter().zip(holders) {
        assert_eq!(store.key_holder(name).await, Some(holder.id), "{name}");
        assert_eq!(store.record(name).await.unwrap().value, *name);
    }
    let expected = sorted(names.iter().map(|&name| (name.to_owned(), name.to_owned())));
    assert_eq!(store.attachments(running.id).await, expected);
}

pub async fn counters_reach_the_top_of_their_range(store: &Fixture) {
    for route in Route::BOTH {
        let mut running = store.start(&job(&route.lane())).await;
        for count in [1 << 15, 1 << 16, (1 << 31) - 1, 1 << 31, u32::MAX] {
            let status = Status { attempts: count - 1, runs: count, ..Status::new(Ready, past(0)) };
            let moved = store.apply(route, by_holder(&running, Effect::Move(status.clone()))).await;
            assert_eq!(moved.status, status, "{route:?}");
            running = store.claim(&route.lane(), 1).await.remove(0);
            assert_eq!((running.status.attempts, running.status.runs), (count - 1, count));
        }
    }
}

/// A store that keeps numbers as doubles takes these for their neighbours.
pub async fn every_bit_of_a_token_counts(store: &Fixture) {
    for bits in [i64::MIN, -1, 0, (1 << 53) + 1, i64::MAX] {
        let (token, neighbour) = (Token(bits), Token(bits ^ 1));
        let id = store.add(&job(&lane("a"))).await.id;
        let claim = Claim { token, ..store.claim_of([take(&lane("a"), 1)]).await };
        let server = claim.server.clone();
        let running = store.send(claim).await.remove(0);
        assert_eq!(store.holdings(Holders::Server(server)).await[0].token, token);
        for route in Route::BOTH {
            assert!(
                !store.attempt(route, Change::if_held(id, neighbour, Effect::Keep)).await,
                "{bits}"
            );
        }
        store.settle([succeed(&running)]).await;

        let stored = Record { version: token, ..record(&bits.to_string(), "") };
        store.write(writing([create(&stored)])).await;
        let wrong = Record { version: neighbour, ..stored.clone() };
        assert_ne!(store.commit(writing([replace(&wrong, &wrong)])).await, Committed::Done);
        assert_eq!(store.record(&stored.name).await, Some(stored));
    }
}

pub async fn times_are_kept_to_the_microsecond_from_1970_to_the_last(store: &Fixture) {
    let last = Timestamp::MAX.as_microsecond();
    for route in Route::BOTH {
        for micros in [0, 1, (1 << 53) + 1, last - 1_000_001, last] {
            let at = Timestamp::UNIX_EPOCH + Duration::from_micros(micros.unsigned_abs());
            let last_run = Some(LastRun { server: ServerId::from_stored("s"), started_at: at });
            let status = Status { last_run, ..Status::new(Scheduled, at) };
            let change = by_holder(&store.start(&job(&lane("a"))).await, Effect::Move(status));
            let status = store.apply(route, change).await.status;

            let name = format!("{route:?} {micros}");
            store.write(writing([create(&Record { due: Some(at), ..record(&name, "") })])).await;
            let due = store.record(&name).await.unwrap().due.unwrap();
            let found = [status.at, status.last_run.unwrap().started_at, due];
            assert_eq!(found.map(Timestamp::as_microsecond), [micros; 3], "{route:?}");
        }
    }
}

/// A worker whose reply was lost finds its own outcome by the microsecond in which the run started.
pub async fn finer_times_are_cut_and_not_rounded(store: &Fixture) {
    for route in Route::BOTH {
        let status = |at| {
            let last_run = Some(LastRun { server: ServerId::from_stored("s"), started_at: at });
            Status { last_run, ..Status::new(Succeeded, at) }
        };
        let fine = Effect::Move(status(past(0) + Duration::from_nanos(999)));
        let change = by_holder(&store.start(&job(&lane("a"))).await, fine);
        assert_eq!(store.apply(route, change).await.status, status(past(0)), "{route:?}");
    }
}

pub async fn times_past_the_last_one_stop_there(store: &Fixture) {
    for (due, key) in [(Due::In(Duration::MAX), "a"), (Due::At(Timestamp::MAX), "b")] {
        let keys = Some(keys_for(Duration::MAX, &[key]));
        let stored = store.add(&Insert { due, keys, ..job(&lane("a")) }).await;
        assert_eq!(stored.status.state, Scheduled);
        assert_eq!(stored.status.at.as_microsecond(), Timestamp::MAX.as_microsecond());
        assert_eq!(store.key_holder(key).await, Some(stored.id));
    }
    assert_eq!(store.promote(9).await, 0);

    let all = store.all_jobs().await;
    let second_page = Listing { before: Some(all[1].cursor()), limit: 9, ..Listing::default() };
    assert_eq!(store.list(second_page).await, all[..1]);
}

pub async fn the_greatest_limit_means_no_limit(store: &Fixture) {
    let limit = usize::MAX;
    store.place(&lane("a"), Scheduled, past(0)).await;
    store.write(writing([create(&Record { due: Some(past(0)), ..record("r", "") })])).await;

    assert_eq!(store.promote(limit).await, 1);
    store.settle([succeed(&store.claim(&lane("a"), limit).await[0])]).await;
    assert_eq!(store.list(Listing { limit, ..Listing::default() }).await.len(), 1);
    assert_eq!(store.prune(&[(Succeeded, future(0))], limit).await, 1);
    assert_eq!(store.records(Records::Soonest { limit }).await.len(), 1);
    assert_eq!(store.records(Records::After { name: String::new(), limit }).await.len(), 1);
    assert_eq!(store.raw.staged(limit).await.unwrap(), []);
}
