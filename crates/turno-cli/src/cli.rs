//! The grammar of the command line. Wrong usage ends here, with status 2.

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::commands::{
    bench, cancel, cron, delete, enqueue, health, init, jobs, migrate, retry, schedules, show,
    stats, work,
};
use crate::session::{Globals, Session};

const EXAMPLES: &str = r#"Example:
  turno init
  turno enqueue greet '{"name": "Ada"}'
  turno work --until-empty
  turno jobs

Exit status: 0 done, 1 failed, 2 wrong usage."#;

/// Durable background jobs for any language
#[derive(Parser)]
#[command(name = "turno", version, after_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Command {
    Init(init::Init),
    Enqueue(enqueue::Enqueue),
    Work(work::Work),
    Jobs(jobs::Jobs),
    Show(show::Show),
    Stats(stats::Stats),
    Retry(retry::Retry),
    Cancel(cancel::Cancel),
    Delete(delete::Delete),
    Schedules(schedules::Schedules),
    Cron(cron::Cron),
    Health(health::Health),
    #[cfg(unix)]
    Service(crate::commands::service::Service),
    Migrate(migrate::Migrate),
    Bench(bench::Bench),
    #[command(hide = true, name = bench::drain::SUBCOMMAND)]
    BenchWorker(bench::drain::WorkerProcess),
    /// Starts and ends the commands of the worker that started it
    #[cfg(unix)]
    #[command(hide = true, name = crate::process::guardian::SUBCOMMAND)]
    Guardian,
}

impl Cli {
    pub(crate) fn run(self) -> Result<()> {
        let Self { command, globals } = self;
        match command {
            Command::Init(init) => init.run(&globals),
            Command::Enqueue(enqueue) => in_session(&globals, async |it| enqueue.run(it).await),
            Command::Work(work) => in_session(&globals, async |it| work.run(it).await),
            Command::Jobs(jobs) => in_session(&globals, async |it| jobs.run(it).await),
            Command::Show(show) => in_session(&globals, async |it| show.run(it).await),
            Command::Stats(stats) => in_session(&globals, async |it| stats.run(it).await),
            Command::Retry(retry) => in_session(&globals, async |it| retry.run(it).await),
            Command::Cancel(cancel) => in_session(&globals, async |it| cancel.run(it).await),
            Command::Delete(delete) => in_session(&globals, async |it| delete.run(it).await),
            Command::Schedules(schedules) => {
                in_session(&globals, async |it| schedules.run(it).await)
            }
            Command::Cron(cron) => cron.run(&globals.output()),
            Command::Health(health) => health.run(&globals),
            #[cfg(unix)]
            Command::Service(service) => service.run(&globals),
            Command::Migrate(migrate) => in_session(&globals, async |it| migrate.run(it).await),
            Command::Bench(bench) => in_session(&globals, async |it| bench.run(it).await),
            Command::BenchWorker(worker) => worker.run(),
            #[cfg(unix)]
            Command::Guardian => crate::process::guardian::run(),
        }
    }
}

fn in_session(globals: &Globals, command: impl AsyncFnOnce(&Session) -> Result<()>) -> Result<()> {
    let session = Session::new(globals)?;
    tokio::runtime::Runtime::new()?.block_on(command(&session))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_shows_an_example_of_itself() {
        Cli::command().debug_assert();
        for command in Cli::command().get_subcommands().filter(|command| !command.is_hide_set()) {
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(examples.contains(&format!("  turno {}", command.get_name())), "{examples}");
        }
    }
}
