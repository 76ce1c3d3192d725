//! The values that rules are made of.

use std::time::Duration;

use turno_core::store::{
    Attachment, Change, Commit, Due, Effect, Insert, Keys, Lane, Record, RecordWrite, Status,
    StoredJob, Take, Token,
};
use turno_core::{JobId, JobState, Json, Kind, Queue, Timestamp};

/// Longer than any rule takes.
pub(crate) const HOUR: Duration = Duration::from_hours(1);

/// Short enough to wait out.
pub(crate) const MOMENT: Duration = Duration::from_millis(20);

/// Every state that a change can move a job to.
pub(crate) fn resting_states() -> impl Iterator<Item = JobState> + Clone {
    JobState::ALL.into_iter().filter(|&state| state != JobState::Running)
}

/// A time in 2020. Neighbours are a microsecond apart, so that a store that rounds mixes them up.
pub(crate) fn past(step: i64) -> Timestamp {
    Timestamp::from_microsecond(1_600_000_000_000_000 + step).unwrap()
}

/// A time in 2191.
pub(crate) fn future(step: i64) -> Timestamp {
    Timestamp::from_microsecond(7_000_000_000_000_000 + step).unwrap()
}

pub(crate) fn lane(kind: &str) -> Lane {
    lane_in("default", kind, 0)
}

pub(crate) fn lane_in(queue: &str, kind: &str, priority: i16) -> Lane {
    Lane { queue: Queue::new(queue).unwrap(), kind: Kind::new(kind).unwrap(), priority }
}

/// A job that is due at once. Its id is greater than any before.
pub(crate) fn job(lane: &Lane) -> Insert {
    let id = JobId::generate();
    let payload = Json::from_stored(&format!(r#"{{"for":"{id}"}}"#));
    Insert { id, lane: lane.clone(), due: Due::Now, payload, options: None, keys: None }
}

pub(crate) fn jobs(lane: &Lane, count: usize) -> Vec<Insert> {
    (0..count).map(|_| job(lane)).collect()
}

/// A job that must take keys, which never expire.
pub(crate) fn keyed(names: &[&str]) -> Insert {
    Insert { keys: Some(keys(names)), ..job(&lane("keyed")) }
}

pub(crate) fn keys(names: &[&str]) -> Keys {
    Keys { names: names.iter().map(|&name| name.into()).collect(), window: None }
}

pub(crate) fn keys_for(window: Duration, names: &[&str]) -> Keys {
    Keys { window: Some(window), ..keys(names) }
}

pub(crate) fn take(lane: &Lane, until: usize) -> Take {
    Take { lane: lane.clone(), until }
}

pub(crate) fn move_to(state: JobState, at: Timestamp) -> Effect {
    Effect::Move(Status::new(state, at))
}

/// The token under which `job` was running when it was read.
pub(crate) fn token_of(job: &StoredJob) -> Token {
    job.holder.as_ref().unwrap().token
}

/// A change by the holder of `job`, guarded by its token alone.
pub(crate) fn by_holder(job: &StoredJob, effect: Effect) -> Change {
    Change::if_held(job.id, token_of(job), effect)
}

pub(crate) fn succeed(job: &StoredJob) -> Change {
    by_holder(job, move_to(JobState::Succeeded, past(0)))
}

/// Returns a running job to the place that it had in its lane.
pub(crate) fn hand_back(job: &StoredJob) -> Change {
    by_holder(job, move_to(JobState::Ready, job.status.at))
}

pub(crate) fn attachment(name: &str, value: &str) -> Attachment {
    Attachment { name: name.into(), value: Some(value.into()) }
}

pub(crate) const SPACE: &str = "schedule";

pub(crate) fn record(name: &str, value: &str) -> Record {
    Record { name: name.into(), version: Token::generate(), value: value.into(), due: None }
}

pub(crate) fn create(record: &Record) -> RecordWrite {
    RecordWrite::Put { space: SPACE, expected: None, record: record.clone() }
}

pub(crate) fn replace(old: &Record, new: &Record) -> RecordWrite {
    RecordWrite::Put { space: SPACE, expected: Some(old.version), record: new.clone() }
}

pub(crate) fn delete(record: &Record) -> RecordWrite {
    RecordWrite::Delete { space: SPACE, expected: record.version, name: record.name.clone() }
}

pub(crate) fn changing(changes: impl IntoIterator<Item = Change>) -> Commit {
    Commit { changes: changes.into_iter().collect(), ..Commit::default() }
}

pub(crate) fn writing(records: impl IntoIterator<Item = RecordWrite>) -> Commit {
    Commit { records: records.into_iter().collect(), ..Commit::default() }
}

pub(crate) fn ids<'a>(jobs: impl IntoIterator<Item = &'a StoredJob>) -> Vec<JobId> {
    jobs.into_iter().map(|job| job.id).collect()
}

pub(crate) fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort();
    items
}

/// JSON that a store would damage if it parsed it, escaped it wrongly or cut it short.
pub(crate) fn awkward_json() -> Vec<String> {
    let small = [
        r#"{"big":123456789012345678901234567890,"exact":0.10000000000000000001,"e":1E400,"z":-0.0}"#,
        r#"{"b":1,"a":2,"b":3}"#,
        "{ \"spaced\" :\t[ ],\r\n\"empty\": {} }",
        r#""\u0000 \ud83d\ude00 \ud800 \u00e9 \/""#,
        "\"😀 👩‍👩‍👧 é e\u{301} 日本語 \u{feff}\u{2028}\"",
        r#"["it's", "\"quoted\"", "C:\\new\\", "\\N", "%s $1 ?1 {a,b}"]"#,
        "null",
        "1.50",
        r#""""#,
    ];
    let largest = format!("\"{}\"", "é".repeat(Json::MAX_BYTES / 2 - 1));
    small.into_iter().map(String::from).chain([largest]).collect()
}

/// [`awkward_json`], and text that is not JSON at all.
pub(crate) fn awkward_text() -> Vec<String> {
    let plain = ["", " padded\t\r\n", "NULL", "007", r"\x00\", "\u{1}\u{1f}\u{7f}", "{\"cut\":"];
    plain.into_iter().map(String::from).chain(awkward_json()).collect()
}

/// Names that differ, although a collation, a pattern or a separator might not think so.
pub(crate) const SIMILAR_NAMES: [&str; 16] = [
    "a", "A", "a ", "á", "a\u{301}", "a:b", "a%", "a_", "a*", "a'\"\\", "{a,b}", "NULL", "1", "01",
    "\u{ff5e}", "😀",
];

/// A name of exactly this many bytes. Those of one length differ only in `last`.
pub(crate) fn long_name(bytes: usize, last: char) -> String {
    // Random, because an index may fit a repetitive name only by compressing it.
    let mut random = fastrand::Rng::with_seed(1);
    (1..bytes).map(|_| random.alphanumeric()).chain([last]).collect()
}
