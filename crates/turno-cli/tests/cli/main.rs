//! Runs the `turno` program as its users do: real processes, files and signals.

#![cfg(unix)]
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod bench;
mod command_jobs;
mod config;
mod crashes;
mod enqueue;
mod health;
mod inspect;
mod operate;
mod process;
mod project;
mod schedules;
mod service;
mod stopping;
mod work;
