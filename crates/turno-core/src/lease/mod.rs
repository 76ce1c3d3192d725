//! One sign of life for each server, and the judgement of when a peer has died.

mod keeper;
mod shared;
mod watch;

pub(crate) use keeper::{Keeper, Tenant};
pub(crate) use shared::SharedLeases;
