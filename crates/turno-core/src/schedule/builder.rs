use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use jiff::SignedDuration;
use jiff::civil::Date;
use jiff::fmt::serde::unsigned_duration::friendly::compact::required as in_words;
use serde::{Deserialize, Serialize};

use super::{Missed, Overlap};
use crate::{Cron, Error, Timestamp, Zone};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
const LONGEST_INTERVAL: Duration = Duration::from_hours(100 * 366 * 24);
const LONGEST_JITTER: Duration = Duration::from_hours(24);
const MAX_EXCLUDED_DATES: usize = 1_000;

/// When a recurring job runs. A [`Cron`] converts into one.
///
/// Declare it with [`Worker::schedule`](crate::Worker::schedule), or create it at run time with
/// [`Client::set_schedule`](crate::Client::set_schedule). Both report a bad value.
///
/// ```
/// use jiff::civil::date;
/// use turno_core::{Cron, Missed, Schedule};
///
/// let opening_bell = Schedule::cron(Cron::new("30 9 * * MON-FRI", "America/New_York")?)
///     .except([date(2027, 7, 5), date(2027, 12, 24)])
///     .missed(Missed::Skip);
/// # Ok::<(), turno_core::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use = "a schedule does nothing until a worker or a client is given it"]
#[non_exhaustive]
pub struct Schedule {
    /// When its ticks come.
    pub timing: Timing,
    /// No tick is earlier than this.
    pub start: Option<Timestamp>,
    /// Every tick is earlier than this.
    pub end: Option<Timestamp>,
    /// Dates without ticks, in the zone of its timing.
    pub except: BTreeSet<Date>,
    /// Each job is delayed by a random time up to this.
    #[serde(with = "in_words")]
    pub jitter: Duration,
    /// What becomes of ticks that come while no server is up.
    pub missed: Missed,
    /// What becomes of a tick that comes while the job before it is unfinished.
    pub overlap: Overlap,
}

/// The rhythm of a [`Schedule`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Timing {
    /// By a wall clock.
    Cron(Cron),
    /// By elapsed time, whatever wall clocks do.
    Every {
        /// The time between ticks.
        #[serde(with = "in_words")]
        interval: Duration,
        /// The zone of the schedule's excluded dates.
        zone: Zone,
    },
}

impl Schedule {
    /// Ticks whenever `cron` fires.
    pub fn cron(cron: Cron) -> Self {
        Self::with(Timing::Cron(cron))
    }

    /// Ticks once in each `interval`, which is whole milliseconds and at least 100.
    ///
    /// Intervals are counted from the [`start`](Self::start), or else from the beginning of 1970 in UTC. So a restart
    /// never shifts them, and one of 15 minutes ticks on the quarter hours.
    pub fn every(interval: Duration) -> Self {
        Self::every_in(interval, Zone::UTC)
    }

    /// As [`every`](Self::every), with the [excluded dates](Self::except) in `zone` in place of UTC.
    pub fn every_in(interval: Duration, zone: Zone) -> Self {
        Self::with(Timing::Every { interval, zone })
    }

    /// Leaves out the ticks before `time`.
    pub fn start(self, time: Timestamp) -> Self {
        Self { start: Some(time), ..self }
    }

    /// Leaves out the ticks from `time` on.
    pub fn end(self, time: Timestamp) -> Self {
        Self { end: Some(time), ..self }
    }

    /// Leaves out the ticks on these dates, such as holidays. A schedule can have 1,000.
    pub fn except(mut self, dates: impl IntoIterator<Item = Date>) -> Self {
        self.except.extend(dates);
        self
    }

    /// Delays each job by a random time of up to `jitter`, at most a day, so that many schedules with the same ticks
    /// spread their load. The ticks themselves do not move.
    pub fn jitter(self, jitter: Duration) -> Self {
        Self { jitter, ..self }
    }

    /// Sets what becomes of ticks that come while no server is up. By default they become one job.
    pub fn missed(self, missed: Missed) -> Self {
        Self { missed, ..self }
    }

    /// Sets what becomes of a tick that comes while the previous job is unfinished. By default it waits.
    pub fn overlap(self, overlap: Overlap) -> Self {
        Self { overlap, ..self }
    }

    fn with(timing: Timing) -> Self {
        Self {
            timing,
            start: None,
            end: None,
            except: BTreeSet::new(),
            jitter: Duration::ZERO,
            missed: Missed::default(),
            overlap: Overlap::default(),
        }
    }

    /// Reports a bad value now. An end that has passed is none, or a program would one day fail to start.
    ///
    /// # Errors
    ///
    /// If a setting is past its limit, the end is not after the start, or no date matches the expression.
    pub fn check(&self) -> Result<(), Error> {
        self.timing.check()?;
        let refuse = |what, reason: String| Err(Error::invalid(what, reason));
        if let Some((start, end)) = self.start.zip(self.end).filter(|(start, end)| end <= start) {
            return refuse("end", format!("{end} is not later than the start, {start}"));
        }
        if self.except.len() > MAX_EXCLUDED_DATES {
            let dates = self.except.len();
            return refuse("excluded dates", format!("{dates} are more than the limit of 1,000"));
        }
        let longest_jitter = match self.timing {
            Timing::Every { interval, .. } => interval.min(LONGEST_JITTER),
            Timing::Cron(_) => LONGEST_JITTER,
        };
        if self.jitter > longest_jitter {
            let (jitter, longest) = (words(self.jitter), words(longest_jitter));
            return refuse("jitter", format!("{jitter} is too long; use at most {longest}"));
        }
        match self.missed {
            Missed::CatchUp(cap) if !(1..=Missed::MAX_CAP).contains(&cap) => {
                refuse("catch-up cap", format!("{cap} is not between 1 and 1,000"))
            }
            _ => Ok(()),
        }
    }
}

impl From<Cron> for Schedule {
    fn from(cron: Cron) -> Self {
        Self::cron(cron)
    }
}

impl Timing {
    /// Its time zone.
    pub fn zone(&self) -> &Zone {
        match self {
            Self::Cron(cron) => cron.zone(),
            Self::Every { zone, .. } => zone,
        }
    }

    fn check(&self) -> Result<(), Error> {
        match self {
            Self::Cron(cron) if cron.next_after(Timestamp::UNIX_EPOCH).is_none() => {
                let reason = format!(
                    "{:?} never fires, because no date matches it; check its day and month fields",
                    cron.expression()
                );
                Err(Error::invalid("cron expression", reason))
            }
            Self::Every { interval, .. }
                if !(SHORTEST_INTERVAL..=LONGEST_INTERVAL).contains(interval)
                    || interval.subsec_nanos() % 1_000_000 != 0 =>
            {
                let reason = format!(
                    "{} is not whole milliseconds from 100 ms to 100 years",
                    words(*interval)
                );
                Err(Error::invalid("interval", reason))
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cron(cron) => cron.fmt(f),
            Self::Every { interval, .. } => write!(f, "every {}", words(*interval)),
        }
    }
}

/// Such as `1h 30m`.
pub(crate) fn words(duration: Duration) -> String {
    format!("{:#}", SignedDuration::try_from(duration).unwrap_or(SignedDuration::MAX))
}
