//! Compares the evaluator with someone who watches a zone's wall clock minute by minute, through real changes.

use fastrand::Rng;
use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::{Cron, CronDialect, Timestamp};

const MINUTE: SignedDuration = SignedDuration::from_mins(1);
const REACH: SignedDuration = SignedDuration::from_hours(27);

/// Changes of an hour, half an hour, two hours and a whole day; at midnight; and backwards in summer.
const ZONES: [&str; 10] = [
    "America/New_York",
    "America/Sao_Paulo",
    "America/Havana",
    "America/St_Johns",
    "Europe/Dublin",
    "Africa/Casablanca",
    "Antarctica/Troll",
    "Australia/Lord_Howe",
    "Pacific/Apia",
    "Pacific/Chatham",
];

/// A field as it is written, and the values that it was made to mean.
struct Field {
    text: String,
    values: Vec<i8>,
}

impl Field {
    /// Mostly about `near`, so that it meets the change.
    fn random(rng: &mut Rng, first: i8, last: i8, near: i8) -> Self {
        let size = last - first + 1;
        let wrap = |value: i8| (value - first).rem_euclid(size) + first;
        let (start, length, step) = (wrap(near + rng.i8(-1..=1)), rng.i8(1..size), rng.i8(1..size));
        let end = wrap(start + length);
        let (text, values) = match rng.u8(..6) {
            0 => ("*".to_owned(), (first..=last).collect()),
            1 => (format!("{start}"), vec![start]),
            2 | 3 => (format!("{start},{end}"), vec![start, end]),
            4 => (format!("*/{step}"), (first..=last).step_by(step as usize).collect()),
            _ => (format!("{start}-{end}"), (start..=start + length).map(wrap).collect()),
        };
        Self { text, values }
    }
}

fn watch_the_clock(
    zone: &TimeZone,
    (start, end): (Timestamp, Timestamp),
    is_interval: bool,
    matches: impl Fn(DateTime) -> bool,
) -> Vec<Timestamp> {
    let (mut fired, mut now, mut latest_seen) = (vec![], start, zone.to_datetime(start));
    while now < end {
        now += MINUTE;
        let reading = zone.to_datetime(now);
        let mut fires = is_interval && matches(reading);
        while latest_seen < reading {
            latest_seen += MINUTE;
            fires |= matches(latest_seen);
        }
        fired.extend(fires.then_some(now));
    }
    fired
}

#[test]
fn nothing_is_missed_or_doubled_around_a_change() {
    let (mut rng, mut compared) = (Rng::with_seed(0x7475_726e), 0);
    for name in ZONES {
        let zone = TimeZone::get(name).unwrap();
        let changes: Vec<_> = (zone.following("2010-01-01T00:00:00Z".parse().unwrap()))
            .map(|change| change.timestamp())
            .filter(|change| change.as_second() % 60 == 0)
            .take(20)
            .collect();
        for &change in changes.iter().chain(&changes) {
            let near = zone.to_datetime(change - MINUTE);
            let minute = Field::random(&mut rng, 0, 59, near.minute());
            let hour = Field::random(&mut rng, 0, 23, near.hour());
            let day = Field::random(&mut rng, 1, 31, near.day());
            let weekday = Field::random(&mut rng, 0, 6, near.weekday().to_sunday_zero_offset());
            let expression =
                format!("{} {} {} * {}", minute.text, hour.text, day.text, weekday.text);

            let is_interval = [&minute, &hour].iter().any(|field| field.text.contains(['*', '-']));
            let needs_both = day.text.starts_with('*') || weekday.text.starts_with('*');
            let (start, end) = (change - REACH, change + REACH);
            let expected = watch_the_clock(&zone, (start, end), is_interval, |reading| {
                let is_day = day.values.contains(&reading.day());
                let is_weekday =
                    weekday.values.contains(&reading.weekday().to_sunday_zero_offset());
                minute.values.contains(&reading.minute())
                    && hour.values.contains(&reading.hour())
                    && if needs_both { is_day && is_weekday } else { is_day || is_weekday }
            });

            let cron = Cron::in_dialect(&expression, name, CronDialect::Unix).unwrap();
            let found: Vec<_> = cron.times_after(start).take_while(|&time| time <= end).collect();
            assert_eq!(found, expected, "{cron} around {change}");
            for _ in 0..20 {
                let after = change + SignedDuration::from_millis(rng.i64(-7_200_000..7_200_000));
                let next = expected.iter().copied().find(|&time| time > after);
                assert_eq!(
                    cron.next_after(after).filter(|&time| time <= end),
                    next,
                    "{cron} after {after}"
                );
            }
            compared += expected.len();
        }
    }
    assert!(compared > 10_000, "only {compared} times were compared");
}
