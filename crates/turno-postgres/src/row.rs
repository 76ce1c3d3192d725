//! How the core's values are written to columns and read back.

use std::time::Duration;

use serde::Deserialize;
use tokio_postgres::Row;
use tokio_postgres::types::FromSql;
use turno_core::store::{
    Holder, Lane, LastRun, Status, StoreError, StoreResult, StoredJob, Token, Version,
};
use turno_core::{JobId, JobState, Json, Kind, Queue, ServerId, Timestamp};
use uuid::Uuid;

use crate::fault::garbled;

pub(crate) fn column<'a, T: FromSql<'a>>(row: &'a Row, index: usize) -> StoreResult<T> {
    row.try_get(index).map_err(garbled)
}

/// SQL gives null for many an empty array.
pub(crate) fn array<'a, T: FromSql<'a>>(row: &'a Row, index: usize) -> StoreResult<Vec<T>> {
    column::<Option<_>>(row, index).map(Option::unwrap_or_default)
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> StoreResult<T> {
    serde_json::from_str(json).map_err(garbled)
}

/// What the jobs of a pack have in common, as `turno.describe` gives it.
#[derive(Deserialize)]
pub(crate) struct Pack {
    #[serde(deserialize_with = "lane_field")]
    lane: Lane,
    #[serde(deserialize_with = "state_field")]
    state: JobState,
    at: i64,
    version: i64,
    attempts: u32,
    runs: u32,
    last_server: Option<String>,
    error: Option<String>,
    output: Option<String>,
    holder: Option<String>,
    token: Option<i64>,
    claimed_at: Option<i64>,
    cancel_requested: Option<bool>,
}

/// The rest of one job.
pub(crate) struct Member<'a> {
    pub(crate) id: Uuid,
    pub(crate) ended: Option<i64>,
    pub(crate) started: Option<i64>,
    pub(crate) created_at: i64,
    pub(crate) completions: Option<i64>,
    pub(crate) completed_by: Option<i64>,
    pub(crate) options: Option<&'a str>,
    pub(crate) payload: &'a str,
}

impl Pack {
    pub(crate) fn job(&self, member: Member<'_>) -> StoredJob {
        let last_run = self.last_server.as_deref().zip(member.started).map(|(server, started)| {
            LastRun { server: ServerId::from_stored(server), started_at: time(started) }
        });
        let holder = self.holder.as_deref().zip(self.token).map(|(server, token)| Holder {
            server: ServerId::from_stored(server),
            token: Token(token),
            claimed_at: time(self.claimed_at.unwrap_or_default()),
            cancel_requested: self.cancel_requested == Some(true),
            completed: member.completed_by == Some(token),
        });
        StoredJob {
            id: job_id(member.id),
            lane: self.lane.clone(),
            payload: Json::from_stored(member.payload),
            options: member.options.map(String::from),
            created_at: time(member.created_at),
            version: Version(self.version.wrapping_add(member.completions.unwrap_or(0))),
            status: Status {
                state: self.state,
                at: time(member.ended.unwrap_or(self.at)),
                attempts: self.attempts,
                runs: self.runs,
                last_run,
                output: self.output.as_deref().map(Json::from_stored),
                error: self.error.clone(),
            },
            holder,
        }
    }
}

pub(crate) fn uuid(id: JobId) -> Uuid {
    Uuid::from_bytes(*id.as_bytes())
}

pub(crate) fn job_id(id: Uuid) -> JobId {
    JobId::from_bytes(id.into_bytes())
}

pub(crate) fn lane_name(lane: &Lane) -> String {
    serde_json::json!([lane.queue.as_str(), lane.kind.as_str(), lane.priority]).to_string()
}

pub(crate) fn lane(name: &str) -> StoreResult<Lane> {
    let (queue, kind, priority): (String, String, i16) = parse(name)?;
    Ok(Lane { queue: Queue::from_stored(&queue), kind: Kind::from_stored(&kind), priority })
}

pub(crate) fn lane_field<'de, D: serde::Deserializer<'de>>(field: D) -> Result<Lane, D::Error> {
    lane(&String::deserialize(field)?).map_err(serde::de::Error::custom)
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

pub(crate) fn number(state: JobState) -> i16 {
    STATES.iter().take_while(|&&other| other != state).count() as i16
}

pub(crate) fn state_field<'de, D: serde::Deserializer<'de>>(
    field: D,
) -> Result<JobState, D::Error> {
    let state = STATES.get(usize::deserialize(field)?).copied();
    state.ok_or_else(|| serde::de::Error::custom("no state has this number"))
}

pub(crate) fn time(micros: i64) -> Timestamp {
    Timestamp::from_microsecond(micros).unwrap_or(if micros < 0 {
        Timestamp::MIN
    } else {
        Timestamp::MAX
    })
}

pub(crate) fn micros(time: Timestamp) -> i64 {
    time.as_microsecond()
}

/// Cut to what reaches past the last time from any other, so that no sum overflows.
pub(crate) fn span(duration: Duration) -> i64 {
    duration.as_micros().min(1 << 60) as i64
}

/// A count as SQL takes it.
pub(crate) fn limit(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> StoreResult<String> {
    serde_json::to_string(value).map_err(StoreError::lasting)
}
