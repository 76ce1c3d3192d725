use anyhow::Result;
use turno::{Counts, JobState, Unserved};

use crate::output::{Table, text};
use crate::session::Session;

/// Count the jobs in each state and queue, and name the kinds that no worker serves
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  turno stats\n  turno stats --json | jq .dead")]
pub(crate) struct Stats;

impl Stats {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        session.output.print(&session.connect_to_look().await?.stats().await?, describe)
    }
}

fn describe(stats: &turno::Stats) -> String {
    let headings =
        ["queue"].into_iter().chain(JobState::ALL.map(JobState::as_str)).chain(["oldest ready"]);
    let mut table = Table::new(headings).numbers_from(1);
    for (name, queue) in &stats.queues {
        table.push(row(name.as_str(), &queue.counts).chain(queue.oldest_ready.map(text::length)));
    }
    if stats.queues.len() != 1 {
        table.push(row("(all)", &stats.counts));
    }
    let empty = JobState::ALL.into_iter().filter(|&state| stats.counts.of(state) == 0);
    table.fit_terminal(&[], &empty.map(JobState::as_str).collect::<Vec<_>>());
    let unserved = stats.unserved.iter().map(|Unserved { queue, kind, ready, .. }| {
        format!(
            "\nUnserved: no running worker takes `{kind}` from queue `{queue}` ({ready} ready)."
        )
    });
    let gap = if stats.unserved.is_empty() { "" } else { "\n" };
    format!("{table}{gap}{}", unserved.collect::<String>())
}

fn row(name: &str, counts: &Counts) -> impl Iterator<Item = String> {
    [name.to_owned()].into_iter().chain(JobState::ALL.map(|state| counts.of(state).to_string()))
}
