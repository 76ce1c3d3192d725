//! What becomes of a job when a run ends. Workers, crash recovery and cancellation all decide it here.

use std::time::Duration;

use turno_host::Remedy;
use turno_host::runner::Ending;

use crate::job::{Entry, Options};
use crate::store::{
    Attachment, Change, Effect, Holder, Insert, KeyChange, LastRun, Status, StoredJob,
};
use crate::text::BoundedText;
use crate::{Attempt, JobState, Json, Outcome, Policy, Timestamp};

const MAX_ERROR_BYTES: usize = 16 * 1024;

/// What a server has to say about a job that it held.
#[derive(Debug)]
pub(crate) struct Report {
    /// `None` if the handler never started.
    pub(crate) outcome: Option<Outcome>,
    pub(crate) fate: Fate,
    pub(crate) started_at: Timestamp,
    pub(crate) ended_at: Timestamp,
    pub(crate) error: Option<String>,
    pub(crate) output: Option<Json>,
    pub(crate) attachments: Vec<Attachment>,
    pub(crate) on_success: Vec<Insert>,
    pub(crate) on_death: Vec<Insert>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fate {
    Succeed,
    Die,
    Cancel,
    RunAfter(Duration),
    /// Back to the place that it had in its lane.
    Return,
}

impl Report {
    pub(crate) fn of_run(
        ending: Ending<Option<Json>>,
        attempt: u32,
        policy: &Policy,
        started_at: Timestamp,
        ended_at: Timestamp,
    ) -> Self {
        let retry = |delay: Option<Duration>| match delay {
            _ if policy.is_last(attempt) => Fate::Die,
            Some(delay) => Fate::RunAfter(delay),
            None => Fate::RunAfter(policy.delay_after(attempt)),
        };
        let mut output = None;
        let (outcome, fate, error) = match ending {
            Ending::Succeeded(returned) => {
                output = returned;
                (Outcome::Succeeded, Fate::Succeed, None)
            }
            Ending::Failed(failure) => match failure.remedy() {
                Remedy::Snooze(delay) => (Outcome::Snoozed, Fate::RunAfter(delay), None),
                Remedy::GiveUp => (Outcome::Failed, Fate::Die, Some(failure.to_string())),
                Remedy::RetryAfter(delay) => {
                    (Outcome::Failed, retry(Some(delay)), Some(failure.to_string()))
                }
                Remedy::Retry => (Outcome::Failed, retry(None), Some(failure.to_string())),
            },
            Ending::Panicked(message) => {
                (Outcome::Panicked, retry(None), Some(format!("panicked: {message}")))
            }
            Ending::TimedOut(timeout) => {
                (Outcome::TimedOut, retry(None), Some(format!("timed out after {timeout:?}")))
            }
            Ending::Interrupted => (Outcome::Interrupted, Fate::Return, None),
        };
        let error = error.map(|error| BoundedText::of(&error, MAX_ERROR_BYTES));
        Self {
            outcome: Some(outcome),
            fate,
            started_at,
            error,
            output,
            ..Self::unstarted(ended_at)
        }
    }

    pub(crate) fn unstarted(now: Timestamp) -> Self {
        Self {
            outcome: None,
            fate: Fate::Return,
            started_at: now,
            ended_at: now,
            error: None,
            output: None,
            attachments: vec![],
            on_success: vec![],
            on_death: vec![],
        }
    }

    pub(crate) fn lost(holder: &Holder, now: Timestamp) -> Self {
        Self { outcome: Some(Outcome::Lost), started_at: holder.claimed_at, ..Self::unstarted(now) }
    }

    /// How long the handler ran, if it did.
    pub(crate) fn length(&self) -> Option<Duration> {
        self.outcome.map(|_| self.ended_at.duration_since(self.started_at).unsigned_abs())
    }

