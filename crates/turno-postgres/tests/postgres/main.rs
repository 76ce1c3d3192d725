//! The conformance suite, directly and through PgBouncer, and what is particular to PostgreSQL.
//!
//! `scripts/servers` starts the servers and prints the variables that name them.

#![cfg(test)]

mod conformance;
mod database;
mod faults;
mod intake;
mod opening;
mod sample;
mod scale;
mod schema;
#[cfg(unix)]
mod tls;
