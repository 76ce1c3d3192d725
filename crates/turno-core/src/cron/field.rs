//! The syntax that all fields share: lists of values, ranges and steps.

use super::CronDialect;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

pub(super) const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// What is wrong with an expression, as a clause of its error message.
pub(super) type Fault = String;

/// A set of numbers below 64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Bits(pub(super) u64);

impl Bits {
    pub(super) fn contains(self, number: i8) -> bool {
        self.0 >> number & 1 == 1
    }

    /// The members that are `least` or greater, in order.
    pub(super) fn starting_at(self, least: i8) -> impl Iterator<Item = i8> {
        let mut rest = self.0 & u64::MAX << least;
        std::iter::from_fn(move || {
            let lowest = (rest != 0).then(|| rest.trailing_zeros() as i8);
            rest &= rest.wrapping_sub(1);
            lowest
        })
    }
}

impl<N: Into<i16>> FromIterator<N> for Bits {
    fn from_iter<I: IntoIterator<Item = N>>(numbers: I) -> Self {
        Self(numbers.into_iter().fold(0, |bits, number| bits | 1 << number.into()))
    }
}

/// One field of an expression, and the values that it takes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    name: &'static str,
    pub(super) first: i16,
    last: i16,
    /// After how many values it starts again, if it does. Unix has eight weekday numbers in a cycle of seven.
    cycle: Option<i16>,
    /// The names of the values, from the first.
    names: &'static [&'static str],
}

impl Field {
    pub(super) const SECOND: Self = Self::cyclic("second", 0, 59, &[]);
    pub(super) const MINUTE: Self = Self::cyclic("minute", 0, 59, &[]);
    pub(super) const HOUR: Self = Self::cyclic("hour", 0, 23, &[]);
    pub(super) const DAY: Self = Self::cyclic("day-of-month", 1, 31, &[]);
    pub(super) const MONTH: Self = Self::cyclic("month", 1, 12, &MONTHS);
    pub(super) const YEAR: Self = Self { cycle: None, ..Self::cyclic("year", 1970, 2299, &[]) };

    pub(super) const fn weekday(dialect: CronDialect) -> Self {
        let quartz = Self::cyclic("day-of-week", 1, 7, &WEEKDAYS);
        match dialect {
            CronDialect::Quartz => quartz,
            CronDialect::Unix | CronDialect::Hangfire => Self { first: 0, ..quartz },
        }
    }

    const fn cyclic(name: &'static str, first: i16, last: i16, names: &'static [&str]) -> Self {
        Self { name, first, last, cycle: Some(last - first + 1), names }
    }

    /// Reads each item of a list with `item`, and says in which field a fault lies.
    pub(super) fn list<T>(
        &self,
        text: &str,
        item: impl Fn(&str) -> Result<T, Fault>,
    ) -> Result<Vec<T>, Fault> {
        text.split(',')
            .map(|text| item(&text.to_ascii_uppercase()))
            .collect::<Result<_, _>>()
            .map_err(|fault| format!("in the {} field {text:?}, {fault}", self.name))
    }

    /// The values of a field that has no syntax of its own.
    pub(super) fn values(&self, text: &str, dialect: CronDialect) -> Result<Vec<i16>, Fault> {
        Ok(self.list(text, |item| self.series(item, dialect))?.concat())
    }

    /// The values of `*`, `5` or `5-9`, each with or without a step.
    pub(super) fn series(&self, item: &str, dialect: CronDialect) -> Result<Vec<i16>, Fault> {
        let (range, step) = match item.split_once('/') {
            Some((range, step)) => (range, Some(self.step(step)?)),
            None => (item, None),
        };
        let is_quartz = dialect == CronDialect::Quartz;
        let (start, end) = match range.split_once('-') {
            Some((start, end)) => (self.value(start)?, self.value(end)?),
            None if is_any(range) || is_quartz && range.is_empty() && step.is_some() => {
                (self.first, self.last)
            }
            None => {
                let start = self.value(range)?;
                (start, if step.is_some() { self.last } else { start })
            }
        };
        if is_quartz && step.is_some() && range.contains(char::is_alphabetic) {
            return Err("Quartz versions disagree on a step after a name; list the values".into());
        }

        let wrap = match self.cycle {
            _ if start <= end => 0,
            Some(cycle) => cycle,
            None => return Err(format!("{start} comes after {end}; put the earlier first")),
        };
        let unwrapped = (start..=end + wrap).step_by(step.unwrap_or(1));
        Ok(unwrapped.map(|value| if value > self.last { value - wrap } else { value }).collect())
    }

    /// A number, or a name that is whole or cut to three letters.
    pub(super) fn value(&self, text: &str) -> Result<i16, Fault> {
        let is_named =
            |name: &&str| name.eq_ignore_ascii_case(text) || name[..3].eq_ignore_ascii_case(text);
        if let Some((value, _)) = (self.first..).zip(self.names).find(|(_, name)| is_named(name)) {
            return Ok(value);
        }
        number(text, self.first, self.last).map_err(|fault| match self.names.first() {
            Some(name) => format!("{fault}, or a name such as {}", name[..3].to_uppercase()),
            None => fault,
        })
    }

    fn step(&self, text: &str) -> Result<usize, Fault> {
        let longest = self.cycle.unwrap_or(self.last - self.first);
        match number(text, 1, longest) {
            Ok(step) => Ok(step.unsigned_abs().into()),
            Err(_) if text.parse::<u64>().is_ok_and(|step| step > 0) => Err(format!(
                "a step of {text} does not fit, because steps start again after {longest}; use a \
                 smaller one, or a fixed interval in place of cron"
            )),
            Err(fault) => Err(format!("the step is wrong: {fault}")),
        }
    }
}

pub(super) fn is_any(text: &str) -> bool {
    matches!(text, "*" | "?")
}

pub(super) fn number(text: &str, least: i16, greatest: i16) -> Result<i16, Fault> {
    let is_digits = text.bytes().all(|byte| byte.is_ascii_digit());
    let fault = match text.parse() {
        Ok(number) if is_digits && (least..=greatest).contains(&number) => return Ok(number),
        _ if text.is_empty() => "a value is missing".to_owned(),
        _ if is_digits => format!("{text} is out of range"),
        _ => format!("{text:?} is not a value"),
    };
    Err(format!("{fault}; use {least} to {greatest}"))
}
