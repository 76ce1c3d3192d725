//! What the host measures, recorded through the [`metrics`] facade.

mod instruments;

pub(crate) use instruments::restarts;
pub use instruments::{InFlight, Outcome, QueueMetrics, RunMetrics};
