use super::{StoreResult, async_trait};
use crate::{ServerId, Timestamp};

/// A server that has joined a store.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Server {
    /// Its identity.
    pub id: ServerId,
    /// As given to [`Store::join`](super::Store::join).
    pub info: String,
    /// Its sign of life.
    pub pulse: Pulse,
}

/// What a store knows of whether a server lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pulse {
    /// It last renewed its lease at this time. The core judges whether that is too long ago.
    Renewed(Timestamp),
    /// It certainly lives, and will until its process ends, whether or not it renews.
    Alive,
    /// It has certainly died.
    Dead,
}

/// A server's place in a store. Dropping it does not remove the server, and removing a server twice is no error.
#[async_trait]
pub trait Lease: Send {
    /// Gives a sign of life, then returns all servers. This one is missing from them if it has been revoked.
    async fn renew(&mut self) -> StoreResult<Vec<Server>>;

    /// Removes `peer`, unless its pulse has changed since it was read.
    async fn revoke(&mut self, peer: &Server) -> StoreResult<()>;

    /// Removes this server.
    async fn leave(&mut self) -> StoreResult<()>;
}
