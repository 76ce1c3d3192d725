//! A commit is applied wholly or not at all.

use turno_core::JobState::{Cancelled, Dead, Ready};
use turno_core::store::{Change, Commit, Committed, Effect, KeyChange, Record, StoredJob};

use crate::fixture::{Fixture, Route};
use crate::sample::{
    attachment, changing, create, delete, ids, job, keyed, keys, lane, move_to, past, record,
    replace, writing,
};

/// A commit with a write of every sort, all of whose guards hold.
async fn everything(store: &Fixture) -> Commit {
    let moved = store.add(&keyed(&["released"])).await;
    let deleted = store.add(&job(&lane("a"))).await;
    let (replaced, removed) = (record("replaced", "old"), record("removed", "old"));
    store.write(writing([create(&replaced), create(&removed)])).await;

    let cancel = Change {
        keys: KeyChange::Release(keys(&["released"]).names),
        attachments: vec![attachment("note", "cancelled")],
        follow_ups: vec![job(&lane("follow-up"))],
        ..Change::if_unchanged(&moved, move_to(Cancelled, past(0)))
    };
    Commit {
        changes: vec![cancel, Change::if_unchanged(&deleted, Effect::Delete)],
        records: vec![
            create(&record("created", "new")),
            replace(&replaced, &record("replaced", "new")),
            delete(&removed),
        ],
        inserts: vec![keyed(&["taken"])],
        admissions: vec![],
    }
}

/// All that [`everything`] touches.
#[derive(Debug, PartialEq)]
struct Scene {
    jobs: Vec<StoredJob>,
    attachments: usize,
    keys_held: [bool; 2],
    records: [Option<Record>; 3],
}

async fn scene(store: &Fixture, commit: &Commit) -> Scene {
    let is_held = async |name| store.key_holder(name).await.is_some();
    let record = async |name| store.record(name).await;
    Scene {
        jobs: store.all_jobs().await,
        attachments: store.attachments(commit.changes[0].id).await.len(),
        keys_held: [is_held("released").await, is_held("taken").await],
        records: [record("created").await, record("replaced").await, record("removed").await],
    }
}

async fn assert_fails_whole(store: &Fixture, commit: Commit, expected: Committed) {
    let before = scene(store, &commit).await;
    assert_eq!(store.commit(commit.clone()).await, expected);
    assert_eq!(scene(store, &commit).await, before);
}

pub async fn every_part_is_applied(store: &Fixture) {
    let commit = everything(store).await;
    store.write(commit.clone()).await;

    let Scene { jobs, attachments, keys_held, records } = scene(store, &commit).await;
    let cancel = &commit.changes[0];
    assert_eq!(ids(&jobs), [cancel.id, cancel.follow_ups[0].id, commit.inserts[0].id]);
    assert_eq!((jobs[0].status.state, attachments, keys_held), (Cancelled, 1, [false, true]));
    let values = records.each_ref().map(|record| record.as_ref().map(|record| &*record.value));
    assert_eq!(values, [Some("new"), Some("new"), None]);
}

pub async fn one_stale_job_undoes_everything(store: &Fixture) {
    let mut commit = everything(store).await;
    let stale = store.add(&job(&lane("claimed"))).await;
    store.claim(&stale.lane, 1).await;
    commit.changes.push(Change::if_unchanged(&stale, Effect::Keep));
    assert_fails_whole(store, commit, Committed::Conflict).await;
}

pub async fn one_stale_record_undoes_everything(store: &Fixture) {
    let mut commit = everything(store).await;
    commit.records.push(delete(&record("unknown", "")));
    assert_fails_whole(store, commit, Committed::Conflict).await;
}

pub async fn one_held_key_undoes_everything(store: &Fixture) {
    let mut commit = everything(store).await;
    let holder = store.add(&keyed(&["held"])).await;
    let dead = store.place(&lane("a"), Dead, past(0)).await;
    let retry = Change::if_unchanged(&dead, move_to(Ready, past(1)));
    commit.changes.push(Change { keys: KeyChange::Take(keys(&["held"])), ..retry });
    assert_fails_whole(store, commit, Committed::KeyHeld(holder.id)).await;
}

pub async fn a_resent_commit_conflicts(store: &Fixture) {
    let commit = everything(store).await;
    store.write(commit.clone()).await;
    assert_fails_whole(store, commit, Committed::Conflict).await;
}

pub async fn a_lane_first_seen_in_a_failed_commit_still_works(store: &Fixture) {
    let ready = store.add(&job(&lane("a"))).await;
    let follow_ups = vec![job(&lane("undone"))];
    let change = Change { follow_ups, ..Change::if_unchanged(&ready, Effect::Keep) };
    let failing = Commit { records: vec![delete(&record("unknown", ""))], ..changing([change]) };
    assert_eq!(store.commit(failing).await, Committed::Conflict);

    for kind in ["other", "undone"] {
        let added = store.add(&job(&lane(kind))).await;
        assert_eq!(store.connect().await.job(added.id).await.lane, lane(kind));
    }
}

pub async fn duplicates_and_resends_among_its_inserts_are_left_out(store: &Fixture) {
    let resent = job(&lane("a"));
    let (running, holder) = (store.start(&resent).await, store.add(&keyed(&["held"])).await);
    let first = keyed(&["free"]);
    let inserts = vec![resent, keyed(&["held"]), first.clone(), keyed(&["free"])];
    store.write(Commit { inserts, ..Commit::default() }).await;
    assert_eq!(store.all_jobs().await, [running, holder, store.job(first.id).await]);
}

pub async fn keep_guards_a_commit_on_a_job_in_any_state(store: &Fixture) {
    let dead = store.place(&lane("a"), Dead, past(0)).await;
    assert_eq!(store.apply(Route::Commit, Change::if_unchanged(&dead, Effect::Keep)).await, dead);
}

pub async fn an_empty_commit_is_done(store: &Fixture) {
    assert_eq!(store.commit(Commit::default()).await, Committed::Done);
}
