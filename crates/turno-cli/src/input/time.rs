//! Times and lengths of time, as people type them. Nothing here depends on the machine's time zone.

use std::time::Duration;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::fmt::{rfc2822, temporal::Pieces};
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{Span, SpanRelativeTo, Timestamp, ZonedDateTime};
use turno::Zone;

const DATE_FORMATS: [&str; 2] = ["%Y-%m-%d", "%Y/%m/%d"];
const CLOCK_FORMATS: [&str; 5] = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p", "%I %p"];
const EXAMPLES: &str = "`2027-01-02T09:00:00Z` or `2027-01-02 09:00 America/Sao_Paulo`";

/// A length of time, such as `30m`, `7d` or `1h 30m`. A day is 24 hours.
pub(crate) fn duration(text: &str) -> Result<Duration, String> {
    let span = span(text).ok_or_else(|| {
        format!("`{text}` is not a length of time; write a number and a unit, such as `30s`, `15m`, `2h` or `7d`")
    })?;
    length_of(span)?
        .try_into()
        .map_err(|_| format!("`{text}` is negative; write a length of 0 or more"))
}

/// An [`instant`], or a length of time before now, with or without `ago`.
pub(crate) fn instant_or_ago(text: &str) -> Result<Timestamp, String> {
    match span(text) {
        Some(span) => {
            Ok(Timestamp::now().checked_sub(length_of(span.abs())?).unwrap_or(Timestamp::MIN))
        }
        None => instant(text),
    }
}

/// A point in time. Text that could mean two is refused.
pub(crate) fn instant(text: &str) -> Result<Timestamp, String> {
    let text = text.trim();
    if text.eq_ignore_ascii_case("now") {
        return Ok(Timestamp::now());
    }
    if let Some(instant) = standard_instant(text) {
        return instant;
    }
    if local_time(text).is_some() {
        return Err(format!(
            "`{text}` has no zone or offset; add one, as in `{text} UTC` or `{text} America/Sao_Paulo`"
        ));
    }
    let (local, name) = split_zone(text).ok_or_else(|| unreadable(text))?;
    in_zone(local, &zone(name)?, name)
}

/// As [`instant`], but a time that names no zone is in `zone`.
pub(crate) fn instant_in(text: &str, zone: &Zone) -> Result<Timestamp, String> {
    match local_time(text.trim()) {
        Some(local) => in_zone(local, zone.rules(), zone.name()),
        None => instant(text),
    }
}

/// A date with the year first.
pub(crate) fn date(text: &str) -> Result<Date, String> {
    year_first_date(text.trim()).ok_or_else(|| {
        format!("`{text}` is not a date with the year first; write one such as `2027-12-25`")
    })
}

fn span(text: &str) -> Option<Span> {
    text.trim().to_lowercase().parse().ok()
}

fn length_of(span: Span) -> Result<jiff::SignedDuration, String> {
    span.to_duration(SpanRelativeTo::days_are_24_hours())
        .map_err(|_| "months and years vary in length; write days, such as `30d`".to_owned())
}

/// RFC 3339, ISO 8601 and RFC 9557 with an offset, RFC 2822, and `@` with Unix seconds.
fn standard_instant(text: &str) -> Option<Result<Timestamp, String>> {
    if let Some(seconds) = text.strip_prefix('@') {
        return Timestamp::from_second(seconds.parse().ok()?).ok().map(Ok);
    }
    let parsed = match Pieces::parse(text) {
        Ok(pieces) if pieces.offset().is_none() => return None,
        // This checks that the offset and the zone agree.
        Ok(pieces) if pieces.time_zone_annotation().is_some() => {
            text.parse().map(|time: ZonedDateTime| time.timestamp())
        }
        Ok(_) => text.parse(),
        // RFC 2822 takes any zone that it does not know for UTC.
        Err(_) if text.ends_with(|last: char| last.is_ascii_digit()) || text.ends_with(" GMT") => {
            Ok(rfc2822::parse(text).ok()?.timestamp())
        }
        Err(_) => return None,
    };
    Some(parsed.map_err(|error| error.to_string()))
}

/// A date with the year first, and perhaps a time of day.
fn local_time(text: &str) -> Option<DateTime> {
    let (date, clock) = text.split_once([' ', 'T', 't']).unwrap_or((text, "00:00"));
    let date = year_first_date(date)?;
    let clock =
        CLOCK_FORMATS.iter().find_map(|format| Time::strptime(format, clock.trim()).ok())?;
    Some(date.to_datetime(clock))
}

fn year_first_date(text: &str) -> Option<Date> {
    text.get(..4).filter(|year| year.bytes().all(|digit| digit.is_ascii_digit()))?;
    DATE_FORMATS.iter().find_map(|format| Date::strptime(format, text).ok())
}

/// The local time that the text starts with, and the zone or offset that follows.
fn split_zone(text: &str) -> Option<(DateTime, &str)> {
    text.rmatch_indices([' ', '[', '+', '-', 'Z', 'z']).find_map(|(start, _)| {
        let (local, zone) = text.split_at(start);
        let zone = Some(zone.trim_matches([' ', '[', ']'])).filter(|zone| !zone.contains(' '))?;
        Some((local_time(local.trim_end())?, zone))
    })
}

