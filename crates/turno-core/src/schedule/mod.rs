//! Jobs that recur, once for the whole cluster.
//!
//! A [`Schedule`] says when. Each lives in one record of the store, an `Entry`, whose methods decide everything from
//! the times that they are given. The `Scheduler` of each worker reads the entries that are due, lets them decide, and
//! commits them together with their new jobs, on condition that no other server has done so first.

mod builder;
mod calendar;
mod definition;
mod entry;
mod info;
mod policy;
mod scheduler;
mod skipped;
mod stored;
mod template;
#[cfg(test)]
mod tests;
mod tick;

pub(crate) use builder::words;
pub use builder::{Schedule, Timing};
pub(crate) use definition::{Definition, Origin};
pub(crate) use entry::Entry;
pub use info::ScheduleInfo;
pub use policy::{Missed, Overlap};
pub(crate) use scheduler::Scheduler;
pub use skipped::{SkipReason, Skipped};
pub(crate) use stored::{SPACE, Stored, look_at_jobs};
pub(crate) use tick::Ending;
pub use tick::{Tick, TickOutcome};
