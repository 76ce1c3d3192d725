//! A write, in the form that the procedures take: an array for each thing that every job has, and JSON for the rest.

mod details;
mod size;

use std::collections::{BTreeMap, HashMap, HashSet};

use tokio_postgres::types::Type;
use turno_core::JobId;
use turno_core::store::{
    Admission, Change, Claim, Due, Effect, Insert, KeyChange, Lane, RecordWrite, StoreResult,
};
use uuid::Uuid;

use self::details::{
    Attached, Batch, ClaimRow, Details, Edit, FollowUp, Names, Reach, RecordRow, Run, TakeRow, When,
};
pub(crate) use self::size::{change_bytes, insert_bytes, parts};
use crate::news::News;
use crate::pool::Parameter;
use crate::row::{lane_name, limit, micros, span, to_json, uuid};

/// Finding one job reads the packs of its batch, and changing one job writes its whole pack again.
const MAX_BATCH: usize = 100;

#[derive(Default)]
pub(crate) struct Request<'a> {
    changed: Vec<Uuid>,
    times: Vec<i64>,
    starts: Vec<i64>,

    ids: Vec<Uuid>,
    batches: Vec<Uuid>,
    options: Vec<Option<&'a str>>,
    payloads: Vec<&'a str>,
    seen: HashSet<JobId>,
    /// For each lane and due time, the batch that is being filled, and its size.
    filling: HashMap<(&'a Lane, When), (Uuid, usize)>,

    details: Details<'a>,
    /// Roughly how much there is to write.
    pub(crate) bytes: usize,
    /// What workers should hear of once it is written.
    pub(crate) news: News,
}

impl<'a> Request<'a> {
    pub(crate) fn insert(&mut self, job: &'a Insert) {
        if !self.seen.insert(job.id) {
            return;
        }
        let when = match job.due {
            Due::Now => When { delay: 0, time: None },
            Due::In(delay) => When { delay: span(delay), time: None },
            Due::At(time) => When { delay: 0, time: Some(micros(time)) },
        };
        let (batch, size) = self.filling.entry((&job.lane, when)).or_default();
        if size.is_multiple_of(MAX_BATCH) {
            *batch = uuid(JobId::generate());
            self.details.batches.insert(*batch, Batch { lane: lane_name(&job.lane), when });
            self.news.add((job.due == Due::Now).then_some(&job.lane));
        }
        *size += 1;
        self.ids.push(uuid(job.id));
        self.batches.push(*batch);
        self.options.push(job.options.as_deref());
        self.payloads.push(job.payload.as_str());
        self.details.keys.extend(
            job.keys.as_ref().map(|keys| Names { batch: Some(*batch), ..Names::of(job.id, keys) }),
        );
        self.bytes += insert_bytes(job);
    }

    pub(crate) fn admit(&mut self, admission: &'a Admission) {
        let id = admission.job.id;
        self.details.admitted.push(id);
        self.details
            .forwards
            .extend(admission.forwarding.as_ref().map(|keys| (id, Names::of(id, keys))));
        self.insert(&admission.job);
    }

    pub(crate) fn change_all(&mut self, changes: &'a [Change]) {
        let mut alike = HashMap::<_, Vec<_>>::new();
        for neighbours in changes.chunk_by(|a, b| Edit::of(a) == Edit::of(b)) {
            alike.entry(Edit::of(&neighbours[0])).or_default().extend(neighbours);
        }
        let mut reaches = BTreeMap::new();
        for (edit, changes) in alike {
            let first = self.changed.len() + 1;
            for change in changes {
                let (time, start) = times_of(change);
                self.changed.push(uuid(change.id));
                self.times.push(time);
                self.starts.push(start);
                if let Some(token) = edit.token {
                    let reach = reaches.entry(token).or_insert(Reach {
                        token,
                        low: change.id,
                        high: change.id,
                    });
                    (reach.low, reach.high) = (reach.low.min(change.id), reach.high.max(change.id));
                }
            }
            self.details.edits.push(Run { first, last: self.changed.len(), edit });
        }
        self.details.claims = reaches.into_values().collect();
        changes.iter().for_each(|change| self.accompany(change));
    }

    /// Adds what comes with a change's effect.
    fn accompany(&mut self, change: &'a Change) {
        let job = change.id;
        match &change.keys {
            KeyChange::Keep => {}
            KeyChange::Release(names) => {
                self.details.releases.push(Names {
                    job,
                    names,
                    window: None,
                    at: None,
                    batch: None,
                });
            }
            KeyChange::Take(keys) => {
                self.details
                    .takes
                    .push(Names { at: Some(times_of(change).0), ..Names::of(job, keys) });
            }
        }
        if !matches!(change.effect, Effect::Delete) {
            self.details.attachments.extend(change.attachments.iter().map(|attachment| Attached {
                job,
                name: &attachment.name,
                value: attachment.value.as_deref(),
            }));
        }
        for follow_up in &change.follow_ups {
            self.details.follow_ups.push(FollowUp { job: follow_up.id, parent: job });
            self.insert(follow_up);
        }
        // A change does not say its job's lane.
        if matches!(&change.effect, Effect::Move(status) if !status.state.has_ended()) {
            self.news.add(None);
        }
        self.bytes += change_bytes(change);
    }

    pub(crate) fn write_record(&mut self, write: &'a RecordWrite) {
        self.details.records.push(match write {
            RecordWrite::Put { space, expected, record } => RecordRow {
                space,
                name: &record.name,
                expected: expected.map(|version| version.0),
                version: record.version.0,
                due: record.due.map(micros),
                value: Some(&record.value),
            },
            RecordWrite::Delete { space, expected, name } => {
                RecordRow { space, name, expected: Some(expected.0), ..RecordRow::default() }
            }
        });
    }

    pub(crate) fn claim(&mut self, claim: &'a Claim) {
        let takes = claim
            .takes
            .iter()
            .map(|take| TakeRow { lane: lane_name(&take.lane), until: limit(take.until) });
        self.details.claim = Some(ClaimRow {
            server: claim.server.as_str(),
            token: claim.token.0,
            bytes: limit(claim.bytes),
            takes: takes.collect(),
        });
    }

    pub(crate) fn change_columns(&self) -> [Parameter<'_>; 3] {
        [
            (&self.changed, Type::UUID_ARRAY),
            (&self.times, Type::INT8_ARRAY),
            (&self.starts, Type::INT8_ARRAY),
        ]
    }

    pub(crate) fn job_columns(&self) -> [Parameter<'_>; 4] {
        [
            (&self.ids, Type::UUID_ARRAY),
            (&self.batches, Type::UUID_ARRAY),
            (&self.options, Type::TEXT_ARRAY),
            (&self.payloads, Type::TEXT_ARRAY),
        ]
    }

    pub(crate) fn details(&self) -> StoreResult<String> {
        to_json(&self.details)
    }
}

/// The job's new time and the start of its last run, each 0 if there is none.
fn times_of(change: &Change) -> (i64, i64) {
    let Effect::Move(status) = &change.effect else { return (0, 0) };
    (micros(status.at), status.last_run.as_ref().map_or(0, |run| micros(run.started_at)))
}
