use std::collections::HashMap;

use rusqlite::{Connection, OptionalExtension, params};
use turno_core::store::Lane;
use turno_core::{Kind, Queue};

use crate::row::text;

pub(crate) type LaneId = i64;

/// One connection's copy of `turno_lanes`, whose rows never change once they are committed.
#[derive(Default)]
pub(crate) struct Lanes {
    by_id: HashMap<LaneId, Lane>,
    ids: HashMap<Lane, LaneId>,
    has_uncommitted: bool,
}

impl Lanes {
    pub(crate) fn get(&mut self, sqlite: &Connection, id: LaneId) -> rusqlite::Result<Lane> {
        if let Some(lane) = self.by_id.get(&id) {
            return Ok(lane.clone());
        }
        let mut select =
            sqlite.prepare_cached("SELECT queue, kind, priority FROM turno_lanes WHERE id = ?1")?;
        let lane = select.query_row([id], |row| {
            let (queue, kind) =
                (Queue::from_stored(&text(row, 0)?), Kind::from_stored(&text(row, 1)?));
            Ok(Lane { queue, kind, priority: row.get(2)? })
        })?;
        self.by_id.insert(id, lane.clone());
        Ok(lane)
    }

    pub(crate) fn find(
        &mut self,
        sqlite: &Connection,
        lane: &Lane,
    ) -> rusqlite::Result<Option<LaneId>> {
        if let Some(&id) = self.ids.get(lane) {
            return Ok(Some(id));
        }
        let id = sqlite
            .prepare_cached(
                "SELECT id FROM turno_lanes WHERE queue = ?1 AND kind = ?2 AND priority = ?3",
            )?
            .query_row(params![lane.queue.as_str(), lane.kind.as_str(), lane.priority], |row| {
                row.get(0)
            })
            .optional()?;
        self.ids.extend(id.map(|id| (lane.clone(), id)));
        Ok(id)
    }

    pub(crate) fn find_or_add(
        &mut self,
        sqlite: &Connection,
        lane: &Lane,
    ) -> rusqlite::Result<LaneId> {
        if let Some(id) = self.find(sqlite, lane)? {
            return Ok(id);
        }
        self.has_uncommitted = true;
        sqlite
            .prepare_cached("INSERT INTO turno_lanes (queue, kind, priority) VALUES (?1, ?2, ?3)")?
            .insert(params![lane.queue.as_str(), lane.kind.as_str(), lane.priority])
    }

    pub(crate) fn note_commit(&mut self) {
        self.has_uncommitted = false;
    }

    /// The id of a lane that was rolled back may go to another.
    pub(crate) fn forget_uncommitted(&mut self) {
        if self.has_uncommitted {
            *self = Self::default();
        }
    }
}
