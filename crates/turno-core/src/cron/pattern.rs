//! What an expression matches on a calendar and a wall clock, apart from any time zone.

use jiff::civil::{Date, DateTime, Time};

use super::days::{Days, Month};
use super::field::Bits;

/// The calendar repeats after this many years, so what does not match in them never will.
const CALENDAR_CYCLE: i16 = 400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Pattern {
    pub(super) seconds: Bits,
    pub(super) minutes: Bits,
    pub(super) hours: Bits,
    pub(super) days: Days,
    pub(super) months: Bits,
    /// `None` is every year.
    pub(super) years: Option<Vec<i16>>,
    /// Whether it fires in both passes of a repeated hour.
    pub(super) is_interval: bool,
}

impl Pattern {
    /// The first match at or after `start`.
    pub(super) fn first_from(&self, start: DateTime) -> Option<DateTime> {
        self.dates_from(start.date()).find_map(|date| {
            let earliest = if date == start.date() { start.time() } else { Time::MIN };
            Some(date.to_datetime(self.first_time_from(earliest)?))
        })
    }

    /// Whether the two pick the same days in every month that this one can meet.
    pub(super) fn has_same_days_as(&self, other: &Self) -> bool {
        let lengths = self.months.starting_at(1).flat_map(|month| match month {
            2 => 28_i8..=29,
            4 | 6 | 9 | 11 => 30..=30,
            _ => 31..=31,
        });
        (lengths.collect::<Bits>().starting_at(0))
            .flat_map(|length| (0..7).map(move |first_weekday| Month { length, first_weekday }))
            .all(|month| self.days.in_month(month) == other.days.in_month(month))
    }

    fn dates_from(&self, start: Date) -> impl Iterator<Item = Date> {
        (start.year()..=start.year() + CALENDAR_CYCLE)
            .filter(|year| self.years.as_ref().is_none_or(|years| years.contains(year)))
            .flat_map(move |year| {
                let months =
                    self.months.starting_at(if year == start.year() { start.month() } else { 1 });
                months.filter_map(move |month| Date::new(year, month, 1).ok())
            })
            .flat_map(move |first| {
                let days = self.days.in_month(Month::starting(first));
                days.starting_at(if first <= start { start.day() } else { 1 })
                    .filter_map(move |day| Date::new(first.year(), first.month(), day).ok())
            })
    }

    fn first_time_from(&self, start: Time) -> Option<Time> {
        self.hours.starting_at(start.hour()).find_map(|hour| {
            let is_same_hour = hour == start.hour();
            self.minutes.starting_at(if is_same_hour { start.minute() } else { 0 }).find_map(
                |minute| {
                    let is_same_minute = is_same_hour && minute == start.minute();
                    let second = self
                        .seconds
                        .starting_at(if is_same_minute { start.second() } else { 0 })
                        .next()?;
                    Time::new(hour, minute, second, 0).ok()
                },
            )
        })
    }
}
