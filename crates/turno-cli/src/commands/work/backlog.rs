//! What `--until-empty` tells of the backlog, while it runs and at its end.

use std::convert::Infallible;
use std::time::Duration;

use turno::{Client, Counts, JobState, Stats};

use crate::output::progress;

const REDRAW_EVERY: Duration = Duration::from_millis(500);

/// Draws the progress of the whole store, since other workers may share the backlog, until it is dropped.
pub(super) async fn show_progress(client: &Client) -> Infallible {
    let bar = progress::working();
    let mut most = 0;
    while !bar.is_hidden() {
        tokio::time::sleep(REDRAW_EVERY).await;
        // The worker reports a store that fails.
        if let Ok(Stats { counts, .. }) = client.stats().await {
            let left = counts.of(JobState::Ready) + counts.of(JobState::Running);
            most = left.max(most);
            bar.set_length(most);
            bar.set_position(most - left);
        }
    }
    std::future::pending().await
}

pub(super) fn describe_remains(stats: &Stats) -> String {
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
