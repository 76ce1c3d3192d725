use rusqlite::{Row, params};
use turno_core::store::{Record, RecordWrite, Records, Token};

use crate::row::{self, limit, micros, text};
use crate::transaction::Transaction;

pub(crate) fn read(
    transaction: &Transaction<'_>,
    space: &str,
    which: &Records,
) -> rusqlite::Result<Vec<Record>> {
    match which {
        Records::Named(names) => {
            let sql = "SELECT name, version, due, value FROM turno_records WHERE space = ?1 AND name = ?2";
            names.iter().filter_map(|name| transaction.first(sql, params![space, name], record).transpose()).collect()
        }
        Records::After { name, limit: most } => transaction.all(
            "SELECT name, version, due, value FROM turno_records WHERE space = ?1 AND name > ?2 ORDER BY name LIMIT ?3",
            params![space, name, limit(*most)],
            record,
        ),
        Records::Soonest { limit: most } => transaction.all(
            "SELECT name, version, due, value FROM turno_records WHERE space = ?1 AND due IS NOT NULL
             ORDER BY due LIMIT ?2",
            params![space, limit(*most)],
            record,
        ),
    }
}

/// Returns whether the guard held.
pub(crate) fn write(transaction: &Transaction<'_>, write: &RecordWrite) -> rusqlite::Result<bool> {
    let written = match write {
        RecordWrite::Put { space, expected: None, record } => transaction.execute(
            "INSERT OR IGNORE INTO turno_records (space, name, version, due, value) VALUES (?1, ?2, ?3, ?4, ?5)",
            params![space, record.name, record.version.0, record.due.map(micros), record.value],
        ),
        RecordWrite::Put { space, expected: Some(expected), record } => transaction.execute(
            "UPDATE turno_records SET version = ?3, due = ?4, value = ?5 WHERE space = ?1 AND name = ?2 AND version = ?6",
            params![space, record.name, record.version.0, record.due.map(micros), record.value, expected.0],
        ),
        RecordWrite::Delete { space, expected, name } => transaction.execute(
            "DELETE FROM turno_records WHERE space = ?1 AND name = ?2 AND version = ?3",
            params![space, name, expected.0],
        ),
    };
    Ok(written? == 1)
}

fn record(row: &Row<'_>) -> rusqlite::Result<Record> {
    Ok(Record {
        name: text(row, 0)?.into_owned(),
        version: Token(row.get(1)?),
        due: row::optional_time(row, 2)?,
        value: text(row, 3)?.into_owned(),
    })
}
