//! A server lives for as long as it renews its pulse.

use std::sync::Arc;

use tokio_postgres::Row;
use tokio_postgres::types::Type;
use turno_core::ServerId;
use turno_core::store::{Lease, Pulse, Server, StoreResult, async_trait};

use crate::location::Location;
use crate::pool::Pool;
use crate::row::{column, micros, time};

pub(crate) async fn all(pool: &Pool) -> StoreResult<Vec<Server>> {
    read(
        &pool
            .query("SELECT id, info, at FROM turno.servers JOIN turno.pulses ON server = id", &[])
            .await?,
    )
}

pub(crate) async fn join(
    location: Arc<Location>,
    id: ServerId,
    info: &str,
) -> StoreResult<Box<dyn Lease>> {
    let pool = Pool::new(location, 1);
    let sql = "WITH pulse AS (
                   INSERT INTO turno.pulses VALUES ($1, turno.clock()) ON CONFLICT (server) DO UPDATE SET at = excluded.at
                   RETURNING server
               )
               INSERT INTO turno.servers SELECT server, $2 FROM pulse ON CONFLICT (id) DO UPDATE SET info = excluded.info";
    pool.query(sql, &[(&id.as_str(), Type::TEXT), (&info, Type::TEXT)]).await?;
    Ok(Box::new(Heartbeat { pool, id }))
}

struct Heartbeat {
    /// Of one connection, which a renewal that is dropped takes with it.
    pool: Pool,
    id: ServerId,
}

impl Heartbeat {
    async fn remove(&self, server: &ServerId, if_still_at: Option<i64>) -> StoreResult<()> {
        let sql = "WITH gone AS (DELETE FROM turno.pulses WHERE server = $1 AND at = coalesce($2, at) RETURNING server)
                   DELETE FROM turno.servers USING gone WHERE id = server";
        self.pool
            .query(sql, &[(&server.as_str(), Type::TEXT), (&if_still_at, Type::INT8)])
            .await
            .map(drop)
    }
}

#[async_trait]
impl Lease for Heartbeat {
    async fn renew(&mut self) -> StoreResult<Vec<Server>> {
        // Our own pulse comes from the update, because the snapshot would miss a revocation that the update waited for.
        let sql = "WITH own AS (UPDATE turno.pulses SET at = turno.clock() WHERE server = $1 RETURNING server, at)
                   SELECT id, info, at FROM turno.servers
                   JOIN (SELECT * FROM own UNION ALL SELECT * FROM turno.pulses WHERE server <> $1) AS pulse ON server = id";
        read(&self.pool.query(sql, &[(&self.id.as_str(), Type::TEXT)]).await?)
    }

    async fn revoke(&mut self, peer: &Server) -> StoreResult<()> {
        let Pulse::Renewed(seen) = peer.pulse else { return Ok(()) };
        self.remove(&peer.id, Some(micros(seen))).await
    }

    async fn leave(&mut self) -> StoreResult<()> {
        self.remove(&self.id, None).await
    }
}

fn read(rows: &[Row]) -> StoreResult<Vec<Server>> {
    let server = |row| {
        let (id, info, at) = (column(row, 0)?, column(row, 1)?, column(row, 2)?);
        Ok(Server { id: ServerId::from_stored(id), info, pulse: Pulse::Renewed(time(at)) })
    };
    rows.iter().map(server).collect()
}
