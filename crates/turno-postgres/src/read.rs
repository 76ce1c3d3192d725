use std::cmp::Reverse;

use tokio_postgres::Row;
use tokio_postgres::types::Type;
use turno_core::store::{Listing, Record, Records, StoreResult, StoredJob, Token};
use turno_core::{JobId, Timestamp};

use crate::pool::Pool;
use crate::row::{Member, Pack, column, job_id, limit, micros, number, parse, time, uuid};

pub(crate) async fn now(pool: &Pool) -> StoreResult<Timestamp> {
    column(&pool.call("SELECT turno.clock()", &[], 0).await?, 0).map(time)
}

pub(crate) async fn jobs(pool: &Pool, ids: Vec<JobId>) -> StoreResult<Vec<StoredJob>> {
    let ids: Vec<_> = ids.into_iter().map(uuid).collect();
    pool.query("SELECT * FROM turno.read_jobs($1)", &[(&ids, Type::UUID_ARRAY)])
        .await?
        .iter()
        .map(job)
        .collect()
}

pub(crate) async fn list(pool: &Pool, listing: &Listing) -> StoreResult<Vec<StoredJob>> {
    let rows = pool
        .query(
            "SELECT * FROM turno.list_jobs($1, $2, $3, $4, $5, $6, $7)",
            &[
                (&listing.state.map(number), Type::INT2),
                (&listing.queue.as_ref().map(|queue| queue.as_str()), Type::TEXT),
                (&listing.kind.as_ref().map(|kind| kind.as_str()), Type::TEXT),
                (&listing.since.map_or(i64::MIN, micros), Type::INT8),
                (&listing.before.map_or(i64::MAX, |cursor| micros(cursor.at)), Type::INT8),
                (&listing.before.map(|cursor| uuid(cursor.id)).unwrap_or_default(), Type::UUID),
                (&limit(listing.limit), Type::INT8),
            ],
        )
        .await?;
    let mut jobs = rows.iter().map(job).collect::<StoreResult<Vec<_>>>()?;
    jobs.sort_by_key(|job| Reverse(job.cursor()));
    Ok(jobs)
}

fn job(row: &Row) -> StoreResult<StoredJob> {
    Ok(parse::<Pack>(column(row, 0)?)?.job(Member {
        id: column(row, 1)?,
        ended: column(row, 2)?,
        started: column(row, 3)?,
        created_at: column(row, 4)?,
        completions: column(row, 5)?,
        completed_by: column(row, 6)?,
        options: column(row, 7)?,
        payload: column(row, 8)?,
    }))
}

pub(crate) async fn attachments(pool: &Pool, job: JobId) -> StoreResult<Vec<(String, String)>> {
    let rows = pool
        .query(
            "SELECT name, value FROM turno.attachments WHERE job = $1",
            &[(&uuid(job), Type::UUID)],
        )
        .await?;
    rows.iter().map(|row| Ok((column(row, 0)?, column(row, 1)?))).collect()
}

pub(crate) async fn key_holder(pool: &Pool, name: &str) -> StoreResult<Option<JobId>> {
    let sql =
        "SELECT job FROM turno.keys WHERE name = $1 AND coalesce(expires_at > turno.clock(), true)";
    pool.query(sql, &[(&name, Type::TEXT)])
        .await?
        .first()
        .map(|row| column(row, 0).map(job_id))
        .transpose()
}

pub(crate) async fn records(pool: &Pool, space: &str, which: &Records) -> StoreResult<Vec<Record>> {
    let select = |rest| {
        format!("SELECT name, version, due, value FROM turno.records WHERE space = $1 AND {rest}")
    };
    let space = (&space as _, Type::TEXT);
    let rows = match which {
        Records::Named(names) => {
            pool.query(&select("name = ANY ($2)"), &[space, (names, Type::TEXT_ARRAY)]).await
        }
        Records::After { name, limit: most } => {
            let sql = select("name > $2 ORDER BY name LIMIT $3");
            pool.query(&sql, &[space, (name, Type::TEXT), (&limit(*most), Type::INT8)]).await
        }
        Records::Soonest { limit: most } => {
            let sql = select("due IS NOT NULL ORDER BY due LIMIT $2");
            pool.query(&sql, &[space, (&limit(*most), Type::INT8)]).await
        }
    };
    let record = |row| {
        Ok(Record {
            name: column(row, 0)?,
            version: Token(column(row, 1)?),
            due: column::<Option<_>>(row, 2)?.map(time),
            value: column(row, 3)?,
        })
    };
    let rows = rows?;
    rows.iter().map(record).collect()
}
