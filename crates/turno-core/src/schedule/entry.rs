//! Every decision about a schedule. Nothing here reads a clock or a store.

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use super::calendar::Dropped;
use super::skipped::SkipLog;
use super::{Definition, Missed, Overlap, Schedule, SkipReason, Tick, TickOutcome};
use crate::store::Insert;
use crate::{JobId, JobState, Timestamp};

/// A tick that is this much older than a server's watch was missed. A younger one may be in a peer's hands.
const GRACE: SignedDuration = SignedDuration::from_secs(2);

/// Where jobs may overlap, only this many are followed. The others still report their own ends.
const MAX_UNFINISHED: usize = 10;

/// A schedule, and how far it has come. A tick is `next`, then `waiting`, and then either a job or `skipped`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    #[serde(skip)]
    pub(crate) name: String,
    pub(crate) definition: Definition,
    pub(super) created_at: Timestamp,
    pub(super) paused: bool,
    /// The first tick that has not been dealt with.
    pub(super) next: Option<Timestamp>,
    /// The latest time at which ticks were dealt with. A clock that steps back cannot bring them again.
    reached: Timestamp,
    pub(super) waiting: Vec<Timestamp>,
    pub(super) unfinished: Vec<(JobId, Timestamp)>,
    /// When to look at the unfinished jobs, in case the news of an end was lost with its server.
    look_at: Option<Timestamp>,
    pub(super) last_outcome: Option<TickOutcome>,
    pub(super) last_success_at: Option<Timestamp>,
    pub(super) skipped: SkipLog,
    /// The job that holds the `unique` key of this schedule's job, as last read.
    #[serde(skip)]
    pub(super) key_holder: Option<JobId>,
}

impl Entry {
    pub(crate) fn new(name: &str, definition: Definition, now: Timestamp) -> Self {
        Self {
            name: name.to_owned(),
            next: definition.schedule.next_after(now),
            definition,
            created_at: now,
            paused: false,
            reached: now,
            waiting: vec![],
            unfinished: vec![],
            look_at: None,
            last_outcome: None,
            last_success_at: None,
            skipped: SkipLog::default(),
            key_holder: None,
        }
    }

    /// When it next needs attention.
    pub(super) fn due(&self) -> Option<Timestamp> {
        self.next.filter(|_| !self.paused).into_iter().chain(self.look_at).min()
    }

    /// Ticks that have come under the old definition are still owed. The new one has only those from now on.
    pub(crate) fn redefine(&mut self, definition: Definition, now: Timestamp) {
        if definition == self.definition {
            return;
        }
        let (missed, overlap) = (definition.schedule.missed, definition.schedule.overlap);
        (self.definition.schedule.missed, self.definition.schedule.overlap) = (missed, overlap);
        if self.paused {
            self.take_ticks(now, 0, SkipReason::Paused);
        } else {
            self.collect(now, now);
        }
        self.next = definition.schedule.next_after(self.reached.max(now));
        self.definition = definition;
        self.hasten(now);
    }

    pub(crate) fn pause(&mut self) {
        self.paused = true;
        self.trim_waiting(0, SkipReason::Paused);
    }

    pub(crate) fn resume(&mut self, now: Timestamp) {
        if std::mem::take(&mut self.paused) {
            self.take_ticks(now, 0, SkipReason::Paused);
        }
    }

    /// Makes a job outside the rhythm, or returns the unfinished job that it would overlap.
    pub(crate) fn trigger(&mut self, now: Timestamp) -> Result<Insert, JobId> {
        if let Some(job) = self.blocker() {
            return Err(job);
        }
        let job = self.start(now, now);
        self.plan_look(now);
        Ok(job)
    }

    /// Deals with the ticks up to `now`, and returns their jobs. The caller has been up since `watching_since`.
    pub(super) fn advance(&mut self, now: Timestamp, watching_since: Timestamp) -> Vec<Insert> {
        if !self.paused {
            self.collect(now, watching_since);
        }
        let Schedule { missed, overlap, jitter, .. } = self.definition.schedule;
        let mut jobs = vec![];
        while !self.waiting.is_empty() && self.blocker().is_none() {
            let tick = self.waiting.remove(0);
            let due = tick.min(now).checked_add(jitter.mul_f64(fastrand::f64())).unwrap_or(now);
            jobs.push(self.start(tick, due));
        }

        let (room, reason) = match (missed, overlap) {
            (Missed::CatchUp(_), _) => (missed.cap(), SkipReason::Merged),
            (_, Overlap::Skip) => (0, SkipReason::Overlap),
            _ => (1, SkipReason::Merged),
        };
        self.trim_waiting(room, reason);
        self.plan_look(now);
        jobs
    }

