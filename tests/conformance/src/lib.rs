//! The tests that define a Turno store. They know only the [`Store`](turno_core::store::Store) trait, and run
//! unchanged on every store: implement [`Backend`], then call [`suite!`].
//!
//! Each `pub async fn` in `src/rules` is one rule and becomes one test, on a store of its own. After every rule, the
//! store's counts and backlog must agree with its jobs.
//!
//! No rule depends on the speed of the machine. Times are written into statuses, or are read from the store's own
//! clock, and waits are for events. A rule that has not ended after two minutes fails as hung.

#![expect(clippy::unwrap_used, clippy::panic, reason = "these are tests, which fail by panicking")]

mod audit;
mod backend;
mod fixture;
mod model;
#[doc(hidden)]
pub mod rules;
mod sample;
mod suite;

pub use backend::{Backend, Transaction};
#[doc(hidden)]
pub use suite::run;

include!(concat!(env!("OUT_DIR"), "/topic.rs"));
