//! Jobs through the public API, on every store.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod awkward;
mod derive;
mod enqueue;
mod handlers;
mod health;
mod inspect;
mod keys;
mod logging;
mod operate;
mod order;
mod outcomes;
mod retention;
mod rig;
mod schedules;
mod singletons;
mod startup;
mod stop;
