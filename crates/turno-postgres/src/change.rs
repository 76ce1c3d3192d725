//! The writes that change jobs.

use tokio_postgres::Row;
use tokio_postgres::types::Type;
use turno_core::store::{
    Change, Claim, Commit, Committed, Exchange, Exchanged, Prune, StoreError, StoreResult,
    StoredJob,
};

use crate::backlog::{Bookmark, Seen};
use crate::news::{Herald, News};
use crate::pool::Pool;
use crate::request::{Request, change_bytes, parts};
use crate::row::{self, Member, Pack, array, column, job_id, limit, micros, number, parse};

/// Changes are applied each by itself, so those that would make too large a message can go ahead.
pub(crate) async fn exchange(
    pool: &Pool,
    herald: &Herald,
    bookmark: &Bookmark,
    exchange: &Exchange,
) -> StoreResult<Exchanged> {
    let (mut parts, mut refused) = (parts(&exchange.changes, change_bytes), vec![]);
    let last = parts.pop().unwrap_or_default();
    for changes in parts {
        refused.extend(send(pool, herald, bookmark, changes, None).await?.refused);
    }
    let mut exchanged = send(pool, herald, bookmark, last, exchange.claim.as_ref()).await?;
    exchanged.refused.extend(refused);
    Ok(exchanged)
}

async fn send(
    pool: &Pool,
    herald: &Herald,
    bookmark: &Bookmark,
    changes: &[Change],
    claim: Option<&Claim>,
) -> StoreResult<Exchanged> {
    let mut request = Request::default();
    request.change_all(changes);
    claim.into_iter().for_each(|claim| request.claim(claim));
    let (details, place) = (request.details()?, bookmark.open(pool));
    let parameters = [
        &request.change_columns()[..],
        &request.job_columns(),
        &[(&details, Type::TEXT), (&place.text, Type::TEXT)],
    ]
    .concat();
    let reply = pool
        .call("CALL turno.exchange($1, $2, $3, $4, $5, $6, $7, $8, $9)", &parameters, request.bytes)
        .await?;
    herald.tell(&request.news);

    let seen = column(&reply, 0)?;
    bookmark.advance(place, seen);
    Ok(Exchanged {
        backlog: parse::<Seen>(seen)?.into_backlog()?,
        refused: array(&reply, 1)?.into_iter().map(job_id).collect(),
        claimed: claimed(&reply)?,
    })
}

fn claimed(reply: &Row) -> StoreResult<Vec<StoredJob>> {
    let packs: Vec<Pack> = array(reply, 2)?.into_iter().map(parse).collect::<StoreResult<_>>()?;
    let pack_numbers: Vec<i64> = array(reply, 3)?;
    let (mut ids, mut starts) = (array(reply, 4)?.into_iter(), array(reply, 5)?.into_iter());
    let (mut created, mut completions) =
        (array(reply, 6)?.into_iter(), array(reply, 7)?.into_iter());
    let (mut options, mut payloads) = (array(reply, 8)?.into_iter(), array(reply, 9)?.into_iter());
    let mut jobs = Vec::with_capacity(pack_numbers.len());
    let mut next = |pack_number: i64| {
        Some(packs.get(usize::try_from(pack_number - 1).ok()?)?.job(Member {
            id: ids.next()?,
            ended: None,
            started: starts.next()?,
            created_at: created.next()?,
            completions: completions.next()?,
            completed_by: None,
            options: options.next()?,
            payload: payloads.next()?,
        }))
    };
    for pack_number in pack_numbers {
        jobs.push(
            next(pack_number)
                .ok_or_else(|| StoreError::lasting("the columns of a claim do not match"))?,
        );
    }
    Ok(jobs)
}

pub(crate) async fn commit(
    pool: &Pool,
    herald: &Herald,
    commit: &Commit,
) -> StoreResult<Committed> {
    let mut request = Request::default();
    request.change_all(&commit.changes);
    commit.records.iter().for_each(|write| request.write_record(write));
    commit.inserts.iter().for_each(|job| request.insert(job));
    commit.admissions.iter().for_each(|admission| request.admit(admission));
    let (details, notice) = (request.details()?, herald.notice(&request.news));
    let parameters = [
        &request.change_columns()[..],
        &request.job_columns(),
        &[(&details, Type::TEXT), (&notice.payloads, Type::TEXT_ARRAY)],
    ]
    .concat();
    let reply = pool
        .call("CALL turno.commit($1, $2, $3, $4, $5, $6, $7, $8, $9)", &parameters, request.bytes)
        .await?;
    Ok(match column(&reply, 0)? {
        "done" => {
            notice.follow_up();
            Committed::Done
        }
        "conflict" => Committed::Conflict,
        holder => Committed::KeyHeld(holder.parse().map_err(StoreError::lasting)?),
    })
}

pub(crate) async fn promote(
    pool: &Pool,
    herald: &Herald,
    bookmark: &Bookmark,
    most: usize,
) -> StoreResult<usize> {
    let (most, place) = (limit(most), bookmark.open(pool));
    let reply = pool
        .call("CALL turno.promote($1, $2)", &[(&most, Type::INT8), (&place.text, Type::TEXT)], 0)
        .await?;
    let mut news = News::default();
    for lane in array(&reply, 1)? {
        news.add(Some(&row::lane(lane)?));
    }
    herald.tell(&news);
    count(&reply)
}

pub(crate) async fn prune(pool: &Pool, prune: &Prune) -> StoreResult<usize> {
    let ended = prune.ended_before.iter().filter(|(state, _)| state.has_ended());
    let (states, times): (Vec<_>, Vec<_>) =
        ended.map(|&(state, time)| (number(state), micros(time))).unzip();
    let most = limit(prune.limit);
    let parameters = [
        (&states as _, Type::INT2_ARRAY),
        (&times as _, Type::INT8_ARRAY),
        (&most as _, Type::INT8),
    ];
    count(&pool.call("CALL turno.prune($1, $2, $3)", &parameters, 0).await?)
}

fn count(reply: &Row) -> StoreResult<usize> {
    Ok(column::<i64>(reply, 0)?.unsigned_abs() as usize)
}
