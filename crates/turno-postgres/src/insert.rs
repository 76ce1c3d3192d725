use std::collections::HashMap;

use tokio_postgres::Row;
use tokio_postgres::types::Type;
use turno_core::JobId;
use turno_core::store::{Insert, Inserted, StoreResult};
use uuid::Uuid;

use crate::news::{Herald, News};
use crate::pool::Pool;
use crate::request::{Request, insert_bytes, parts};
use crate::row::{array, job_id, uuid};

pub(crate) async fn insert(
    pool: &Pool,
    herald: &Herald,
    jobs: &[Insert],
) -> StoreResult<Vec<Inserted>> {
    let reply = match &parts(jobs, insert_bytes)[..] {
        [_] => insert_at_once(pool, herald, jobs).await?,
        parts => insert_in_parts(pool, herald, parts).await?,
    };
    let holders: HashMap<Uuid, Uuid> =
        array(&reply, 0)?.into_iter().zip(array(&reply, 1)?).collect();
    let result = |job: &Insert| {
        holders.get(&uuid(job.id)).map_or(Inserted::New, |&id| Inserted::Duplicate(job_id(id)))
    };
    Ok(jobs.iter().map(result).collect())
}

async fn insert_at_once(pool: &Pool, herald: &Herald, jobs: &[Insert]) -> StoreResult<Row> {
    let request = request_for(jobs);
    let (details, notice) = (request.details()?, herald.notice(&request.news));
    let parameters = [
        &request.job_columns()[..],
        &[(&details, Type::TEXT), (&notice.payloads, Type::TEXT_ARRAY)],
    ]
    .concat();
    let reply =
        pool.call("CALL turno.insert($1, $2, $3, $4, $5, $6)", &parameters, request.bytes).await?;
    notice.follow_up();
    Ok(reply)
}

/// No message may pass 1 GB, and a transaction that spanned several would keep its locks if this process froze. So the
/// parts wait in a table, and one call stores them all.
async fn insert_in_parts(pool: &Pool, herald: &Herald, parts: &[&[Insert]]) -> StoreResult<Row> {
    let (upload, mut sent, mut bytes, mut news) = (uuid(JobId::generate()), 0, 0, News::default());
    for jobs in parts {
        let request = request_for(jobs);
        let details = request.details()?;
        let rest =
            [(&details as _, Type::TEXT), (&upload as _, Type::UUID), (&sent as _, Type::INT4)];
        let sql =
            "INSERT INTO turno.uploads (ids, batches, options, payloads, request, upload, part)
                   VALUES ($1, $2, $3, $4, $5, $6, $7)";
        pool.send(sql, &[&request.job_columns()[..], &rest].concat(), request.bytes).await?;
        (sent, bytes) = (sent + 1, bytes + request.bytes);
        news.merge(&request.news);
    }
    let notice = herald.notice(&news);
    let parameters = [
        (&upload as _, Type::UUID),
        (&sent as _, Type::INT4),
        (&notice.payloads as _, Type::TEXT_ARRAY),
    ];
    let reply = pool.call("CALL turno.insert_upload($1, $2, $3)", &parameters, bytes).await?;
    notice.follow_up();
    Ok(reply)
}

fn request_for(jobs: &[Insert]) -> Request<'_> {
    let mut request = Request::default();
    jobs.iter().for_each(|job| request.insert(job));
    request
}
