//! What the host measures, recorded through the [`metrics`] facade.

mod instruments;
#[cfg(feature = "prometheus")]
mod prometheus;

pub(crate) use instruments::restarts;
pub use instruments::{InFlight, Outcome, QueueMetrics, RunMetrics};
#[cfg(feature = "prometheus")]
pub use prometheus::Prometheus;
