//! Turno's SQLite store. Applications reach it through `turno::connect("sqlite://…")`.
//!
//! Any number of processes on one machine can share a file, which may be the application's own database. Each process
//! has one thread that writes and one that reads.

mod backlog;
mod change;
mod claim;
mod connection;
mod insert;
mod intake;
mod keys;
mod lanes;
mod location;
mod prune;
mod read;
mod records;
mod row;
mod schema;
mod servers;
mod store;
mod transaction;

pub use store::SqliteStore;
