use std::time::SystemTime;

use tokio_postgres::Row;
use tokio_postgres::types::Type;
use turno_core::store::{Dialect, Staged, Statements, StoreResult};
use turno_core::{Json, Timestamp};

use crate::backlog::Bookmark;
use crate::pool::Pool;
use crate::row::{column, job_id, limit};
use crate::schema::Schema;

pub(crate) fn statements(schema: &Schema) -> Statements {
    Statements {
        dialect: Dialect::Postgres,
        stage: schema.qualify(
            "INSERT INTO turno.intake (id, kind, queue, priority, payload, run_at, options)
             VALUES ($1::text::uuid, $2::text, $3::text, $4::text::smallint, $5::text,
                 turno.to_time(coalesce($6::text::numeric, turno.clock() + $7::text::numeric)), $8::text)",
        ),
        complete: schema.qualify("SELECT 1 WHERE turno.complete($1::text::uuid, $2::text::bigint)"),
    }
}

pub(crate) async fn staged(
    pool: &Pool,
    bookmark: &Bookmark,
    most: usize,
) -> StoreResult<Vec<Staged>> {
    let sql = "SELECT id, kind, queue, priority, payload, run_at, once_key, unique_key, options
               FROM turno.staged($1::jsonb, $2)";
    let rows = pool
        .query(sql, &[(&bookmark.open(pool).text, Type::TEXT), (&limit(most), Type::INT8)])
        .await?;
    rows.iter().map(read).collect()
}

fn read(row: &Row) -> StoreResult<Staged> {
    let run_at: Option<SystemTime> = column(row, 5)?;
    Ok(Staged {
        id: job_id(column(row, 0)?),
        kind: column(row, 1)?,
        queue: column(row, 2)?,
        priority: column(row, 3)?,
        payload: Json::from_stored(column(row, 4)?),
        run_at: run_at.map(|time| time.try_into().unwrap_or(Timestamp::MAX)),
        once_key: column(row, 6)?,
        unique_key: column(row, 7)?,
        options: column(row, 8)?,
    })
}
