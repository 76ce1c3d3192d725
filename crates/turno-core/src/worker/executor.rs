use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tokio::sync::mpsc;
use tracing::Instrument;
use turno_host::Delivery;
use turno_host::metrics::RunMetrics;
use turno_host::runner::{Ending, Work, panic_message};

use super::middleware::Middleware;
use super::outbox::Ended;
use super::registry::{Registered, Registry};
use super::{CurrentJob, DeadJob, Next, on_dead};
use crate::outcome::{Fate, Report};
use crate::{Kind, Outcome};

/// Runs one claimed job in a slot, and reports how it ended.
pub(super) struct Executor {
    registry: Registry,
    middleware: Arc<[Middleware]>,
    metrics: HashMap<Kind, RunMetrics>,
    ended: mpsc::UnboundedSender<Ended>,
}

impl Work for Executor {
    type Item = CurrentJob;

    async fn run(&self, job: CurrentJob) {
        let (control, host) = (&job.0.control, &job.0.batch.host);
        let may_start =
            !host.is_stopping() && !host.is_paused() && !control.out_of_time().is_raised();
        let report = match self.registry.get(job.kind()) {
            Some(handler) if may_start => {
                // At this level the span is there under any filter that lets a failure through.
                let span = tracing::error_span!("job", id = %job.id(), kind = %job.kind(), attempt = job.0.attempt());
                self.execute(&job, handler).instrument(span).await
            }
            _ => Report::unstarted(job.0.batch.clock.now()),
        };
        // If the dispatcher is gone, so is the lease, and a peer recovers the job.
        drop(self.ended.send(Ended::new(job, report)));
    }
}

impl Executor {
    pub(super) fn new(registry: Registry, ended: mpsc::UnboundedSender<Ended>) -> Self {
        let instruments = |kind: Kind| (kind.clone(), RunMetrics::new(kind.as_str()));
        let metrics = registry.kinds().into_iter().map(instruments).collect();
        Self { metrics, middleware: registry.middleware.clone().into(), registry, ended }
    }

    async fn execute(&self, job: &CurrentJob, handler: &Registered) -> Report {
        let (run, options) = (&*job.0, job.0.options());
        let policy = options.policy.or(handler.policy).or(self.registry.default_policy);
        let started_at = run.batch.clock.now();
        let waited = started_at.duration_since(run.job.status.at).try_into().unwrap_or_default();
        let measured = self.metrics.get(job.kind()).map(|metrics| metrics.begin(waited));
        let handling = async {
            Next::start(job.clone(), &handler.call, &self.middleware).await?;
            Ok(run.journal.lock().output.take())
        };
        let ending = run.control.supervise(policy.timeout, handling).await;
        if let Some(measured) = measured {
            measured.end(&ending);
        }

        let ended_at = run.batch.clock.now();
        let report_of =
            |ending| Report::of_run(ending, run.attempt(), &policy, started_at, ended_at);
        // Printing and dropping an error run the user's code too.
        let mut report = catch_unwind(AssertUnwindSafe(|| report_of(ending)))
            .unwrap_or_else(|panic| report_of(Ending::Panicked(panic_message(&*panic))));
        log(&report);
        if report.fate == Fate::Die && !options.follows_death {
            report.on_death = on_dead::follow_ups(&self.registry.on_dead, &dead(job, &report));
        }
        let mut journal = run.journal.lock();
        report.attachments = journal.attachments(run.job.status.runs);
        // Kept after a failure too, because the handler may have completed the job in a transaction.
        report.on_success = std::mem::take(&mut journal.on_success);
        report
    }
}

fn dead(job: &CurrentJob, report: &Report) -> DeadJob {
    let (kind, queue, error) =
        (job.kind().clone(), job.queue().clone(), report.error.clone().unwrap_or_default());
    DeadJob { id: job.id(), kind, queue, attempts: job.0.attempt(), error }
}

fn log(report: &Report) {
    let error = report.error.as_deref();
    match (report.outcome, report.fate) {
        (_, Fate::Succeed) => tracing::debug!("job succeeded"),
        (_, Fate::Die) => tracing::error!(error, "job is dead"),
        (Some(Outcome::Snoozed), Fate::RunAfter(delay)) => {
            tracing::debug!("job snoozed for {delay:.1?}")
        }
        (_, Fate::RunAfter(delay)) => tracing::warn!(error, "job failed; retrying in {delay:.1?}"),
        (_, Fate::Cancel | Fate::Return) => tracing::info!("job was interrupted"),
    }
}
