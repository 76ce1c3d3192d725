use std::str::FromStr;

use anyhow::{Result, anyhow, ensure};
use serde::Deserialize;
use serde::de::{Deserializer, Error};
use toml::Value;
use turno::{CronDialect, Kind, Missed, NewJob, Overlap, Queue, Schedule, Zone};

use super::Config;
use super::values::Length;
use crate::input::schedule::ScheduleOptions;
use crate::input::time;

/// A `[schedules.NAME]` table.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as [schedules.nightly]")]
pub(crate) struct ScheduleSettings {
    cron: Option<String>,
    dialect: Option<CronDialect>,
    every: Option<Length>,
    #[serde(default)]
    zone: Zone,
    start: Option<TimeText>,
    end: Option<TimeText>,
    #[serde(default)]
    except: Vec<TimeText>,
    jitter: Option<Length>,
    #[serde(default, deserialize_with = "parsed")]
    missed: Missed,
    #[serde(default, deserialize_with = "parsed")]
    overlap: Overlap,
    pub(crate) job: Kind,
    payload: Option<Value>,
    queue: Option<Queue>,
    priority: Option<i16>,
}

/// A time or a date, with or without quotes.
struct TimeText(String);

impl ScheduleSettings {
    pub(super) fn schedule(&self) -> Result<Schedule> {
        let text = |time: &Option<TimeText>| time.as_ref().map(|TimeText(text)| text.clone());
        let date = |TimeText(text): &TimeText| {
            time::date(text).map_err(|fault| anyhow!("invalid `except`: {fault}"))
        };
        let options = ScheduleOptions {
            cron: self.cron.clone(),
            dialect: self.dialect,
            every: self.every.map(|Length(interval)| interval),
            zone: self.zone.clone(),
            start: text(&self.start),
            end: text(&self.end),
            except: self.except.iter().map(date).collect::<Result<_>>()?,
            jitter: self.jitter.map(|Length(jitter)| jitter),
            missed: self.missed,
            overlap: self.overlap,
        };
        options.schedule()
    }

    pub(super) fn new_job(&self, config: &Config) -> Result<NewJob> {
        let payload = self.payload.as_ref().map_or(Ok(serde_json::json!({})), json)?;
        Ok(config.routed_job(&self.job, &payload.to_string(), self.queue.as_ref(), self.priority))
    }
}

fn parsed<'de, D: Deserializer<'de>, T: FromStr<Err = turno::Error>>(
    value: D,
) -> Result<T, D::Error> {
    String::deserialize(value)?.parse().map_err(Error::custom)
}

/// Serde alone would turn a date into a private table, and `nan` into `null`.
fn json(value: &Value) -> Result<serde_json::Value> {
    Ok(match value {
        Value::Array(items) => items.iter().map(json).collect::<Result<_>>()?,
        Value::Table(table) => {
            table.iter().map(|(key, value)| Ok((key, json(value)?))).collect::<Result<_>>()?
        }
        Value::Datetime(time) => time.to_string().into(),
        Value::Float(number) => {
            ensure!(number.is_finite(), "the payload has {number}, which JSON cannot hold");
            (*number).into()
        }
        plain => serde_json::to_value(plain)?,
    })
}

impl<'de> Deserialize<'de> for TimeText {
    fn deserialize<D: Deserializer<'de>>(value: D) -> Result<Self, D::Error> {
        match Value::deserialize(value)? {
            Value::String(text) if text.trim().eq_ignore_ascii_case("now") => {
                Err(Error::custom("`now` would move with every restart; write a time"))
            }
            Value::String(text) => Ok(Self(text)),
            Value::Datetime(time) => Ok(Self(time.to_string())),
            _ => Err(Error::custom(r#"expected a date or a time, such as "2027-01-02 09:00""#)),
        }
    }
}
