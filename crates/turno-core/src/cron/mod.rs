//! Cron expressions, as crontab, Hangfire and Quartz write them.
//!
//! `parse` turns text into a `Pattern`, which knows only the calendar and the wall clock. `clock` turns its matches
//! into instants, across a zone's changes of offset.

mod clock;
mod days;
mod dialect;
mod field;
mod parse;
mod pattern;
#[cfg(test)]
mod tests;
mod zone;

use std::fmt;
use std::iter::successors;

use serde::{Deserialize, Serialize};

pub use self::dialect::CronDialect;
use self::pattern::Pattern;
pub use self::zone::Zone;
use crate::{Error, Timestamp};

/// A cron expression in a time zone.
///
/// A time that the clocks skip fires once, at the end of the gap. In a repeated hour a fixed time fires in the first
/// pass only, and an expression with a `*`, range or step in its second, minute or hour fires in both.
///
/// ```
/// use turno_core::Cron;
///
/// let first_weekday = Cron::new("0 9 1W * *", "Europe/Lisbon")?;
/// let next = first_weekday.next_after("2027-04-15T00:00:00Z".parse()?);
/// assert_eq!(next, Some("2027-05-03T09:00:00+01:00".parse()?));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Written")]
pub struct Cron {
    expression: String,
    dialect: CronDialect,
    zone: Zone,
    #[serde(skip)]
    pattern: Pattern,
}

impl Cron {
    /// Reads an expression of any dialect, in an IANA time zone such as `America/Sao_Paulo` or `UTC`.
    ///
    /// # Errors
    ///
    /// If the zone is unknown, the expression is invalid, or two dialects would read it differently. For the last, use
    /// [`in_dialect`](Self::in_dialect).
    pub fn new(expression: &str, zone: &str) -> Result<Self, Error> {
        Self::read(expression, None, Zone::new(zone)?)
    }

    /// Reads an expression as `dialect` does.
    ///
    /// # Errors
    ///
    /// If the zone is unknown or the expression is invalid.
    pub fn in_dialect(expression: &str, zone: &str, dialect: CronDialect) -> Result<Self, Error> {
        Self::read(expression, Some(dialect), Zone::new(zone)?)
    }

    /// The first time at which it fires that is strictly later than `time`, if there is one.
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        clock::next_after(&self.pattern, self.zone.rules(), time)
    }

    /// Every time at which it fires that is strictly later than `time`, in order.
    pub fn times_after(&self, time: Timestamp) -> impl Iterator<Item = Timestamp> {
        successors(self.next_after(time), |&time| self.next_after(time))
    }

    /// The expression, with one space between its fields.
    pub fn expression(&self) -> &str {
        &self.expression
    }

    /// The dialect in which it was read.
    pub fn dialect(&self) -> CronDialect {
        self.dialect
    }

    /// Its time zone.
    pub fn zone(&self) -> &Zone {
        &self.zone
    }

    fn read(expression: &str, dialect: Option<CronDialect>, zone: Zone) -> Result<Self, Error> {
        let fields: Vec<_> = expression.split_whitespace().collect();
        let (dialect, pattern) = parse::parse(&fields, dialect)?;
        Ok(Self { expression: fields.join(" "), dialect, zone, pattern })
    }
}

impl fmt::Display for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.expression, self.zone)
    }
}

impl fmt::Debug for Cron {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cron")
            .field(&self.expression)
            .field(&self.zone)
            .field(&self.dialect)
            .finish()
    }
}

#[derive(Deserialize)]
struct Written {
    expression: String,
    dialect: Option<CronDialect>,
    #[serde(default)]
    zone: Zone,
}

impl TryFrom<Written> for Cron {
    type Error = Error;

    fn try_from(written: Written) -> Result<Self, Error> {
        Self::read(&written.expression, written.dialect, written.zone)
    }
}
