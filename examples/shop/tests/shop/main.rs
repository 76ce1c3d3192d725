//! The shop as real processes, on every store.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod api;
mod configuration;
mod demo;
mod four_emails;
mod mailpit;
mod orders;
mod process;
mod schedules;
mod site;
