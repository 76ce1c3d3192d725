use std::collections::BTreeMap;

use rusqlite::{
    CachedStatement, Connection, OptionalExtension, Params, Row, TransactionBehavior, params,
};
use turno_core::store::{Lane, Wakeup};
use turno_core::{JobState, Timestamp};

use crate::lanes::{LaneId, Lanes};
use crate::row::{from_micros, micros, number};

/// An open transaction, with the bookkeeping that every write shares. It rolls back when dropped.
pub(crate) struct Transaction<'a> {
    sqlite: &'a Connection,
    lanes: &'a mut Lanes,
    /// Read after the lock was won, so that times follow the order of commits.
    pub(crate) now: Timestamp,
    /// Arrivals and departures that `turno_counts` does not have yet.
    moves: BTreeMap<(JobState, LaneId), (i64, i64)>,
    news: Vec<Wakeup>,
    abandoned: bool,
}

impl<'a> Transaction<'a> {
    pub(crate) fn begin(
        sqlite: &'a Connection,
        lanes: &'a mut Lanes,
        behavior: TransactionBehavior,
    ) -> rusqlite::Result<Self> {
        let begin = if matches!(behavior, TransactionBehavior::Deferred) {
            "BEGIN"
        } else {
            "BEGIN IMMEDIATE"
        };
        sqlite.prepare_cached(begin)?.execute([])?;
        Ok(Self {
            sqlite,
            lanes,
            now: clock(),
            moves: BTreeMap::new(),
            news: vec![],
            abandoned: false,
        })
    }

    pub(crate) fn prepare(&self, sql: &str) -> rusqlite::Result<CachedStatement<'a>> {
        self.sqlite.prepare_cached(sql)
    }

    pub(crate) fn execute(&self, sql: &str, params: impl Params) -> rusqlite::Result<usize> {
        self.prepare(sql)?.execute(params)
    }

    pub(crate) fn execute_batch(&self, sql: &str) -> rusqlite::Result<()> {
        self.sqlite.execute_batch(sql)
    }

    pub(crate) fn first<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Option<T>> {
        self.prepare(sql)?.query_row(params, read).optional()
    }

    pub(crate) fn all<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Vec<T>> {
        self.prepare(sql)?.query_map(params, read)?.collect()
    }

    pub(crate) fn lane(&mut self, id: LaneId) -> rusqlite::Result<Lane> {
        self.lanes.get(self.sqlite, id)
    }

    pub(crate) fn find_lane(&mut self, lane: &Lane) -> rusqlite::Result<Option<LaneId>> {
        self.lanes.find(self.sqlite, lane)
    }

    pub(crate) fn find_or_add_lane(&mut self, lane: &Lane) -> rusqlite::Result<LaneId> {
        self.lanes.find_or_add(self.sqlite, lane)
    }

    /// Notes that `jobs` jobs of a lane have changed state. `None` stands for not existing.
    pub(crate) fn moved(
        &mut self,
        lane: LaneId,
        from: Option<JobState>,
        to: Option<JobState>,
        jobs: usize,
    ) {
        if jobs == 0 {
            return;
        }
        if let Some(from) = from {
            self.moves.entry((from, lane)).or_default().1 += jobs as i64;
        }
        if let Some(to) = to {
            self.moves.entry((to, lane)).or_default().0 += jobs as i64;
        }
    }

    /// Brings `turno_counts` up to date, for reads later in this transaction.
    pub(crate) fn save_counts(&mut self) -> rusqlite::Result<()> {
        for ((state, lane), (arrived, left)) in std::mem::take(&mut self.moves) {
            self.execute(
                "INSERT INTO turno_counts (state, lane, jobs) VALUES (?1, ?2, ?3)
                 ON CONFLICT (state, lane) DO UPDATE SET jobs = jobs + ?3",
                params![number(state), lane, arrived - left],
            )?;
            if left > 0 {
                let sql = "DELETE FROM turno_counts WHERE state = ?1 AND lane = ?2 AND jobs <= 0";
                self.execute(sql, params![number(state), lane])?;
            }
            let wakeup = match state {
                JobState::Ready if arrived > 0 => Wakeup::Ready(self.lane(lane)?),
                JobState::Scheduled if arrived > 0 => Wakeup::Changed,
                _ => continue,
            };
            self.news.push(wakeup);
        }
        Ok(())
    }

    /// Makes the transaction roll back although its work returns a value.
    pub(crate) fn abandon(&mut self) {
        self.abandoned = true;
    }

    /// Commits, and returns what workers should hear of.
    pub(crate) fn finish(mut self) -> rusqlite::Result<Vec<Wakeup>> {
        if self.abandoned {
            return Ok(vec![]);
        }
        self.save_counts()?;
        self.execute("COMMIT", [])?;
        self.lanes.note_commit();
        Ok(std::mem::take(&mut self.news))
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        self.lanes.forget_uncommitted();
        // After some errors SQLite has already rolled back.
        if !self.sqlite.is_autocommit() {
            drop(self.execute("ROLLBACK", []));
        }
    }
}

/// The store's clock, which is the machine's, to the microsecond.
pub(crate) fn clock() -> Timestamp {
    from_micros(micros(Timestamp::now()))
}
