mod backlog;
mod handlers;
mod hosting;

use std::num::{NonZeroU32, NonZeroUsize};
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result};
use turno::{Host, Queue, Worker};

use crate::config::{Config, Queues};
use crate::input::time;
use crate::session::Session;
use handlers::Handlers;
use hosting::Hosting;

const EXAMPLES: &str = "Examples:
  turno work
  turno work --concurrency 4 --until-empty
  turno work --health-http 127.0.0.1:9090 --log-format json
  turno work --queue urgent --queue default     default only while urgent is empty
  turno work --queue mail=3 --queue reports=1   three of mail for each of reports

Ctrl+C or SIGTERM lets the running commands finish, and a second one ends them.";

/// Run the commands of the configuration for the jobs in the store
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Work {
    /// How many commands to run at once [default: that of [worker], or 16]
    #[arg(long, value_name = "N")]
    concurrency: Option<NonZeroUsize>,

    /// Serve this queue; repeat it for more [default: those of [worker], or all]
    #[arg(long = "queue", value_name = "QUEUE[=WEIGHT]")]
    queues: Vec<QueueChoice>,

    /// Exit once none of this worker's jobs is ready, running or due within 10 s, and say what remains
    #[arg(long)]
    until_empty: bool,

    /// How long this worker may be silent before others take its jobs [default: that of [worker], or 12s]
    #[arg(long, value_name = "DURATION", value_parser = time::duration)]
    lease: Option<Duration>,

    #[command(flatten)]
    hosting: Hosting,
}

#[derive(Clone)]
struct QueueChoice {
    queue: Queue,
    weight: Option<NonZeroU32>,
}

impl Work {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let config = &session.config;
        let mut settings = self.hosting.over(config.host());
        // One file can then serve both a lasting worker and a run from cron.
        settings.time_limit = settings.time_limit.filter(|_| self.until_empty);
        settings.log.install().with_context(|| match settings.log == config.host().log {
            true => config.source.path().display().to_string(),
            false => "with --log-format or --log-filter".into(),
        })?;
        let handlers = Handlers::find(config, &session.store)?;
        let client = session.connect().await?;
        let worker = handlers.add_to(self.configure(Worker::new(&client), config))?;

        let host = Host::new("turno").settings(&settings).service(worker);
        if self.until_empty {
            backlog::work_off(host, settings.time_limit, &client, &session.output).await
        } else {
            Ok(host.run().await?)
        }
    }

    fn configure(&self, mut worker: Worker, config: &Config) -> Worker {
        if let Some(concurrency) =
            self.concurrency.map(NonZeroUsize::get).or(config.worker.concurrency())
        {
            worker = worker.concurrency(concurrency);
        }
        if let Some(lease) = self.lease.or(config.worker.lease()) {
            worker = worker.lease(lease);
        }
        worker = match self.chosen_queues().or_else(|| config.worker.queues.clone()) {
            None => worker,
            Some(Queues::Strict(queues)) => worker.queues(queues.iter().map(Queue::as_str)),
            Some(Queues::Weighted(queues)) => worker.weighted_queues(
                queues.iter().map(|(queue, weight)| (queue.as_str(), weight.get())),
            ),
        };
        worker.retention(config.worker.retention())
    }

    /// One weight makes them all weighted, and the default weight is 1.
    fn chosen_queues(&self) -> Option<Queues> {
        let choices = self.queues.iter().cloned();
        if self.queues.iter().any(|choice| choice.weight.is_some()) {
            let weighted =
                |choice: QueueChoice| (choice.queue, choice.weight.unwrap_or(NonZeroU32::MIN));
            return Some(Queues::Weighted(choices.map(weighted).collect()));
        }
        (!self.queues.is_empty())
            .then(|| Queues::Strict(choices.map(|choice| choice.queue).collect()))
    }
}

impl FromStr for QueueChoice {
    type Err = turno::Error;

    fn from_str(text: &str) -> Result<Self, turno::Error> {
        let Some((queue, weight)) = text.rsplit_once('=') else {
            return Ok(Self { queue: text.parse()?, weight: None });
        };
        let refusal =
            |_| turno::Error::invalid("weight", "write a whole number from 1, as in `mail=3`");
        Ok(Self { queue: queue.parse()?, weight: Some(weight.parse().map_err(refusal)?) })
    }
}
