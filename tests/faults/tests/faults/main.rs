//! Real server processes on real stores, killed, frozen and cut off.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod crashes;
mod fleet;
mod leases;
mod long_jobs;
mod old_snapshot;
mod outages;
mod schedules;
mod stopping;
