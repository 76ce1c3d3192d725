//! The conformance suite on a SQLite file, and what is particular to SQLite.

#![cfg(test)]

mod child;
mod conformance;
mod database;
mod foreign_rows;
mod opening;
mod schema;
mod servers;
mod sharing;
