use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use metrics::{Counter, Gauge, Histogram, Label, Unit, counter, gauge, histogram};
use parking_lot::Mutex;

use crate::Remedy;
use crate::runner::Ending;

const RUNS: &str = "turno_runs_total";
const IN_FLIGHT: &str = "turno_runs_in_flight";
const DURATION: &str = "turno_run_duration_seconds";
const WAIT: &str = "turno_run_wait_seconds";
const QUEUE_LENGTH: &str = "turno_queue_length";
const OLDEST_AGE: &str = "turno_queue_oldest_age_seconds";
const RESTARTS: &str = "turno_service_restarts_total";

/// How many values one label may take in a process. Names can come from data, and each one costs memory for good.
const MOST_LABEL_VALUES: usize = 500;

static KINDS: LabelValues = LabelValues::new();
static QUEUES: LabelValues = LabelValues::new();
static SERVICES: LabelValues = LabelValues::new();

/// How a run ended, as the `outcome` label tells it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The handler returned a value.
    Succeeded,
    /// The handler returned a failure.
    Failed,
    /// The handler asked to run again later.
    Snoozed,
    /// The handler panicked.
    Panicked,
    /// The handler's timeout passed.
    TimedOut,
    /// The run was cancelled, or met the shutdown deadline.
    Interrupted,
}

/// In the order of [`Outcome`]'s variants.
const OUTCOMES: [&str; 6] =
    ["succeeded", "failed", "snoozed", "panicked", "timed_out", "interrupted"];

impl<T> From<&Ending<T>> for Outcome {
    fn from(ending: &Ending<T>) -> Self {
        match ending {
            Ending::Succeeded(_) => Self::Succeeded,
            Ending::Failed(failure) if matches!(failure.remedy(), Remedy::Snooze(_)) => {
                Self::Snoozed
            }
            Ending::Failed(_) => Self::Failed,
            Ending::Panicked(_) => Self::Panicked,
            Ending::TimedOut(_) => Self::TimedOut,
            Ending::Interrupted => Self::Interrupted,
        }
    }
}

/// The instruments for the runs of one kind of job or message.
///
/// Make it once, in [`Service::start`](crate::Service::start) (the recorder is installed by then), and keep it:
/// recording then looks nothing up and allocates nothing.
#[derive(Clone, Debug)]
pub struct RunMetrics {
    runs: [Counter; OUTCOMES.len()],
    in_flight: Gauge,
    duration: Histogram,
    wait: Histogram,
}

impl RunMetrics {
    /// The instruments labelled with `kind`. After 500 kinds, further ones share the label `other`.
    pub fn new(kind: &str) -> Self {
        metrics::describe_counter!(RUNS, "Runs of handlers that have ended.");
        metrics::describe_gauge!(IN_FLIGHT, "Runs of handlers that have begun and not ended.");
        metrics::describe_histogram!(DURATION, Unit::Seconds, "How long runs took.");
        metrics::describe_histogram!(WAIT, Unit::Seconds, "How long work was due before it began.");
        let kind = KINDS.admit(kind).unwrap_or_else(|| "other".into());
        let labels = [Label::new("kind", kind.clone())];
        Self {
            runs: OUTCOMES
                .map(|outcome| counter!(RUNS, "kind" => kind.clone(), "outcome" => outcome)),
            in_flight: gauge!(IN_FLIGHT, labels.iter()),
            duration: histogram!(DURATION, labels.iter()),
            wait: histogram!(WAIT, labels.iter()),
        }
    }

    /// Records that a run begins now, having been due for `waited`.
    pub fn begin(&self, waited: Duration) -> InFlight<'_> {
        self.wait.record(waited);
        let mut run = self.begin_untimed();
        run.began = Some(Instant::now());
        run
    }

    /// Counts a run but leaves it out of the histograms, for sources so fast that they time only a sample.
    pub fn begin_untimed(&self) -> InFlight<'_> {
        self.in_flight.increment(1);
        InFlight { metrics: self, began: None, outcome: Outcome::Interrupted }
    }
}

/// A run that has begun. If it is dropped without [`end`](Self::end), it counts as interrupted.
#[derive(Debug)]
#[must_use = "the run ends when this value is dropped"]
pub struct InFlight<'a> {
    metrics: &'a RunMetrics,
    began: Option<Instant>,
    outcome: Outcome,
}

impl InFlight<'_> {
    /// Records the end of the run, given as an [`Outcome`] or a reference to an [`Ending`].
    pub fn end(mut self, outcome: impl Into<Outcome>) {
        self.outcome = outcome.into();
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        if let Some(began) = self.began {
            self.metrics.duration.record(began.elapsed());
        }
        self.metrics.in_flight.decrement(1);
        self.metrics.runs[self.outcome as usize].increment(1);
    }
}

/// The gauges of one queue. Make it once and keep it, as with [`RunMetrics`].
#[derive(Clone, Debug)]
pub struct QueueMetrics {
    length: Gauge,
    oldest_age: Gauge,
}

impl QueueMetrics {
    /// The gauges labelled with `queue`. After 500 queues, further ones are not recorded.
    pub fn new(queue: &str) -> Self {
        metrics::describe_gauge!(QUEUE_LENGTH, "Jobs or messages that are due and have not begun.");
        metrics::describe_gauge!(
            OLDEST_AGE,
            Unit::Seconds,
            "How long the oldest of them has been due."
        );
        match QUEUES.admit(queue) {
            Some(queue) => Self {
                length: gauge!(QUEUE_LENGTH, "queue" => queue.clone()),
                oldest_age: gauge!(OLDEST_AGE, "queue" => queue),
            },
            None => Self { length: Gauge::noop(), oldest_age: Gauge::noop() },
        }
    }

    /// Records how many items wait, and for how long the oldest has (zero if none does).
    pub fn set(&self, length: u64, oldest_age: Duration) {
        self.length.set(length as f64);
        self.oldest_age.set(oldest_age);
    }
}

pub(crate) fn restarts(service: &str) -> Counter {
    metrics::describe_counter!(RESTARTS, "Restarts of services after a failure or a panic.");
    counter!(RESTARTS, "service" => SERVICES.admit(service).unwrap_or_else(|| "other".into()))
}

struct LabelValues(Mutex<BTreeSet<String>>);

impl LabelValues {
    const fn new() -> Self {
        Self(Mutex::new(BTreeSet::new()))
    }

    fn admit(&self, value: &str) -> Option<String> {
        let mut known = self.0.lock();
        if known.len() < MOST_LABEL_VALUES {
            known.insert(value.to_owned());
        }
        known.get(value).cloned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_label_admits_only_the_values_that_it_knows() {
        let values = LabelValues::new();
        assert!((0..MOST_LABEL_VALUES).all(|n| values.admit(&n.to_string()).is_some()));
        assert_eq!(values.admit("new"), None);
        assert_eq!(values.admit("7").as_deref(), Some("7"));
    }
}
