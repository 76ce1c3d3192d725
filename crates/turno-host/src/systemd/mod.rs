//! Running under systemd. [`Host::run`](crate::Host::run) notifies it unasked, and [`Unit`] writes the unit file.

#[cfg(unix)]
mod notify;
mod unit;

#[cfg(unix)]
pub(crate) use notify::report;
pub use unit::{Unit, UnitError};

/// What systemd allows beyond the shutdown timeout, so that the host's own deadline always comes first.
const STOP_MARGIN: std::time::Duration = std::time::Duration::from_secs(5);
