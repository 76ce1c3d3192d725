use std::fmt;
use std::sync::Arc;

use turno_core::Error;
use turno_core::store::Token;

use crate::location::Location;
use crate::pool::Pool;
use crate::row::column;

/// A place for a throwaway store, for tests and benchmarks, in the same database as a real one and apart from it.
pub struct TemporarySchema {
    url: String,
    pool: Pool,
}

impl TemporarySchema {
    /// Names a new schema in the database of `url`. Connecting to [`url`](Self::url) creates it.
    ///
    /// # Errors
    ///
    /// If the URL is invalid.
    pub fn beside(url: &str) -> Result<Self, Error> {
        // Of two options with one name, the last holds.
        let separator = if url.contains('?') { '&' } else { '?' };
        let url =
            format!("{}{separator}schema=turno_temporary_{:016x}", url.trim(), Token::generate().0);
        Ok(Self { pool: Pool::new(Arc::new(Location::parse(&url)?), 1), url })
    }

    /// The store's URL, with any password that the real one has.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// How many bytes the whole server has written to its write-ahead log so far.
    ///
    /// # Errors
    ///
    /// If the server cannot be used.
    pub async fn wal_bytes(&self) -> Result<u64, Error> {
        let rows =
            self.pool.query("SELECT (pg_current_wal_insert_lsn() - '0/0')::bigint", &[]).await?;
        Ok(rows.first().map(|row| column::<i64>(row, 0)).transpose()?.unwrap_or(0).unsigned_abs())
    }

    /// Drops the schema and everything in it.
    ///
    /// # Errors
    ///
    /// If the server cannot be used.
    pub async fn remove(self) -> Result<(), Error> {
        self.pool.query(&self.pool.location.schema.removal(), &[]).await?;
        Ok(())
    }
}

impl fmt::Debug for TemporarySchema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("TemporarySchema").field(&self.pool.location).finish()
    }
}
