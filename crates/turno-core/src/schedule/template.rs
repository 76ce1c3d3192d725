use serde::{Deserialize, Serialize};

use super::Tick;
use crate::job::{Draft, Options};
use crate::store::{Due, Insert, Lane};
use crate::{Error, JobId, Json, KeyRule, Kind, NewJob, Queue, Timestamp};

/// A schedule is written anew at every tick, and read in batches of a thousand.
const MAX_PAYLOAD_BYTES: usize = 64 * 1024;

/// The job that a schedule makes at each tick.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Template {
    pub(super) kind: Kind,
    pub(super) queue: Queue,
    pub(super) priority: i16,
    /// As a string, so that it comes back byte for byte.
    pub(super) payload: String,
    options: Options,
}

impl Template {
    pub(super) fn new(job: NewJob) -> Result<Self, Error> {
        let Draft { lane: Lane { queue, kind, priority }, due, payload, options, .. } =
            job.into_draft()?;
        let refuse = |reason: &str| Err(Error::invalid("scheduled job", reason));
        if due != Due::Now {
            return refuse("it has a delay or a time, but its schedule says when it runs");
        }
        if options.key.as_ref().is_some_and(|key| key.rule() == KeyRule::Once) {
            return refuse(
                "its `once` key would make every tick after the first a duplicate; a tick gets \
                 one job without any key",
            );
        }
        if payload.as_str().len() > MAX_PAYLOAD_BYTES {
            return refuse(&format!(
                "its payload is {} bytes, and the limit is 64 KiB; pass a reference to the data",
                payload.as_str().len()
            ));
        }
        Ok(Self { kind, queue, priority, payload: payload.as_str().to_owned(), options })
    }

    /// The stored names of its `unique` key, if it has one.
    pub(super) fn key_names(&self) -> Vec<String> {
        self.options.keys(&self.kind).map(|keys| keys.names).unwrap_or_default()
    }

    pub(super) fn job_for(&self, tick: Tick, due: Timestamp) -> Insert {
        let lane =
            Lane { queue: self.queue.clone(), kind: self.kind.clone(), priority: self.priority };
        let draft = Draft {
            lane,
            due: Due::At(due),
            payload: Json::from_stored(&self.payload),
            options: Options { tick: Some(tick), ..self.options.clone() },
            aliases: &[],
        };
        draft.into_insert(JobId::generate())
    }
}
