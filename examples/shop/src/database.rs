//! The shop's own tables, in the database that also holds its jobs.

use anyhow::ensure;
use sqlx::any::AnyPoolOptions;
use sqlx::{Any, AnyPool, Executor, Transaction};

/// A pool on SQLite or PostgreSQL. Everything in which the two differ is in this file.
#[derive(Clone)]
pub(crate) struct Database {
    pub(crate) pool: AnyPool,
    is_sqlite: bool,
}

impl Database {
    /// Connects, and creates the tables that are missing.
    pub(crate) async fn open(url: &str) -> anyhow::Result<Self> {
        sqlx::any::install_default_drivers();
        ensure!(!url.contains(":memory:"), "orders and jobs must share a database: name a file");
        let is_sqlite = url.to_lowercase().starts_with("sqlite:");
        let options = if is_sqlite {
            // SQLite has one writer, so more connections would only compete for its lock.
            AnyPoolOptions::new().max_connections(1).after_connect(|connection, _| {
                Box::pin(async {
                    connection.execute("PRAGMA busy_timeout = 30000").await.map(drop)
                })
            })
        } else {
            AnyPoolOptions::new()
        };
        let database = Self { pool: options.connect(url).await?, is_sqlite };

        let mut tx = database.begin().await?;
        if !is_sqlite {
            // Replicas that start together take turns.
            tx.execute("SELECT 1 FROM pg_advisory_xact_lock(hashtext('shop schema'))").await?;
        }
        tx.execute(include_str!("schema.sql")).await?;
        tx.commit().await?;
        Ok(database)
    }

    /// Begins a transaction that will write.
    pub(crate) async fn begin(&self) -> sqlx::Result<Transaction<'static, Any>> {
        // After a plain BEGIN and a read, SQLite refuses to write if anyone else has meanwhile.
        self.pool.begin_with(if self.is_sqlite { "BEGIN IMMEDIATE" } else { "BEGIN" }).await
    }
}
