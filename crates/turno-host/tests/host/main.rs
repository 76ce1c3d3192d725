//! The host, tested through its public API and, in `process`, as real programs under real signals.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how a test fails")]

mod journal;
mod life_cycle;
mod supervision;
