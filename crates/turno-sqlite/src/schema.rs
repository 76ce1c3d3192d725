use turno_core::store::{StoreError, StoreResult};

use crate::connection::Connection;
use crate::transaction::Transaction;

/// A schema's version is the number of these that it has had.
const MIGRATIONS: &[&str] = &[include_str!("migrations/1.sql")];

/// Takes the write lock only if there is something to do, and then does it in one transaction.
pub(crate) async fn migrate(connection: &Connection) -> StoreResult<()> {
    let mut found = connection.read(|transaction| version(transaction)).await?;
    if found < MIGRATIONS.len() {
        found = connection.write(|transaction| upgrade(transaction)).await?;
    }
    if found > MIGRATIONS.len() {
        return Err(StoreError::lasting(format!(
            "the store's schema has version {found}, and Turno {} knows only up to {}; upgrade Turno",
            env!("CARGO_PKG_VERSION"),
            MIGRATIONS.len()
        )));
    }
    Ok(())
}

/// Kept in a table, because `PRAGMA user_version` belongs to the application.
fn version(transaction: &Transaction<'_>) -> rusqlite::Result<usize> {
    if transaction
        .first("SELECT 1 FROM sqlite_master WHERE name = 'turno_schema'", [], |_| Ok(()))?
        .is_none()
    {
        return Ok(0);
    }
    let version =
        transaction.first("SELECT version FROM turno_schema", [], |row| row.get::<_, u32>(0))?;
    Ok(version.unwrap_or(0) as usize)
}

/// Returns the version that it found, which another process may have raised meanwhile.
fn upgrade(transaction: &Transaction<'_>) -> rusqlite::Result<usize> {
    let found = version(transaction)?;
    if found < MIGRATIONS.len() {
        MIGRATIONS[found..]
            .iter()
            .try_for_each(|migration| transaction.execute_batch(migration))?;
        transaction.execute_batch(&format!(
            "CREATE TABLE IF NOT EXISTS turno_schema (version INTEGER NOT NULL);
             DELETE FROM turno_schema;
             INSERT INTO turno_schema (version) VALUES ({})",
            MIGRATIONS.len()
        ))?;
    }
    Ok(found)
}
