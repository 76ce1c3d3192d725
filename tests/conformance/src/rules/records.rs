//! Versioned values that servers share.

use turno_core::store::{Committed, Record, RecordWrite, Records};

use crate::fixture::Fixture;
use crate::sample::{
    SIMILAR_NAMES, create, delete, future, past, record, replace, sorted, writing,
};

fn names(records: &[Record]) -> Vec<&str> {
    records.iter().map(|record| &*record.name).collect()
}

fn after(name: &str, limit: usize) -> Records {
    Records::After { name: name.into(), limit }
}

pub async fn a_record_is_created_replaced_and_deleted(store: &Fixture) {
    let first = Record { due: Some(future(1)), ..record("r", "first") };
    let second = record("r", "second");
    let steps = [
        (create(&first), Some(&first)),
        (replace(&first, &second), Some(&second)),
        (delete(&second), None),
        (create(&first), Some(&first)),
    ];
    for (write, expected) in steps {
        store.write(writing([write])).await;
        assert_eq!(store.record("r").await.as_ref(), expected);
    }
}

pub async fn a_write_that_expects_another_version_conflicts(store: &Fixture) {
    let (current, stale, new) = (record("r", "current"), record("r", "stale"), record("r", "new"));
    store.write(writing([create(&current)])).await;
    for write in [create(&new), create(&current), replace(&stale, &new), delete(&stale)] {
        assert_eq!(store.commit(writing([write.clone()])).await, Committed::Conflict, "{write:?}");
        assert_eq!(store.record("r").await.as_ref(), Some(&current));
    }
}

pub async fn a_write_that_expects_a_missing_record_conflicts(store: &Fixture) {
    let gone = record("r", "gone");
    for write in [replace(&gone, &record("r", "new")), delete(&gone)] {
        assert_eq!(store.commit(writing([write.clone()])).await, Committed::Conflict, "{write:?}");
        assert_eq!(store.record("r").await, None);
    }
}

pub async fn spaces_are_separate(store: &Fixture) {
    let ours = Record { due: Some(past(1)), ..record("r", "ours") };
    let theirs = Record { due: Some(past(0)), value: "theirs".into(), ..ours.clone() };
    let put = RecordWrite::Put { space: "schedules", expected: None, record: theirs.clone() };
    store.write(writing([create(&ours), put])).await;

    let reads = [Records::Named(vec!["r".into()]), after("", 9), Records::Soonest { limit: 9 }];
    for which in reads.clone() {
        assert_eq!(store.records(which).await, std::slice::from_ref(&ours));
    }
    store.write(writing([delete(&ours)])).await;
    for which in reads {
        assert_eq!(store.records(which.clone()).await, []);
        let found = store.raw.records("schedules", which).await.unwrap();
        assert_eq!(found, std::slice::from_ref(&theirs));
    }
}

pub async fn reading_by_name_skips_records_that_do_not_exist(store: &Fixture) {
    store.write(writing(["a", "b", "c"].map(|name| create(&record(name, ""))))).await;
    let found = store.records(Records::Named(["c", "unknown", "a"].map(String::from).into())).await;
    assert_eq!(sorted(names(&found)), ["a", "c"]);
    assert_eq!(store.records(Records::Named(vec![])).await, []);
}

pub async fn pages_go_by_the_bytes_of_the_name(store: &Fixture) {
    store.write(writing(SIMILAR_NAMES.map(|name| create(&record(name, ""))))).await;
    let mut last = "";
    for expected in sorted(SIMILAR_NAMES).chunks(3) {
        assert_eq!(names(&store.records(after(last, 3)).await), expected);
        last = expected[expected.len() - 1];
    }
    assert_eq!(store.records(after(last, 3)).await, []);
    assert_eq!(
        names(&store.records(after("B", 1)).await),
        ["NULL"],
        "after a name that no record has"
    );
    assert_eq!(store.records(after("", 0)).await, []);
}

pub async fn the_soonest_come_by_due_time_whether_or_not_it_has_come(store: &Fixture) {
    let dues =
        [("c", Some(future(0))), ("never", None), ("a", Some(past(2))), ("b", Some(past(1)))];
    store.write(writing(dues.map(|(name, due)| create(&Record { due, ..record(name, "") })))).await;
    assert_eq!(names(&store.records(Records::Soonest { limit: 9 }).await), ["b", "a", "c"]);
    assert_eq!(names(&store.records(Records::Soonest { limit: 2 }).await), ["b", "a"]);
}

pub async fn a_replacement_moves_or_clears_the_due_time(store: &Fixture) {
    let due = |name, due| Record { due, ..record(name, "") };
    let old = [due("put off", Some(past(0))), due("cleared", Some(past(1))), due("set", None)];
    let new = [due("put off", Some(past(9))), due("cleared", None), due("set", Some(past(5)))];
    store.write(writing(old.iter().map(create))).await;
    store.write(writing(old.iter().zip(&new).map(|(old, new)| replace(old, new)))).await;
    assert_eq!(names(&store.records(Records::Soonest { limit: 9 }).await), ["set", "put off"]);
}
