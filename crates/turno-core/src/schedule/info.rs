use serde::Serialize;

use super::{Definition, Entry, Origin, Schedule, Skipped, TickOutcome};
use crate::{JobId, JobState, Json, Kind, Queue, Timestamp};

const NEXT_TICKS_SHOWN: usize = 5;

/// A schedule as it stands.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ScheduleInfo {
    /// Its name.
    pub name: String,
    /// When it ticks, and its policies.
    #[serde(flatten)]
    pub schedule: Schedule,
    /// The kind of its jobs.
    pub kind: Kind,
    /// Their queue.
    pub queue: Queue,
    /// Their priority.
    pub priority: i16,
    /// Their payload.
    pub payload: Json,
    /// Whether a worker declared it. Otherwise it was created at run time.
    pub declared: bool,
    /// Whether a live server would fire it: one that declares it or, if it was created at run time, any worker.
    pub served: bool,
    /// Whether it is paused.
    pub paused: bool,
    /// When it was first stored.
    pub created_at: Timestamp,
    /// Its next five ticks. They begin in the past if it is overdue. There are none if it is paused or over.
    pub next: Vec<Timestamp>,
    /// Ticks that wait for an unfinished job.
    pub waiting: Vec<Timestamp>,
    /// Its unfinished jobs: the latest ten, oldest first.
    pub unfinished: Vec<JobId>,
    /// Of its jobs that have ended, the one with the latest tick.
    pub last_outcome: Option<TickOutcome>,
    /// When one of its jobs last succeeded.
    pub last_success_at: Option<Timestamp>,
    /// The latest ten runs of ticks that got no job of their own, oldest first.
    pub skipped: Vec<Skipped>,
}

impl ScheduleInfo {
    pub(crate) fn new(entry: Entry, served: bool) -> Self {
        let Definition { origin, schedule, job } = entry.definition;
        let next = schedule.ticks_from(entry.next.filter(|_| !entry.paused));
        Self {
            name: entry.name,
            next: next.take(NEXT_TICKS_SHOWN).collect(),
            schedule,
            kind: job.kind,
            queue: job.queue,
            priority: job.priority,
            payload: Json::from_stored(&job.payload),
            declared: origin == Origin::Declared,
            served,
            paused: entry.paused,
            created_at: entry.created_at,
            waiting: entry.waiting,
            unfinished: entry.unfinished.into_iter().map(|(job, _)| job).collect(),
            last_outcome: entry.last_outcome,
            last_success_at: entry.last_success_at,
            skipped: entry.skipped.runs,
        }
    }

    /// The likeliest reason why it has not succeeded lately.
    pub(crate) fn obstacle(&self) -> String {
        let failed =
            self.last_outcome.as_ref().filter(|last| last.state != Some(JobState::Succeeded));
        match (self.unfinished.first(), failed) {
            _ if self.paused => "it is paused".to_owned(),
            _ if !self.served => "no live server fires it".to_owned(),
            (_, Some(last)) => last.to_string(),
            (Some(job), None) => format!("job {job} is unfinished"),
            (None, None) => "no tick has come".to_owned(),
        }
    }
}
