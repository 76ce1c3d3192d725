//! The conformance suite on a SQLite file, and what is particular to SQLite.

#![cfg(test)]

mod conformance;
mod database;
