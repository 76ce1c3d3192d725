//! Entries on their way from and to the store.

use std::collections::HashMap;

use super::{Definition, Entry, Origin, TickOutcome};
use crate::store::{Record, RecordWrite, Store, StoreResult, Token};
use crate::{Error, Timestamp};

pub(crate) const SPACE: &str = "schedule";

/// An entry, and the version of the record that it was read from.
#[derive(Debug)]
pub(crate) struct Stored {
    pub(crate) entry: Entry,
    /// `None` if there is no such record yet.
    pub(crate) version: Option<Token>,
}

impl Stored {
    pub(crate) fn decode(record: &Record) -> Result<Self, Error> {
        let mut entry: Entry = serde_json::from_str(&record.value).map_err(|error| {
            let name = &record.name;
            let reason =
                format!("what is stored for `{name}` cannot be read ({error}); set it again");
            Error::invalid("schedule", reason)
        })?;
        entry.name.clone_from(&record.name);
        Ok(Self { entry, version: Some(record.version) })
    }

    /// The schedule `name` with this definition. It carries on from `record`, unless that cannot be read.
    pub(crate) fn define(
        name: &str,
        definition: Definition,
        record: Option<&Record>,
        now: Timestamp,
    ) -> Self {
        match record.map(Self::decode) {
            Some(Ok(mut stored)) => {
                stored.entry.redefine(definition, now);
                stored
            }
            _ => Self {
                entry: Entry::new(name, definition, now),
                version: record.map(|record| record.version),
            },
        }
    }

    /// Holds only if nobody has written the record since it was read.
    pub(crate) fn write(&self) -> RecordWrite {
        // Those who declare a schedule read it by name. Kept out of the order of due times, one that nobody declares
        // any more is in nobody's way.
        let due = self.entry.due().filter(|_| self.entry.definition.origin == Origin::RunTime);
        let record = Record {
            name: self.entry.name.clone(),
            version: Token::generate(),
            // An entry has no map and no number that JSON could refuse.
            value: serde_json::to_string(&self.entry).unwrap_or_default(),
            due,
        };
        RecordWrite::Put { space: SPACE, expected: self.version, record }
    }
}

/// Tells each entry which of its jobs have ended, and who holds the key that its next job needs.
pub(crate) async fn look_at_jobs(
    store: &dyn Store,
    schedules: &mut [Stored],
    now: Timestamp,
) -> StoreResult<()> {
    let ids: Vec<_> =
        schedules.iter().flat_map(|stored| &stored.entry.unfinished).map(|(id, _)| *id).collect();
    let jobs = if ids.is_empty() { vec![] } else { store.jobs(ids).await? };
    let statuses: HashMap<_, _> = jobs.into_iter().map(|job| (job.id, job.status)).collect();

    for Stored { entry, .. } in schedules {
        for (id, tick) in entry.unfinished.clone() {
            let outcome = match statuses.get(&id) {
                Some(status) => TickOutcome::of(tick, id, status),
                None => Some(TickOutcome::removed(tick, id, now)),
            };
            outcome.into_iter().for_each(|outcome| entry.note_end(outcome, now));
        }
        for name in entry.definition.job.key_names() {
            entry.key_holder = entry.key_holder.or(store.key_holder(name).await?);
        }
    }
    Ok(())
}
