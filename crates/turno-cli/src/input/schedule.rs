//! A schedule as people write it, in turno.toml or in options.

use std::time::Duration;

use anyhow::{Result, anyhow, bail, ensure};
use jiff::civil::Date;
use turno::{Cron, CronDialect, Missed, Overlap, Schedule, Timestamp, Zone};

use super::time;

#[derive(clap::Args)]
pub(crate) struct ScheduleOptions {
    /// When it ticks, such as '0 3 * * *'
    #[arg(long, value_name = "EXPR", required_unless_present = "every")]
    pub(crate) cron: Option<String>,

    /// How to read the expression: unix, hangfire or quartz [default: any, if they agree]
    #[arg(long, conflicts_with = "every")]
    pub(crate) dialect: Option<CronDialect>,

    /// Tick at this interval, such as 15m, counted from the start or else from 1970
    #[arg(long, value_name = "DURATION", value_parser = time::duration, conflicts_with = "cron")]
    pub(crate) every: Option<Duration>,

    /// The IANA time zone of the expression, and of times and dates that name none
    #[arg(long, default_value = "UTC")]
    pub(crate) zone: Zone,

    /// No tick before this time
    #[arg(long, value_name = "TIME")]
    pub(crate) start: Option<String>,

    /// No tick from this time on, or after this date
    #[arg(long, value_name = "TIME")]
    pub(crate) end: Option<String>,

    /// No tick on these dates, such as 2027-12-24,2027-12-25
    #[arg(long, value_name = "DATES", value_parser = time::date, value_delimiter = ',')]
    pub(crate) except: Vec<Date>,

    /// Delay each job by a random time up to this
    #[arg(long, value_name = "DURATION", value_parser = time::duration)]
    pub(crate) jitter: Option<Duration>,

    /// For ticks while no server is up: once, skip or 'catch-up N'
    #[arg(long, value_name = "POLICY", default_value = "once")]
    pub(crate) missed: Missed,

    /// For a tick while the previous job is unfinished: queue, skip or allow
    #[arg(long, value_name = "POLICY", default_value = "queue")]
    pub(crate) overlap: Overlap,
}

impl ScheduleOptions {
    pub(crate) fn schedule(&self) -> Result<Schedule> {
        let schedule = match (&self.cron, self.every) {
            (Some(expression), None) => cron(expression, &self.zone, self.dialect)?.into(),
            (None, Some(interval)) => {
                ensure!(self.dialect.is_none(), "`dialect` goes with `cron`, not with `every`");
                Schedule::every_in(interval, self.zone.clone())
            }
            _ => bail!(
                r#"give exactly one of `cron`, such as "0 3 * * *", and `every`, such as "15m""#
            ),
        };
        let mut schedule = (schedule.except(self.except.iter().copied()))
            .jitter(self.jitter.unwrap_or_default())
            .missed(self.missed)
            .overlap(self.overlap);
        schedule.start =
            self.start.as_deref().map(|text| self.bound("start", text, 0)).transpose()?;
        schedule.end = self.end.as_deref().map(|text| self.bound("end", text, 1)).transpose()?;
        schedule.check()?;
        Ok(schedule)
    }

    /// A date alone stands for the beginning of the day that is `days_later`.
    fn bound(&self, what: &str, text: &str, days_later: i64) -> Result<Timestamp> {
        let instant = match time::date(text) {
            Ok(date) => (date.checked_add(jiff::Span::new().days(days_later)))
                .and_then(|date| self.zone.rules().to_timestamp(date.into()))
                .map_err(|_| format!("{date} is too far away; leave it out to have no {what}")),
            Err(_) => time::instant_in(text, &self.zone),
        };
        instant.map_err(|fault| anyhow!("invalid {what}: {fault}"))
    }
}

pub(crate) fn cron(expression: &str, zone: &Zone, dialect: Option<CronDialect>) -> Result<Cron> {
    Ok(match dialect {
        Some(dialect) => Cron::in_dialect(expression, zone.name(), dialect),
        None => Cron::new(expression, zone.name()),
    }?)
}
