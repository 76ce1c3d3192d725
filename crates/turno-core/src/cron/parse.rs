//! Reads an expression in one dialect, or in all that could have written it.

use super::CronDialect;
use super::days::Days;
use super::field::{Fault, Field, is_any};
use super::pattern::Pattern;
use crate::Error;

const MAX_BYTES: usize = 1_000;

/// With the second first, and Sunday by name, so that no dialect matters.
const MACROS: [(&str, &str); 9] = [
    ("@yearly", "0 0 0 1 1 *"),
    ("@annually", "0 0 0 1 1 *"),
    ("@monthly", "0 0 0 1 * *"),
    ("@weekly", "0 0 0 * * SUN"),
    ("@daily", "0 0 0 * * *"),
    ("@midnight", "0 0 0 * * *"),
    ("@hourly", "0 0 * * * *"),
    ("@every_minute", "0 * * * * *"),
    ("@every_second", "* * * * * *"),
];

type Reading = (CronDialect, Pattern);

pub(super) fn parse(fields: &[&str], dialect: Option<CronDialect>) -> Result<Reading, Error> {
    let refusal = |reason| Error::invalid("cron expression", reason);
    if fields.iter().map(|field| field.len()).sum::<usize>() > MAX_BYTES {
        return Err(refusal(format!("it is longer than {MAX_BYTES} bytes; use ranges and steps")));
    }
    let reading = match (fields, dialect) {
        ([name, ..], _) if name.starts_with('@') => {
            expand(fields).map(|pattern| (dialect.unwrap_or(CronDialect::Unix), pattern))
        }
        (_, Some(dialect)) => read(fields, dialect).map(|pattern| (dialect, pattern)),
        (_, None) => read_in_any_dialect(fields),
    };
    reading.map_err(|fault| refusal(format!("{:?}: {fault}", fields.join(" "))))
}

fn expand(fields: &[&str]) -> Result<Pattern, Fault> {
    let written = fields.join(" ");
    match MACROS.iter().find(|(name, _)| name.eq_ignore_ascii_case(&written)) {
        Some((_, meaning)) => read(&meaning.split(' ').collect::<Vec<_>>(), CronDialect::Hangfire),
        None => Err(format!("the macros are {}", MACROS.map(|(name, _)| name).join(", "))),
    }
}

fn read_in_any_dialect(fields: &[&str]) -> Result<Reading, Fault> {
    let (mut readings, mut faults) = (vec![], vec![]);
    for dialect in CronDialect::ALL {
        if dialect.field_counts().contains(&fields.len()) {
            match read(fields, dialect) {
                Ok(pattern) => readings.push((dialect, pattern)),
                Err(fault) => faults.push((dialect, fault)),
            }
        }
    }
    // No number of fields suits more than two dialects.
    match (readings.as_slice(), faults.as_slice()) {
        ([(a, one), (b, other)], _) if !one.has_same_days_as(other) => Err(format!(
            "in the {a} dialect it fires on {}; in the {b} dialect it fires on {}; name the dialect \
             that you mean",
            one.days, other.days
        )),
        ([_, ..], _) => Ok(readings.swap_remove(0)),
        ([], [(a, one), (b, other)]) if one != other => {
            Err(format!("as {a}, {one}; as {b}, {other}"))
        }
        ([], [(_, fault), ..]) => Err(fault.clone()),
        ([], []) => Err(format!(
            "it has {} fields; write 5 ({}), 6 with the second first, or 7 with the year last",
            fields.len(),
            CronDialect::Unix.layout()
        )),
    }
}

fn read(fields: &[&str], dialect: CronDialect) -> Result<Pattern, Fault> {
    let fits = dialect.field_counts().contains(&fields.len());
    let [second, minute, hour, day, month, weekday, year] = match *fields {
        [minute, hour, day, month, weekday] if fits => {
            ["0", minute, hour, day, month, weekday, "*"]
        }
        [second, minute, hour, day, month, weekday] if fits => {
            [second, minute, hour, day, month, weekday, "*"]
        }
        [second, minute, hour, day, month, weekday, year] if fits => {
            [second, minute, hour, day, month, weekday, year]
        }
        _ => {
            let (count, layout) = (fields.len(), dialect.layout());
            return Err(format!("it has {count} fields, and the {dialect} dialect has {layout}"));
        }
    };
    let bits = |field: Field, text| field.values(text, dialect).map(FromIterator::from_iter);
    Ok(Pattern {
        seconds: bits(Field::SECOND, second)?,
        minutes: bits(Field::MINUTE, minute)?,
        hours: bits(Field::HOUR, hour)?,
        months: bits(Field::MONTH, month)?,
        days: Days::parse(day, weekday, dialect)?,
        years: if is_any(year) { None } else { Some(Field::YEAR.values(year, dialect)?) },
        is_interval: [second, minute, hour].iter().any(|text| text.contains(['*', '?', '-', '/'])),
    })
}
