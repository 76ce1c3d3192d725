//! The host, tested through its public API and, on Linux, as real programs under real signals.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how a test fails")]

mod channels;
#[cfg(target_os = "linux")]
mod configuration;
#[cfg(target_os = "linux")]
mod faults;
mod health;
mod journal;
mod life_cycle;
#[cfg(target_os = "linux")]
mod operations;
#[cfg(target_os = "linux")]
mod program;
mod runner;
mod supervision;
mod timers;
