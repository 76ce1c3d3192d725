//! `--until-empty`, and what it tells of the backlog while it runs and at its end.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use turno::{Client, Counts, Host, JobState, Stats};

use crate::output::{Output, progress, text};

const REDRAW_EVERY: Duration = Duration::from_millis(500);

/// Fails if the host's `time_limit` stopped it with jobs left, so that no script takes that for an empty backlog.
pub(super) async fn work_off(
    host: Host,
    time_limit: Option<Duration>,
    client: &Client,
    output: &Output,
) -> Result<()> {
    let (lifetime, began) = (host.lifetime(), Instant::now());
    let worked_for = async {
        lifetime.stopping().await;
        began.elapsed()
    };
    let (ended, worked_for) = tokio::select! {
        both = async { tokio::join!(host.run_until_empty(), worked_for) } => both,
        never = show_progress(client) => match never {},
    };
    ended?;
    let stats = client.stats().await?;
    output.print(&stats, describe_remains)?;
    let unfinished = [JobState::Ready, JobState::Running, JobState::Scheduled];
    if let Some(limit) = time_limit.filter(|&limit| worked_for >= limit)
        && unfinished.into_iter().any(|state| stats.counts.of(state) > 0)
    {
        bail!(
            "the time limit of {} passed with jobs left; run again, or raise it",
            text::length(limit)
        );
    }
    Ok(())
}

/// Draws the progress of the whole store, since other workers may share the backlog, until it is dropped.
async fn show_progress(client: &Client) -> Infallible {
    let bar = progress::working();
    let mut most = 0;
    while !bar.is_hidden() {
        tokio::time::sleep(REDRAW_EVERY).await;
        // The worker reports a store that fails.
        if let Ok(Stats { counts, .. }) = client.stats().await {
            let left = counts.of(JobState::Ready) + counts.of(JobState::Running);
            most = left.max(most);
            progress::advance(&bar, most - left, most);
        }
    }
    std::future::pending().await
}

fn describe_remains(stats: &Stats) -> String {
    let mut lines = vec![match remaining(&stats.counts) {
        states if states.is_empty() => "Nothing remains.".to_owned(),
        states => format!("Remaining: {}.", states.join(", ")),
    }];
    lines.extend(stats.unserved.iter().map(|unserved| {
        format!(
            "  {} ready of kind `{}` in queue `{}`",
            unserved.ready, unserved.kind, unserved.queue
        )
    }));
    lines.join("\n")
}

/// Dead jobs count, because they wait for a person.
fn remaining(counts: &Counts) -> Vec<String> {
    let remains = |state: &JobState| {
        (!state.has_ended() || *state == JobState::Dead) && counts.of(*state) > 0
    };
    JobState::ALL
        .into_iter()
        .filter(remains)
        .map(|state| format!("{} {state}", counts.of(state)))
        .collect()
}
