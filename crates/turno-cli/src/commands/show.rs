use anyhow::Result;
use turno::{Attempt, JobDetails, JobId};

use crate::output::{fields, text};
use crate::session::Session;

const EXAMPLES: &str = "Examples:
  turno show 019b7f3a-5c1e-7d42-9a6b-3f8e2c41d7b5
  turno show 019b7f3a-5c1e-7d42-9a6b-3f8e2c41d7b5 --json | jq .output";

/// Show one job, with its output, history and logs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Show {
    /// The job's id
    id: JobId,
}

impl Show {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let details = session.connect().await?.details(self.id).await?;
        session.output.print(&details, describe)
    }
}

fn describe(JobDetails { job, progress, history, .. }: &JobDetails) -> String {
    let cancelling = if job.cancel_requested { ", cancelling" } else { "" };
    fields([
        ("id", Some(job.id.to_string())),
        ("kind", Some(job.kind.to_string())),
        ("queue", Some(job.queue.to_string())),
        ("priority", Some(job.priority.to_string())),
        ("state", Some(format!("{}{cancelling}", job.state))),
        ("attempts", Some(job.attempts.to_string())),
        ("key", job.key.as_ref().map(|key| key.value().to_owned())),
        (
            "schedule",
            job.tick.as_ref().map(|tick| format!("{}, for {}", tick.schedule, text::time(tick.at))),
        ),
        ("created", Some(text::time(job.created_at))),
        ("due", job.due_at.map(text::time)),
        ("ended", job.ended_at.map(text::time)),
        ("progress", progress.map(|progress| format!("{} of {}", progress.done, progress.total))),
        ("payload", Some(job.payload.to_string())),
        ("output", job.output.as_ref().map(ToString::to_string)),
        ("history", history.iter().map(describe_run).reduce(|runs, run| runs + "\n" + &run)),
    ])
}

fn describe_run(run: &Attempt) -> String {
    let took = run.ended_at.and_then(|end| end.duration_since(run.started_at).try_into().ok());
    let took = took.map(|took| format!(" after {}", text::length(took))).unwrap_or_default();
    let started = text::time(run.started_at);
    let heading =
        format!("{started} attempt {} on {}: {}{took}", run.attempt, run.server, run.outcome);
    let notes = fields([("  error", run.error.clone()), ("  log", run.log.clone())]);
    if notes.is_empty() { heading } else { format!("{heading}\n{notes}") }
}
