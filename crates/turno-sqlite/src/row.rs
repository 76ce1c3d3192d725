//! How the core's values are written to columns and read back.
//!
//! These are plain functions because `ToSql` differs between the versions of rusqlite that this crate accepts.

use std::borrow::Cow;

use rusqlite::Row;
use turno_core::store::{Holder, Lane, LastRun, Status, StoredJob, Token, Version};
use turno_core::{JobId, JobState, Json, ServerId, Timestamp};

/// Starts a query whose rows [`job`] can read. The job's lane is the last column.
macro_rules! select_jobs {
    ($rest:literal) => {
        concat!(
            "SELECT id, state, at, created_at, version, attempts, runs, holder, token, claimed_at, cancel_requested,
                    completed, last_server, last_started_at, options, error, output, payload, lane
             FROM turno_jobs ",
            $rest
        )
    };
}
pub(crate) use select_jobs;

pub(crate) const LANE_COLUMN: usize = 18;

pub(crate) fn job(row: &Row<'_>, lane: Lane) -> rusqlite::Result<StoredJob> {
    let holder = |server: Cow<'_, str>| {
        Ok::<_, rusqlite::Error>(Holder {
            server: ServerId::from_stored(&server),
            token: Token(row.get(8)?),
            claimed_at: time(row, 9)?,
            cancel_requested: row.get(10)?,
            completed: row.get(11)?,
        })
    };
    let last_run = |server: Cow<'_, str>| {
        Ok::<_, rusqlite::Error>(LastRun {
            server: ServerId::from_stored(&server),
            started_at: time(row, 13)?,
        })
    };
    Ok(StoredJob {
        id: id(row, 0)?,
        lane,
        payload: Json::from_stored(&text(row, 17)?),
        options: optional_text(row, 14)?.map(Cow::into_owned),
        created_at: time(row, 3)?,
        version: Version(row.get(4)?),
        status: Status {
            state: state(row, 1)?,
            at: time(row, 2)?,
            attempts: row.get(5)?,
            runs: row.get(6)?,
            last_run: optional_text(row, 12)?.map(last_run).transpose()?,
            output: optional_text(row, 16)?.map(|output| Json::from_stored(&output)),
            error: optional_text(row, 15)?.map(Cow::into_owned),
        },
        holder: optional_text(row, 7)?.map(holder).transpose()?,
    })
}

/// SQLite lets anyone store bytes that are not UTF-8. One such row must not fail the batch that it is read in.
pub(crate) fn optional_text<'r>(
    row: &'r Row<'_>,
    column: usize,
) -> rusqlite::Result<Option<Cow<'r, str>>> {
    let lossy = |bytes| {
        str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
    };
    Ok(row.get_ref(column)?.as_bytes_or_null()?.map(lossy))
}

pub(crate) fn text<'r>(row: &'r Row<'_>, column: usize) -> rusqlite::Result<Cow<'r, str>> {
    Ok(optional_text(row, column)?.unwrap_or_default())
}

pub(crate) fn id(row: &Row<'_>, column: usize) -> rusqlite::Result<JobId> {
    row.get(column).map(JobId::from_bytes)
}

pub(crate) fn time(row: &Row<'_>, column: usize) -> rusqlite::Result<Timestamp> {
    row.get(column).map(from_micros)
}

pub(crate) fn optional_time(row: &Row<'_>, column: usize) -> rusqlite::Result<Option<Timestamp>> {
    Ok(row.get::<_, Option<i64>>(column)?.map(from_micros))
}

pub(crate) fn from_micros(micros: i64) -> Timestamp {
    Timestamp::from_microsecond(micros).unwrap_or(if micros < 0 {
        Timestamp::MIN
    } else {
        Timestamp::MAX
    })
}

pub(crate) fn micros(time: Timestamp) -> i64 {
    time.as_microsecond()
}

/// A state's stored number is its place here, so a new one goes at the end.
const STATES: [JobState; 7] = [
    JobState::Scheduled,
    JobState::Waiting,
    JobState::Ready,
    JobState::Running,
    JobState::Succeeded,
    JobState::Dead,
    JobState::Cancelled,
];

pub(crate) fn state(row: &Row<'_>, column: usize) -> rusqlite::Result<JobState> {
    let number: u8 = row.get(column)?;
    STATES
        .get(usize::from(number))
        .copied()
        .ok_or(rusqlite::Error::IntegralValueOutOfRange(column, number.into()))
}

pub(crate) fn number(state: JobState) -> i64 {
    STATES.iter().take_while(|&&other| other != state).count() as i64
}

/// A count as SQL's `LIMIT` takes it.
pub(crate) fn limit(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}
