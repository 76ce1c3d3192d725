//! Liveness and readiness, and the ways to expose them.
//!
//! A host is *live* unless a restart would help, and *ready* while it is taking work and able to do it.

mod report;

pub use report::{Condition, Health, Note, Report, Severity};