fn in_zone(local: DateTime, zone: &TimeZone, name: &str) -> Result<Timestamp, String> {
    let instant = zone.to_ambiguous_timestamp(local);
    match instant.offset() {
        AmbiguousOffset::Unambiguous { .. } => {
            instant.unambiguous().map_err(|error| error.to_string())
        }
        AmbiguousOffset::Gap { .. } => Err(format!(
            "clocks in {name} skip {local}; choose another time, or give an offset in place of the zone"
        )),
        AmbiguousOffset::Fold { before, after } => Err(format!(
            "clocks in {name} show {local} twice; write `{local}{before}` for the first or `{local}{after}` for the second"
        )),
    }
}

/// Abbreviations are refused: `CST` is three zones, and people write `EST` in summer too.
fn zone(name: &str) -> Result<TimeZone, String> {
    let offset = |format| BrokenDownTime::parse(format, name).ok()?.offset();
    let zone = match &*name.to_ascii_uppercase() {
        "Z" | "UTC" | "GMT" => Some(TimeZone::UTC),
        _ if name.contains('/') => TimeZone::get(name).ok(),
        _ => ["%z", "%:z", "%:::z"].into_iter().find_map(offset).map(TimeZone::fixed),
    };
    zone.ok_or_else(|| {
        format!("`{name}` does not name one time zone; write `UTC`, an offset such as `-03:00`, or a name such as `America/Sao_Paulo`")
    })
}

fn unreadable(text: &str) -> String {
    let first_number = text.find(['/', '.', '-']).map(|end| &text[..end]);
    if first_number.is_some_and(|number| number.len() <= 2 && number.parse::<u8>().is_ok()) {
        format!(
            "`{text}` could have the day or the month first; start with the year, as in {EXAMPLES}"
        )
    } else {
        format!("`{text}` is not a time; write one such as {EXAMPLES}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_usual_spellings_of_one_instant() {
        let noon: Timestamp = "2027-01-02T12:00:00Z".parse().unwrap();
        for text in [
            "2027-01-02T12:00:00Z",
            " 2027-01-02t12:00:00.000z ",
            "2027-01-02 12:00Z",
            "2027-01-02 12:00:00 utc",
            "2027-01-02 09:00:00-03",
            "2027-01-02 09:00:00 -0300",
            "2027-01-02 9:00 -03:00",
            "2027-01-02 9:00-03:00",
            "2027-01-02 17:30 +05:30",
            "20270102T120000Z",
            "2027-01-02 09:00 America/Sao_Paulo",
            "2027/1/2  9:00 america/sao_paulo",
            "2027-01-02 07:00 America/Port-au-Prince",
            "2027-01-02 1pm Europe/Zurich",
            "2027-01-02 9:00 PM Asia/Tokyo",
            "2027-01-02T09:00[America/Sao_Paulo]",
            "2027-01-02T09:00-03:00[America/Sao_Paulo]",
            "Sat, 02 Jan 2027 09:00:00 -0300",
            "Sat, 02 Jan 2027 12:00:00 GMT",
            "@1798891200",
        ] {
            assert_eq!(instant(text), Ok(noon), "{text}");
        }
        assert_eq!(instant("2027-01-02 UTC"), instant("2027-01-02T00:00Z"));
    }

    #[test]
    fn refuses_what_could_mean_two_instants_or_none() {
        for (text, remedy) in [
            ("2027-01-02 09:00", "`2027-01-02 09:00 UTC`"),
            ("2027-01-02", "no zone or offset"),
            ("01/02/2027 09:00 UTC", "start with the year"),
            ("01-02-03 09:00 UTC", "start with the year"),
            ("2027-03-14 02:30 America/New_York", "skip 2027-03-14T02:30:00"),
            ("2027-11-07 01:30 America/New_York", "`2027-11-07T01:30:00-04` for the first"),
            ("2027-11-07T01:30[America/New_York]", "twice"),
            ("2027-01-02T09:00+01:00[America/Sao_Paulo]", "offset"),
            ("2027-07-02 09:00 EST", "`EST` does not name one time zone"),
            ("2027-01-02 09:00 Mars/Olympus", "does not name one time zone"),
            ("Sat, 02 Jan 2027 09:00:00 BRT", "is not a time"),
            ("2027-02-30 09:00 UTC", "is not a time"),
            ("2027-01-02 25:00 UTC", "is not a time"),
            ("", "is not a time"),
        ] {
            let refusal = instant(text).unwrap_err();
            assert!(refusal.contains(remedy), "{text}: {refusal}");
        }
    }

    #[test]
    fn reads_lengths_of_time() {
        for (text, seconds) in [
            ("30m", 1800),
            ("7d", 604_800),
            ("1h 30m", 5400),
            ("1.5H", 5400),
            ("2 Weeks", 1_209_600),
            ("PT5S", 5),
        ] {
            assert_eq!(duration(text), Ok(Duration::from_secs(seconds)), "{text}");
        }
        for (text, remedy) in [("30", "a unit"), ("-5m", "negative"), ("1 month", "write days")] {
            assert!(duration(text).unwrap_err().contains(remedy), "{text}");
        }
    }

    #[test]
    fn a_length_counts_back_from_now() {
        for text in ["2h", "2 hours ago"] {
            let before = Timestamp::now();
            let then = instant_or_ago(text).unwrap() + Duration::from_hours(2);
            assert!(before <= then && then <= Timestamp::now(), "{text}");
        }
    }
}