    /// Roughly what it adds to a write.
    pub(crate) fn bytes(&self) -> usize {
        let follow_ups = self.on_success.iter().chain(&self.on_death).map(|job| &job.payload);
        let json = follow_ups.chain(&self.output).map(Json::as_str);
        let attachments =
            self.attachments.iter().filter_map(|attachment| attachment.value.as_deref());
        json.chain(attachments).chain(self.error.as_deref()).map(str::len).sum()
    }

    /// The change that settles `job`, which `holder` holds.
    pub(crate) fn settle(&self, job: &StoredJob, holder: &Holder) -> Change {
        let (outcome, fate) = self.overruled_by(holder);
        let before = &job.status;
        let (state, at) = match fate {
            Fate::Succeed => (JobState::Succeeded, self.ended_at),
            Fate::Die => (JobState::Dead, self.ended_at),
            Fate::Cancel => (JobState::Cancelled, self.ended_at),
            Fate::RunAfter(Duration::ZERO) => (JobState::Ready, self.ended_at),
            Fate::RunAfter(delay) => {
                (JobState::Scheduled, self.ended_at.checked_add(delay).unwrap_or(Timestamp::MAX))
            }
            Fate::Return => (JobState::Ready, before.at),
        };
        let this_run =
            outcome.map(|_| LastRun { server: holder.server.clone(), started_at: self.started_at });
        let status = Status {
            state,
            at,
            attempts: before
                .attempts
                .saturating_add(outcome.is_some_and(Outcome::spends_attempt).into()),
            runs: before.runs.saturating_add(outcome.is_some().into()),
            last_run: this_run.or_else(|| before.last_run.clone()),
            output: self.output.clone(),
            error: if fate == Fate::Succeed {
                None
            } else {
                self.error.clone().or_else(|| before.error.clone())
            },
        };
        Change {
            // Nothing overrules a success. Any other report is judged again if the job has changed meanwhile.
            version: (fate != Fate::Succeed).then_some(job.version),
            keys: if state.has_ended() { release_keys(job) } else { KeyChange::Keep },
            attachments: outcome
                .map(|outcome| self.history(outcome, before, holder))
                .unwrap_or_default(),
            follow_ups: match fate {
                Fate::Succeed => self.on_success.clone(),
                Fate::Die => self.on_death.clone(),
                _ => vec![],
            },
            ..Change::if_held(job.id, holder.token, Effect::Move(status))
        }
    }

    fn overruled_by(&self, holder: &Holder) -> (Option<Outcome>, Fate) {
        match self.outcome {
            _ if holder.completed || self.fate == Fate::Succeed => {
                (Some(Outcome::Succeeded), Fate::Succeed)
            }
            Some(Outcome::Interrupted) if holder.cancel_requested => {
                (Some(Outcome::Cancelled), Fate::Cancel)
            }
            outcome if holder.cancel_requested => (outcome, Fate::Cancel),
            outcome => (outcome, self.fate),
        }
    }

    fn history(&self, outcome: Outcome, before: &Status, holder: &Holder) -> Vec<Attachment> {
        let mut attachments = self.attachments.clone();
        attachments.extend(
            Entry::outdated_by(before.runs)
                .map(|entry| Attachment { name: entry.name(), value: None }),
        );
        if outcome != Outcome::Succeeded {
            let run = Attempt {
                attempt: before.attempts.saturating_add(1),
                server: holder.server.clone(),
                started_at: self.started_at,
                ended_at: Some(self.ended_at),
                outcome,
                error: self.error.clone(),
                log: None,
            };
            attachments.push(Attachment {
                name: Entry::Run(before.runs).name(),
                value: serde_json::to_string(&run).ok(),
            });
        }
        attachments
    }
}

/// What happens to the keys of a job that ends or is deleted.
pub(crate) fn release_keys(job: &StoredJob) -> KeyChange {
    let names = Options::from_stored(job.options.as_deref()).keys_to_release(&job.lane.kind);
    if names.is_empty() { KeyChange::Keep } else { KeyChange::Release(names) }
}
