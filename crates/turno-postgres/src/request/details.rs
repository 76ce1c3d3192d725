//! The JSON part of a request. The SQL reads these fields by name.

use std::collections::BTreeMap;

use serde::Serialize;
use turno_core::JobId;
use turno_core::store::{Change, Effect, Keys};
use uuid::Uuid;

use crate::row::{number, span};

/// A procedure skips the steps whose lists are absent.
#[derive(Default, Serialize)]
pub(super) struct Details<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) edits: Vec<Run<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) claims: Vec<Reach>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) attachments: Vec<Attached<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) releases: Vec<Names<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) takes: Vec<Names<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) follow_ups: Vec<FollowUp>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) records: Vec<RecordRow<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) admitted: Vec<JobId>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) forwards: BTreeMap<JobId, Names<'a>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) batches: BTreeMap<Uuid, Batch>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) keys: Vec<Names<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) claim: Option<ClaimRow<'a>>,
}

/// The guards and effect of a change, without what differs from job to job.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Serialize)]
pub(super) struct Edit<'a> {
    pub(super) token: Option<i64>,
    pub(super) version: Option<i64>,
    pub(super) effect: &'static str,
    pub(super) state: Option<i16>,
    pub(super) attempts: u32,
    pub(super) runs: u32,
    pub(super) last_server: Option<&'a str>,
    pub(super) error: Option<&'a str>,
    pub(super) output: Option<&'a str>,
}

/// The changes that share an edit, by their places in the arrays, counting from 1.
#[derive(Serialize)]
pub(super) struct Run<'a> {
    pub(super) first: usize,
    pub(super) last: usize,
    #[serde(flatten)]
    pub(super) edit: Edit<'a>,
}

/// The least and greatest id that is changed under a token.
#[derive(Serialize)]
pub(super) struct Reach {
    pub(super) token: i64,
    pub(super) low: JobId,
    pub(super) high: JobId,
}

#[derive(Serialize)]
pub(super) struct Attached<'a> {
    pub(super) job: JobId,
    pub(super) name: &'a str,
    pub(super) value: Option<&'a str>,
}

/// Keys of a job. Their window counts from `at`, from when `batch` is due, or else from now.
#[derive(Serialize)]
pub(super) struct Names<'a> {
    pub(super) job: JobId,
    pub(super) names: &'a [String],
    pub(super) window: Option<i64>,
    pub(super) at: Option<i64>,
    pub(super) batch: Option<Uuid>,
}

#[derive(Serialize)]
pub(super) struct FollowUp {
    pub(super) job: JobId,
    pub(super) parent: JobId,
}

/// Without a value, a deletion.
#[derive(Default, Serialize)]
pub(super) struct RecordRow<'a> {
    pub(super) space: &'a str,
    pub(super) name: &'a str,
    pub(super) expected: Option<i64>,
    pub(super) version: i64,
    pub(super) due: Option<i64>,
    pub(super) value: Option<&'a str>,
}

#[derive(Serialize)]
pub(super) struct Batch {
    pub(super) lane: String,
    #[serde(flatten)]
    pub(super) when: When,
}

/// Due after the delay, and not before the time.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub(super) struct When {
    pub(super) delay: i64,
    pub(super) time: Option<i64>,
}

#[derive(Serialize)]
pub(super) struct ClaimRow<'a> {
    pub(super) server: &'a str,
    pub(super) token: i64,
    pub(super) bytes: i64,
    pub(super) takes: Vec<TakeRow>,
}

#[derive(Serialize)]
pub(super) struct TakeRow {
    pub(super) lane: String,
    pub(super) until: i64,
}

impl<'a> Edit<'a> {
    pub(super) fn of(change: &'a Change) -> Self {
        let guards = Self {
            token: change.token.map(|token| token.0),
            version: change.version.map(|version| version.0),
            ..Self::default()
        };
        match &change.effect {
            Effect::Keep => Self { effect: "keep", ..guards },
            Effect::RequestCancel => Self { effect: "request_cancel", ..guards },
            Effect::Delete => Self { effect: "delete", ..guards },
            Effect::Move(status) => Self {
                effect: "move",
                state: Some(number(status.state)),
                attempts: status.attempts,
                runs: status.runs,
                last_server: status.last_run.as_ref().map(|run| run.server.as_str()),
                error: status.error.as_deref(),
                output: status.output.as_ref().map(|output| output.as_str()),
                ..guards
            },
        }
    }
}

impl<'a> Names<'a> {
    pub(super) fn of(job: JobId, keys: &'a Keys) -> Self {
        Self { job, names: &keys.names, window: keys.window.map(span), at: None, batch: None }
    }
}
