//! Reads whose cost depends on the number of lanes and on what has changed, never on the number of jobs.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio_postgres::types::Type;
use turno_core::store::{Backlog, Count, Holders, Holding, Lane, ReadyLane, StoreResult, Token};
use turno_core::{JobId, JobState};

use crate::pool::Pool;
use crate::row::{self, column, lane_field, parse, state_field, time};

/// A crash can reuse the last few transaction ids, which a bookmark would then pass over. A lost connection shows that
/// at once; this covers a pooler that hides it.
const START_AFRESH_EVERY: Duration = Duration::from_mins(1);

/// Where the last look ended, so that the next need not walk over dead rows. `sql/backlog.sql` says how.
///
/// Any earlier bookmark is as correct as the latest, so calls that run side by side may overwrite each other's.
#[derive(Debug, Default)]
pub(crate) struct Bookmark(Mutex<Option<Place>>);

#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub(crate) text: Option<String>,
    started: Instant,
    breaks: u64,
}

impl Bookmark {
    pub(crate) fn open(&self, pool: &Pool) -> Place {
        let breaks = pool.breaks();
        let is_sound =
            |place: &Place| place.breaks == breaks && place.started.elapsed() < START_AFRESH_EVERY;
        self.0.lock().clone().filter(is_sound).unwrap_or_else(|| Place {
            text: None,
            started: Instant::now(),
            breaks,
        })
    }

    pub(crate) fn advance(&self, from: Place, to: &str) {
        *self.0.lock() = Some(Place { text: Some(to.into()), ..from });
    }
}

/// The part of `turno.look` that is the backlog.
#[derive(Deserialize)]
pub(crate) struct Seen {
    now: i64,
    fronts: Vec<Front>,
    staged: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Front {
    /// Empty for the scheduled jobs.
    lane: String,
    at: i64,
}

impl Seen {
    pub(crate) fn into_backlog(self) -> StoreResult<Backlog> {
        let (mut ready, mut next_due) = (vec![], None);
        for Front { lane, at } in self.fronts {
            match lane.as_str() {
                "" => next_due = Some(time(at)),
                lane => ready.push(ReadyLane { lane: row::lane(lane)?, oldest: time(at) }),
            }
        }
        Ok(Backlog { now: time(self.now), ready, next_due, has_staged: self.staged.is_some() })
    }
}

pub(crate) async fn backlog(pool: &Pool, bookmark: &Bookmark) -> StoreResult<Backlog> {
    let place = bookmark.open(pool);
    let reply =
        pool.call("SELECT turno.backlog($1::jsonb)", &[(&place.text, Type::TEXT)], 0).await?;
    let seen = column(&reply, 0)?;
    bookmark.advance(place, seen);
    parse::<Seen>(seen)?.into_backlog()
}

pub(crate) async fn counts(pool: &Pool, bookmark: &Bookmark) -> StoreResult<Vec<Count>> {
    #[derive(Deserialize)]
    struct Total {
        #[serde(deserialize_with = "lane_field")]
        lane: Lane,
        #[serde(deserialize_with = "state_field")]
        state: JobState,
        jobs: u64,
        earliest: Option<i64>,
    }

    let place = bookmark.open(pool);
    let reply =
        pool.call("SELECT * FROM turno.counts($1::jsonb)", &[(&place.text, Type::TEXT)], 0).await?;
    let seen = column(&reply, 0)?;
    bookmark.advance(place, seen);
    let ready = parse::<Seen>(seen)?.into_backlog()?.ready;
    let oldest: HashMap<_, _> = ready.into_iter().map(|ready| (ready.lane, ready.oldest)).collect();
    let count = |Total { lane, state, jobs, earliest }| {
        let earliest =
            if state == JobState::Ready { oldest.get(&lane).copied() } else { earliest.map(time) };
        Count { lane, state, jobs, earliest }
    };
    Ok(parse::<Vec<Total>>(column(&reply, 1)?)?.into_iter().map(count).collect())
}

pub(crate) async fn holdings(
    pool: &Pool,
    bookmark: &Bookmark,
    holders: &Holders,
) -> StoreResult<Vec<Holding>> {
    #[derive(Deserialize)]
    struct Held {
        ids: Vec<JobId>,
        token: i64,
        cancel_requested: bool,
    }

    let server = match holders {
        Holders::Server(server) => Some(server.as_str()),
        Holders::Departed => None,
    };
    let place = bookmark.open(pool);
    let parameters = [(&place.text as _, Type::TEXT), (&server as _, Type::TEXT)];
    let reply = pool.call("SELECT * FROM turno.holdings($1::jsonb, $2)", &parameters, 0).await?;
    bookmark.advance(place, column(&reply, 0)?);
    let each = |Held { ids, token, cancel_requested }| {
        ids.into_iter().map(move |id| Holding { id, token: Token(token), cancel_requested })
    };
    Ok(parse::<Vec<Held>>(column(&reply, 1)?)?.into_iter().flat_map(each).collect())
}
