//! A host for long-running background services.
//!
//! A [`Host`] starts [`Service`]s and stops them gracefully. Services that process messages pass them to plain async
//! functions ([`Handler`]s) through the [`runner`].

mod context;
mod error;
mod failure;
pub mod handler;
pub mod health;
mod host;
mod ledger;
mod lifetime;
pub mod metrics;
pub mod runner;
pub mod service;
mod signal;
mod state;

pub use context::{Context, Delivery};
pub use error::HostError;
pub use failure::{Failure, Remedy};
pub use handler::{Handler, Scope, Scoped, State, blocking};
pub use host::{Host, HostHandle};
pub use lifetime::{Lifetime, Phase};
pub use service::{Partition, Service, ServiceContext, critical, service_fn};
pub use signal::Signal;
pub use state::{MissingState, States};
