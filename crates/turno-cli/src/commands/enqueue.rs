use std::collections::HashMap;
use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use turno::{Enqueued, Kind, NewJob, Queue, Timestamp};
use uuid::Uuid;

use crate::config::Config;
use crate::input::{json_lines, time};
use crate::output::{note, progress};
use crate::session::Session;

const EXAMPLES: &str = r#"Examples:
  turno enqueue resize '{"image": "cat.png"}'
  turno enqueue remind '{"user": 7}' --in 30m --unique user-7
  turno enqueue report --at '2027-01-02 09:00 America/Sao_Paulo'
  turno enqueue resize --file images.jsonl --once january

With --file, --once and --unique give each line its own key, made from KEY and the line's text.
So the same import can be run twice, and no line counts as a duplicate of another in the file."#;

/// Add a job, or one for each line of a file, and print the ids
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, allow_negative_numbers = true)]
pub(crate) struct Enqueue {
    /// The kind of job
    kind: Kind,

    /// The payload
    #[arg(value_name = "JSON", default_value = "{}")]
    payload: String,

    /// Take payloads from this JSON Lines file, or from standard input for `-`: all of them or none
    #[arg(long, value_name = "FILE", conflicts_with = "payload")]
    file: Option<PathBuf>,

    /// The queue [default: that of [jobs.KIND], or "default"]
    #[arg(long)]
    queue: Option<Queue>,

    /// Higher runs first [default: that of [jobs.KIND], or 0]
    #[arg(long, value_name = "N")]
    priority: Option<i16>,

    /// Run after this long, such as 30m or 7d
    #[arg(long = "in", value_name = "DURATION", value_parser = time::duration)]
    delay: Option<Duration>,

    /// Run at this time, which needs a zone or an offset
    #[arg(long, value_name = "TIME", value_parser = time::instant, conflicts_with = "delay")]
    at: Option<Timestamp>,

    /// Add nothing if a job of this kind has had this key in the last 7 days
    #[arg(long, value_name = "KEY", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    once: Option<String>,

    /// Add nothing while an unfinished job of this kind has this key
    #[arg(long, value_name = "KEY", value_parser = clap::builder::NonEmptyStringValueParser::new(), conflicts_with = "once")]
    unique: Option<String>,
}

impl Enqueue {
    pub(crate) async fn run(self, session: &Session) -> Result<()> {
        let jobs = match &self.file {
            Some(path) => self.jobs_in(path, &session.config)?,
            None => vec![self.job(&self.payload, str::to_owned, &session.config)?],
        };
        let client = session.connect().await?;
        let enqueued = {
            let _bar =
                (jobs.len() > 1).then(|| progress::waiting(format!("storing {} jobs", jobs.len())));
            client.enqueue_all(jobs).await?
        };
        // Or the caller would take status 1 to mean that it must enqueue them again.
        (session.output.print_each(&enqueued, |job| job.id.to_string()))
            .context("everything was enqueued, but the ids were not printed")?;
        remark_on(&enqueued)
            .into_iter()
            .chain(session.config.spelling_doubt(&self.kind))
            .for_each(|remark| note(&remark));
        Ok(())
    }

    fn jobs_in(&self, path: &Path, config: &Config) -> Result<Vec<NewJob>> {
        let (name, file) = open(path)?;
        let (mut jobs, mut keys) = (vec![], LineKeys::default());
        let mut is_array = false;
        json_lines::read(&name, file, |line| {
            is_array = line.starts_with('[');
            jobs.push(self.job(line, |key| keys.next(key, line), config)?);
            Ok(())
        })
        .context("nothing was enqueued")?;
        if is_array && jobs.len() == 1 {
            note("the array is one payload; for one job per item, pipe it through `jq -c '.[]'`");
        }
        Ok(jobs)
    }

    /// One checked job, whose key is what `key_from` makes of the KEY that was given.
    fn job(
        &self,
        payload: &str,
        key_from: impl FnOnce(&str) -> String,
        config: &Config,
    ) -> Result<NewJob, turno::Error> {
        let mut job = config.routed_job(&self.kind, payload, self.queue.as_ref(), self.priority);
        if let Some(delay) = self.delay {
            job = job.delay(delay);
        }
        if let Some(time) = self.at {
            job = job.at(time);
        }
        if let Some(key) = &self.once {
            job = job.once(key_from(key));
        } else if let Some(key) = &self.unique {
            job = job.unique(key_from(key));
        }
        job.check()
    }
}

/// The name of the input, and its bytes, which move a progress bar as they are read.
fn open(path: &Path) -> Result<(String, Box<dyn Read>)> {
    if path == "-" {
        let stdin: Box<dyn Read> = match io::stdin() {
            typed if typed.is_terminal() => Box::new(typed),
            piped => Box::new(progress::reading(None).wrap_read(piped)),
        };
        return Ok(("standard input".into(), stdin));
    }
    let name = path.display().to_string();
    let file = File::open(path).with_context(|| format!("cannot read {name}"))?;
    let length = file.metadata().ok().map(|file| file.len()).filter(|&length| length > 0);
    Ok((name, Box::new(progress::reading(length).wrap_read(file))))
}

/// Keys for the lines of one file: all different, and the same again however the file is reordered or extended.
#[derive(Default)]
struct LineKeys {
    times_seen: HashMap<Uuid, u64>,
}

impl LineKeys {
    fn next(&mut self, key: &str, line: &str) -> String {
        let digest = Uuid::new_v5(&Uuid::NAMESPACE_OID, line.trim().as_bytes());
        let times_seen = self.times_seen.entry(digest).or_default();
        *times_seen += 1;
        format!("{key}:{}:{times_seen}", digest.simple())
    }
}

fn remark_on(enqueued: &[Enqueued]) -> Option<String> {
    match (enqueued.iter().filter(|job| job.duplicate).count(), enqueued.len()) {
        (_, 0) => Some("the input has no lines, so nothing was enqueued".into()),
        (0, _) => None,
        (_, 1) => Some("that job already holds the key, so nothing was added".into()),
        (duplicates, all) => Some(format!(
            "{duplicates} of the {all} lines had been enqueued before, and were not added again"
        )),
    }
}
