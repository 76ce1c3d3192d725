mod describe;

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Serialize;
use turno::{Client, JobId, Kind, Queue};

use crate::input::schedule::ScheduleOptions;
use crate::input::time;
use crate::output::note;
use crate::session::Session;

const EXAMPLES: &str = r#"Examples:
  turno schedules
  turno schedules set report-7 report '{"tenant": 7}' --cron '0 8 1W * *' --zone Europe/Lisbon
  turno schedules show report-7
  turno schedules pause nightly
  turno schedules check nightly --within 25h"#;

const PAGE: usize = 1_000;

/// List, inspect, create and operate recurring jobs
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Schedules {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the schedules by name; this is the default
    List,
    /// Show a schedule, with its next ticks, its last outcome and its skipped ticks
    Show(Named),
    /// Create a schedule, or replace its whole definition
    Set(Box<Set>),
    /// Remove a schedule; the jobs that it has made stay
    Remove(Named),
    /// Make no jobs until it is resumed
    Pause(Named),
    /// Go on with the next tick; those of the pause are skipped
    Resume(Named),
    /// Enqueue its job now, and print the id
    Trigger(Named),
    /// Exit with status 1 unless one of its jobs has succeeded lately
    Check {
        #[command(flatten)]
        schedule: Named,
        /// How lately, such as 25h
        #[arg(long, value_name = "DURATION", value_parser = time::duration)]
        within: Duration,
    },
}

#[derive(clap::Args)]
struct Named {
    /// The schedule's name
    name: String,
}

#[derive(clap::Args)]
#[command(allow_negative_numbers = true)]
struct Set {
    /// The schedule's name
    name: String,

    /// The kind of its jobs
    kind: Kind,

    /// Their payload
    #[arg(value_name = "JSON", default_value = "{}")]
    payload: String,

    #[command(flatten)]
    options: ScheduleOptions,

    /// The queue [default: that of [jobs.KIND], or "default"]
    #[arg(long)]
    queue: Option<Queue>,

    /// Higher runs first [default: that of [jobs.KIND], or 0]
    #[arg(long, value_name = "N")]
    priority: Option<i16>,
}

#[derive(Serialize)]
struct Done {
    name: String,
    result: &'static str,
}

#[derive(Serialize)]
struct Triggered {
    name: String,
    id: JobId,
}

impl Schedules {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let (client, output) = (session.connect().await?, &session.output);
        let (result, name) = match self.command.unwrap_or(Command::List) {
            Command::List => return list(&client, session).await,
            Command::Set(set) => return set.run(&client, session).await,
            Command::Show(Named { name }) => {
                return output.print(&client.schedule(&name).await?, describe::in_full);
            }
            Command::Trigger(Named { name }) => {
                let id = client.trigger_schedule(&name).await?;
                return output.print(&Triggered { name, id }, |job| job.id.to_string());
            }
            Command::Remove(Named { name }) => {
                (client.remove_schedule(&name).await.map(|()| "removed")?, name)
            }
            Command::Pause(Named { name }) => {
                (client.pause_schedule(&name).await.map(|()| "paused")?, name)
            }
            Command::Resume(Named { name }) => {
                (client.resume_schedule(&name).await.map(|()| "resumed")?, name)
            }
            Command::Check { schedule: Named { name }, within } => {
                (client.check_schedule(&name, within).await.map(|()| "healthy")?, name)
            }
        };
        output.print(&Done { name, result }, |done| format!("{} {}", done.name, done.result))
    }
}

impl Set {
    async fn run(self, client: &Client, session: &Session) -> Result<()> {
        let config = &session.config;
        ensure!(
            !config.schedules.contains_key(&self.name),
            "{} declares `{}`, and the next `turno work` would undo this; change it there",
            config.source.path().display(),
            self.name
        );
        let job = config.routed_job(&self.kind, &self.payload, self.queue.as_ref(), self.priority);
        client.set_schedule(&self.name, self.options.schedule()?, job).await?;
        config.spelling_doubt(&self.kind).iter().for_each(|doubt| note(doubt));
        session.output.print(&client.schedule(&self.name).await?, describe::in_full)
    }
}

async fn list(client: &Client, Session { output, config, .. }: &Session) -> Result<()> {
    let (mut table, mut after, mut listed) = (describe::table(), None, 0);
    loop {
        let page = client.schedules(after.as_deref(), PAGE).await?;
        for name in &page.unreadable {
            note(&format!("`{name}` cannot be read by this version; set it again, or remove it"));
        }
        listed += page.schedules.len();
        if output.is_json() {
            output.json(&page.schedules)?;
        } else {
            page.schedules.iter().for_each(|schedule| table.push(describe::row(schedule)));
        }
        after = page.next;
        if after.is_none() || output.is_closed() {
            break;
        }
    }
    if listed == 0 {
        let file = config.source.path().display();
        note(&format!(
            "the store has no schedules; those in {file} appear once `turno work` has run"
        ));
    }
    output.text((listed > 0 && !output.is_json()).then(|| table.to_string()))
}
