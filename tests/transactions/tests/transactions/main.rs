//! Jobs in the application's own transactions, through every adapter.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[macro_use]
mod drivers;

mod app;
mod complete;
mod enqueue;
mod load;
mod locking;
mod mismatch;
mod plain_sql;