    /// Safe to repeat, and to call in any order.
    pub(super) fn note_end(&mut self, outcome: TickOutcome, now: Timestamp) {
        self.unfinished.retain(|(job, _)| *job != outcome.job);
        if outcome.state == Some(JobState::Succeeded) {
            self.last_success_at = self.last_success_at.max(Some(outcome.ended_at));
        }
        if self.last_outcome.as_ref().is_none_or(|last| last.tick <= outcome.tick) {
            self.last_outcome = Some(outcome);
        }
        if self.unfinished.is_empty() {
            self.look_at = None;
        }
        self.hasten(now);
    }

    /// Follows a job until it ends.
    pub(crate) fn follow(&mut self, job: JobId, tick: Timestamp, now: Timestamp) {
        self.remember(job, tick);
        self.plan_look(now);
    }

    fn remember(&mut self, job: JobId, tick: Timestamp) {
        self.unfinished.retain(|(other, _)| *other != job);
        self.unfinished.push((job, tick));
        self.unfinished.drain(..self.unfinished.len().saturating_sub(MAX_UNFINISHED));
    }

    /// The unfinished job that keeps another from starting.
    fn blocker(&self) -> Option<JobId> {
        let may_overlap = self.definition.schedule.overlap == Overlap::Allow;
        let previous = self.unfinished.last().filter(|_| !may_overlap);
        previous.map(|(job, _)| *job).or(self.key_holder)
    }

    fn start(&mut self, tick: Timestamp, due: Timestamp) -> Insert {
        let job = self.definition.job.job_for(Tick { schedule: self.name.clone(), at: tick }, due);
        self.remember(job.id, tick);
        self.key_holder = job.keys.as_ref().map(|_| job.id);
        self.skipped.note_start();
        job
    }

    /// Moves the ticks that have come to `waiting`.
    fn collect(&mut self, now: Timestamp, watching_since: Timestamp) {
        let Schedule { missed, overlap, .. } = self.definition.schedule;
        if self.next.is_some_and(|next| watching_since.duration_since(next) > GRACE) {
            self.take_ticks(watching_since.min(now), missed.cap(), SkipReason::Missed);
            self.trim_waiting(missed.cap().max(1), SkipReason::Merged);
        }
        if overlap == Overlap::Skip {
            let is_free = self.waiting.is_empty() && self.blocker().is_none();
            self.take_ticks(now, is_free.into(), SkipReason::Overlap);
        } else {
            self.take_ticks(now, Missed::MAX_CAP as usize, SkipReason::Missed);
        }
    }

    /// Of the ticks up to `until`, the last `keep` go on to wait, and the others are skipped for `reason`.
    fn take_ticks(&mut self, until: Timestamp, keep: usize, reason: SkipReason) {
        let Some(first) = self.next.filter(|&next| next <= until) else { return };
        let stretch = self.definition.schedule.stretch(first, until, keep);
        self.skipped.add(stretch.dropped, reason);
        self.waiting.extend(stretch.kept);
        self.next = self.definition.schedule.next_after(until);
        self.reached = self.reached.max(until);
    }

    /// Skips all but the last `room` of the waiting ticks.
    fn trim_waiting(&mut self, room: usize, reason: SkipReason) {
        let excess: Vec<_> =
            self.waiting.drain(..self.waiting.len().saturating_sub(room)).collect();
        self.skipped.add(Dropped::all(&excess), reason);
    }

    /// Asks for attention at once, if a tick waits that may now be free to start.
    fn hasten(&mut self, now: Timestamp) {
        if !self.waiting.is_empty() {
            self.look_at = Some(now);
        }
    }

    /// Looks ever more seldom, so that jobs which stay unfinished for long cost little.
    fn plan_look(&mut self, now: Timestamp) {
        let (since, longest) = match (self.waiting.last(), self.unfinished.last()) {
            (Some(tick), _) => (*tick, 30),
            (None, Some((_, tick))) => (*tick, 600),
            (None, None) => return self.look_at = None,
        };
        let seconds = (now.duration_since(since).as_secs() / 2).clamp(5, longest);
        self.look_at = now.checked_add(SignedDuration::from_secs(seconds)).ok();
    }
}
