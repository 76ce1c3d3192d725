use std::borrow::Cow;

use rusqlite::types::Type;
use turno_core::Json;
use turno_core::store::{Admission, Dialect, Inserted, Staged, Statements};

use crate::insert::insert;
use crate::keys;
use crate::row::{self, limit, optional_text, text};
use crate::transaction::Transaction;

pub(crate) fn statements() -> Statements {
    Statements {
        dialect: Dialect::Sqlite,
        // SQLite's times have whole milliseconds. Rounding up keeps a job from running early.
        // They end with the year 9999, after which `strftime` gives null, and null means now.
        stage: "INSERT INTO turno_intake (id, kind, queue, priority, payload, run_at, options)
                VALUES (?1, ?2, ?3, ?4, ?5, strftime('%Y-%m-%d %H:%M:%fZ', min(253402300799, coalesce(
                    (?6 + 999) / 1000 / 1e3, unixepoch('now', 'subsec') + (?7 + 1999) / 1000 / 1e3
                )), 'unixepoch'), ?8)"
            .into(),
        complete: "UPDATE turno_jobs SET completed = 1, version = version + 1
                   WHERE id = unhex(?1, '-') AND token = CAST(?2 AS INTEGER) AND NOT completed"
            .into(),
    }
}

pub(crate) fn staged(transaction: &Transaction<'_>, most: usize) -> rusqlite::Result<Vec<Staged>> {
    transaction.all(
        "SELECT id, kind, queue, priority, payload, CAST(round(unixepoch(run_at, 'subsec') * 1e3) AS INTEGER) * 1000,
                once_key, unique_key, options
         FROM turno_intake ORDER BY rowid LIMIT ?1",
        [limit(most)],
        |row| {
            let owned = |column| optional_text(row, column).map(|text| text.map(Cow::into_owned));
            let id = text(row, 0)?.parse();
            Ok(Staged {
                id: id.map_err(|error| rusqlite::Error::FromSqlConversionFailure(0, Type::Text, Box::new(error)))?,
                kind: text(row, 1)?.into_owned(),
                queue: text(row, 2)?.into_owned(),
                priority: row.get(3)?,
                payload: Json::from_stored(&text(row, 4)?),
                run_at: row::optional_time(row, 5)?,
                once_key: owned(6)?,
                unique_key: owned(7)?,
                options: owned(8)?,
            })
        },
    )
}

pub(crate) fn admit(
    transaction: &mut Transaction<'_>,
    admission: &Admission,
) -> rusqlite::Result<()> {
    if transaction
        .execute("DELETE FROM turno_intake WHERE id = ?1", [admission.job.id.to_string()])?
        == 0
    {
        return Ok(());
    }
    let inserted = insert(transaction, std::slice::from_ref(&admission.job))?;
    if let ([Inserted::Duplicate(holder)], Some(forwarding)) =
        (&inserted[..], &admission.forwarding)
    {
        keys::take(transaction, *holder, forwarding, transaction.now)?;
    }
    Ok(())
}
