//! A host for long-running background services.
//!
//! A [`Host`] starts [`Service`]s and stops them gracefully. Services that process messages pass them to plain async
//! functions ([`Handler`]s) through the [`runner`].
//!
//! | To | Use |
//! |---|---|
//! | run a function for as long as the host does | [`service_fn`] |
//! | run one at intervals | [`every`] |
//! | work off a queue in memory | [`channel()`] and [`ChannelWorker`] |
//! | tell a supervisor how the process is | [`health`], [`metrics`], [`systemd`] |
//!
//! The features `config`, `logging`, `prometheus`, `http` and `windows-service` add what they name. None is on by default.

pub mod channel;
#[cfg(feature = "config")]
pub mod config;
mod context;
mod error;
mod failure;
pub mod handler;
pub mod health;
mod host;
mod ledger;
mod lifetime;
#[cfg(feature = "logging")]
pub mod logging;
pub mod metrics;
pub mod runner;
pub mod service;
mod signal;
mod state;
pub mod systemd;
mod timer;
#[cfg(all(windows, feature = "windows-service"))]
mod windows;

pub use channel::{ChannelWorker, channel};
pub use context::{Context, Delivery};
pub use error::HostError;
pub use failure::{Failure, Remedy};
pub use handler::{Handler, Scope, Scoped, State, blocking};
pub use host::{Host, HostHandle};
pub use lifetime::{Lifetime, Phase};
pub use service::{Partition, Service, ServiceContext, critical, service_fn};
pub use signal::Signal;
pub use state::{MissingState, States};
pub use timer::{Every, every};
