use std::time::Duration;
use std::{io, thread};

use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};
use parking_lot::Mutex;

const SECONDS: &[f64] =
    &[0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 120.0, 600.0, 3600.0];

/// The process's recorder of metrics, which renders them in Prometheus' text format. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Prometheus(PrometheusHandle);

impl Prometheus {
    /// Installs the recorder, or returns the one that an earlier call installed.
    ///
    /// # Errors
    ///
    /// If the program has installed another recorder, or a thread cannot be started.
    pub fn install() -> io::Result<Self> {
        static INSTALLED: Mutex<Option<Prometheus>> = Mutex::new(None);
        let mut installed = INSTALLED.lock();
        if let Some(earlier) = &*installed {
            return Ok(earlier.clone());
        }
        let handle = PrometheusBuilder::new()
            .set_buckets_for_metric(Matcher::Suffix("_seconds".into()), SECONDS)
            .and_then(PrometheusBuilder::install_recorder)
            .map_err(io::Error::other)?;
        // Histograms hold every sample until the next scrape or upkeep, and nobody may be scraping.
        let kept = handle.clone();
        thread::Builder::new().name("turno-metrics".into()).spawn(move || {
            loop {
                thread::sleep(Duration::from_secs(1));
                kept.run_upkeep();
            }
        })?;
        Ok(installed.insert(Self(handle)).clone())
    }

    /// Every metric of the process, as the body of a scrape.
    pub fn render(&self) -> String {
        self.0.render()
    }
}
