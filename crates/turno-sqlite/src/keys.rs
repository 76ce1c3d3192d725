use rusqlite::params;
use turno_core::store::Keys;
use turno_core::{JobId, Timestamp};

use crate::row::{self, micros};
use crate::transaction::Transaction;

pub(crate) fn holder(transaction: &Transaction<'_>, name: &str) -> rusqlite::Result<Option<JobId>> {
    transaction.first(
        "SELECT job FROM turno_keys WHERE name = ?1 AND (expires_at IS NULL OR expires_at > ?2)",
        params![name, micros(transaction.now)],
        |row| row::id(row, 0),
    )
}

/// Gives all the names to `job`, or returns the other job that holds one.
pub(crate) fn take(
    transaction: &Transaction<'_>,
    job: JobId,
    keys: &Keys,
    from: Timestamp,
) -> rusqlite::Result<Option<JobId>> {
    for name in &keys.names {
        if let Some(other) = holder(transaction, name)?.filter(|&holder| holder != job) {
            return Ok(Some(other));
        }
    }
    let expires_at =
        keys.window.map(|window| micros(from.checked_add(window).unwrap_or(Timestamp::MAX)));
    for name in &keys.names {
        let sql = "INSERT OR REPLACE INTO turno_keys (name, job, expires_at) VALUES (?1, ?2, ?3)";
        transaction.execute(sql, params![name, job.as_bytes(), expires_at])?;
    }
    Ok(None)
}

pub(crate) fn release(
    transaction: &Transaction<'_>,
    job: JobId,
    names: &[String],
) -> rusqlite::Result<()> {
    for name in names {
        transaction.execute(
            "DELETE FROM turno_keys WHERE name = ?1 AND job = ?2",
            params![name, job.as_bytes()],
        )?;
    }
    Ok(())
}
