//! A host for long-running background services.
//!
//! A [`Host`] starts [`Service`]s and stops them gracefully. Services that process messages pass them to plain async
//! functions ([`Handler`]s) through the [`runner`].

mod context;
mod failure;
pub mod handler;
mod host;
pub mod runner;
mod service;
mod signal;
mod state;

pub use context::{Context, Delivery};
pub use failure::{Failure, Remedy};
pub use handler::{Handler, Scope, Scoped, State, blocking};
pub use host::{Host, HostError, HostHandle};
pub use service::{Service, ServiceContext};
pub use signal::Signal;
pub use state::{MissingState, States};
