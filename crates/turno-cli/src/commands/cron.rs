use std::num::NonZeroUsize;

use anyhow::{Result, anyhow};
use serde::Serialize;
use turno::{CronDialect, Timestamp, Zone};

use crate::input::{schedule, time};
use crate::output::{Output, note, text};

const EXAMPLES: &str = "Examples:
  turno cron next '0 3 * * *' --zone America/Sao_Paulo
  turno cron next '0 0 8 ? * 2' --dialect quartz --from '2027-01-02 09:00 UTC' --count 1";

/// So that a large count needs no memory, and ends when its reader does.
const BATCH: usize = 1_000;

/// Try out a cron expression, without a store
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Cron {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Print the next times at which an expression fires
    #[command(after_help = EXAMPLES)]
    Next(Next),
}

#[derive(clap::Args)]
struct Next {
    /// The expression, in quotes
    #[arg(value_name = "EXPR")]
    expression: String,

    /// The IANA time zone of the expression, and of a --from that names none [default: UTC]
    #[arg(long)]
    zone: Option<Zone>,

    /// Print times strictly after this one
    #[arg(long, value_name = "TIME", default_value = "now")]
    from: String,

    /// How many times
    #[arg(long, value_name = "N", default_value = "5")]
    count: NonZeroUsize,

    /// How to read the expression: unix, hangfire or quartz [default: any, if they agree]
    #[arg(long)]
    dialect: Option<CronDialect>,
}

#[derive(Serialize)]
struct Line {
    time: String,
}

impl Cron {
    pub(crate) fn run(self, output: &Output) -> Result<()> {
        let Command::Next(next) = self.command;
        let from = next.from()?;
        let cron = schedule::cron(&next.expression, &next.zone.unwrap_or_default(), next.dialect)?;

        let mut times = cron.times_after(from).take(next.count.get()).peekable();
        if times.peek().is_none() {
            note(&format!("`{}` never fires after {}", cron.expression(), text::time(from)));
        }
        while times.peek().is_some() && !output.is_closed() {
            let line = |time| Line { time: text::local_time(time, cron.zone()) };
            let lines: Vec<_> = times.by_ref().take(BATCH).map(line).collect();
            output.print_each(&lines, |line| line.time.clone())?;
        }
        Ok(())
    }
}

impl Next {
    fn from(&self) -> Result<Timestamp> {
        match &self.zone {
            Some(zone) => time::instant_in(&self.from, zone),
            None => time::instant(&self.from),
        }
        .map_err(|fault| anyhow!("invalid --from: {fault}"))
    }
}
