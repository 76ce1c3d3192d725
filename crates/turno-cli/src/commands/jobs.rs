use anyhow::Result;
use console::truncate_str;
use turno::{JobFilter, JobInfo, JobState, Kind, Queue, Timestamp};

use crate::input::time;
use crate::output::{Table, note, text};
use crate::session::Session;

/// Few enough that their payloads fit in memory.
const PAGE: usize = 200;

/// How many columns of a payload or an error the table shows.
const EXCERPT_WIDTH: usize = 40;

/// What a narrow terminal goes without, first to last.
const SPARE_COLUMNS: [&str; 5] = ["attempts", "queue", "time", "payload", "error"];

const EXAMPLES: &str = "Examples:
  turno jobs --state dead --since 2h
  turno jobs --kind resize --search cat.png --json";

/// List jobs, latest first
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Jobs {
    /// Only this state: scheduled, waiting, ready, running, succeeded, dead or cancelled
    #[arg(long)]
    state: Option<JobState>,

    /// Only this kind
    #[arg(long)]
    kind: Option<Kind>,

    /// Only this queue
    #[arg(long)]
    queue: Option<Queue>,

    /// Only jobs with this key
    #[arg(long)]
    key: Option<String>,

    /// Only jobs that ended, or are due, since this time or this long ago, such as 2h
    #[arg(long, value_name = "TIME", value_parser = time::instant_or_ago)]
    since: Option<Timestamp>,

    /// Only jobs whose payload contains this text, in any letter case
    #[arg(long, value_name = "TEXT")]
    search: Option<String>,

    /// The most jobs to list
    #[arg(long, value_name = "N", default_value = "100")]
    limit: std::num::NonZeroUsize,
}

impl Jobs {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let Self { state, kind, queue, key, since, search, limit } = self;
        let (client, output, limit) =
            (session.connect_to_look().await?, &session.output, limit.get());
        let mut filter =
            JobFilter { state, kind, queue, key, since, search, ..JobFilter::default() };
        let mut table =
            Table::new(["id", "kind", "queue", "state", "attempts", "time", "payload", "error"]);

        let mut listed = 0;
        let may_be_more = loop {
            filter.limit = Some(PAGE.min(limit - listed));
            let page = client.list(&filter).await?;
            if output.is_json() {
                output.json(&page.jobs)?;
            } else {
                page.jobs.iter().for_each(|job| table.push(row(job)));
            }
            (listed, filter.after) = (listed + page.jobs.len(), page.next);
            if page.next.is_none() || output.is_closed() {
                break false;
            }
            if listed == limit {
                break true;
            }
        };

        if !output.is_json() {
            table.fit_terminal(&["payload", "error"], &SPARE_COLUMNS);
            output.text([if listed == 0 { "No jobs.".into() } else { table.to_string() }])?;
        }
        if may_be_more {
            note(&format!("these are the latest {limit}; raise --limit for more"));
        }
        Ok(())
    }
}

fn row(job: &JobInfo) -> [String; 8] {
    [
        job.id.to_string(),
        job.kind.to_string(),
        job.queue.to_string(),
        job.state.to_string(),
        job.attempts.to_string(),
        job.ended_at.or(job.due_at).map(text::time).unwrap_or_default(),
        excerpt(job.payload.as_str()),
        excerpt(job.error.as_deref().unwrap_or_default()),
    ]
}

fn excerpt(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(8 * EXCERPT_WIDTH)];
    truncate_str(&text::inert(start), EXCERPT_WIDTH, "…").into_owned()
}
