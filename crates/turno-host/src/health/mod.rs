//! Liveness and readiness, and the ways to expose them.
//!
//! A host is *live* unless a restart would help, and *ready* while it is taking work and able to do it.

mod check;
mod heartbeat;
#[cfg(feature = "http")]
mod http;
mod outlets;
mod report;
mod tcp;

pub use check::Check;
pub use heartbeat::{Probe, ProbeError, probe};
pub(crate) use outlets::Outlets;
pub use report::{Condition, Health, Note, Report, Severity};
