//! The two day fields, which together pick some days of each month.

use std::fmt;

use jiff::civil::Date;

use super::CronDialect;
use super::field::{Bits, Fault, Field, WEEKDAYS, is_any, number};

const SUNDAY: i8 = 0;
const SATURDAY: i8 = 6;

/// All that the day fields need to know of a month. Weekdays count from Sunday, which is 0.
#[derive(Clone, Copy, Debug)]
pub(super) struct Month {
    pub(super) length: i8,
    pub(super) first_weekday: i8,
}

impl Month {
    pub(super) fn starting(first: Date) -> Self {
        let first_weekday = first.weekday().to_sunday_zero_offset();
        Self { length: first.days_in_month(), first_weekday }
    }

    fn weekday(self, day: i8) -> i8 {
        (self.first_weekday + day - 1) % 7
    }

    fn days(self, is_picked: impl Fn(i8) -> bool) -> Bits {
        (1..=self.length).filter(|&day| is_picked(day)).collect()
    }

    /// Never leaves the month, so from a Saturday the 1st it is Monday the 3rd.
    fn weekday_nearest(self, day: i8) -> i8 {
        match self.weekday(day) {
            SATURDAY if day == 1 => 3,
            SATURDAY => day - 1,
            SUNDAY if day == self.length => day - 2,
            SUNDAY => day + 1,
            _ => day,
        }
    }
}

/// One item of either field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Rule {
    /// `1`, `1-15`, `*/2`.
    Days(Bits),
    /// `L`, `L-3`, `15W`, `LW`.
    Anchored { anchor: Anchor, to_weekday: bool },
    /// `MON`, `1-5`.
    Weekdays(Bits),
    /// `MON#2`.
    Nth { weekday: i8, nth: i8 },
    /// `5L`.
    Last { weekday: i8 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Anchor {
    Day(i8),
    BeforeLast(i8),
}

impl Rule {
    fn of_day(item: &str, dialect: CronDialect) -> Result<Self, Fault> {
        let (day, to_weekday) = item.strip_suffix('W').map_or((item, false), |day| (day, true));
        let anchor = match day.strip_prefix("L-") {
            Some(offset) => Anchor::BeforeLast(number(offset, 0, 30)? as i8),
            None if day == "L" => Anchor::BeforeLast(0),
            None if to_weekday => {
                let single = |fault| format!("W follows a single day: {fault}");
                Anchor::Day(Field::DAY.value(day).map_err(single)? as i8)
            }
            None => return Ok(Self::Days(Field::DAY.series(item, dialect)?.into_iter().collect())),
        };
        Ok(Self::Anchored { anchor, to_weekday })
    }

    fn of_weekday(item: &str, dialect: CronDialect) -> Result<Self, Fault> {
        let field = Field::weekday(dialect);
        let from_sunday = |value: i16| ((value - field.first) % 7) as i8;
        if let Some((weekday, nth)) = item.split_once('#') {
            let nth = number(nth, 1, 5).map_err(|fault| format!("after #, {fault}"))?;
            return Ok(Self::Nth { weekday: from_sunday(field.value(weekday)?), nth: nth as i8 });
        }
        match item.strip_suffix('L') {
            Some("") => Err("L needs a weekday before it, as in FRIL for the last Friday".into()),
            Some(weekday) => Ok(Self::Last { weekday: from_sunday(field.value(weekday)?) }),
            None => Ok(Self::Weekdays(
                field.series(item, dialect)?.into_iter().map(from_sunday).collect(),
            )),
        }
    }

    fn days_in(self, month: Month) -> Bits {
        match self {
            Self::Days(days) => month.days(|day| days.contains(day)),
            Self::Weekdays(weekdays) => month.days(|day| weekdays.contains(month.weekday(day))),
            Self::Nth { weekday, nth } => {
                month.days(|day| month.weekday(day) == weekday && (day + 6) / 7 == nth)
            }
            Self::Last { weekday } => {
                month.days(|day| month.weekday(day) == weekday && day + 7 > month.length)
            }
            Self::Anchored { anchor, to_weekday } => {
                let day = match anchor {
                    Anchor::Day(day) => day,
                    Anchor::BeforeLast(offset) => month.length - offset,
                };
                let day = (1..=month.length).contains(&day).then_some(day);
                day.into_iter()
                    .map(|day| if to_weekday { month.weekday_nearest(day) } else { day })
                    .collect()
            }
        }
    }
}

/// The days that an expression picks. A field that is not restricted has no rules.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Days {
    of_month: Vec<Rule>,
    of_week: Vec<Rule>,
    /// Whether it is enough that one of the two fields matches.
    either: bool,
}

impl Days {
    pub(super) fn parse(day: &str, weekday: &str, dialect: CronDialect) -> Result<Self, Fault> {
        let is_quartz = dialect == CronDialect::Quartz;
        let rules = |field: Field, text, rule: fn(&str, CronDialect) -> _| {
            if is_any(text) { Ok(vec![]) } else { field.list(text, |item| rule(item, dialect)) }
        };
        // To Quartz a lone L is the last day of the week.
        let weekday = if is_quartz && weekday.eq_ignore_ascii_case("L") { "SAT" } else { weekday };
        let of_month = rules(Field::DAY, day, Rule::of_day)?;
        let of_week = rules(Field::weekday(dialect), weekday, Rule::of_weekday)?;

        if is_quartz && !of_month.is_empty() && !of_week.is_empty() {
            return Err("both the day-of-month and the day-of-week field are restricted, which \
                        Quartz does not allow; put ? in one of them"
                .into());
        }
        let has_star = [day, weekday].iter().any(|text| text.starts_with(['*', '?']));
        Ok(Self { of_month, of_week, either: dialect == CronDialect::Unix && !has_star })
    }

    pub(super) fn in_month(&self, month: Month) -> Bits {
        let picked = |rules: &[Rule]| match rules {
            [] => (2 << month.length) - 2,
            rules => rules.iter().fold(0, |days, rule| days | rule.days_in(month).0),
        };
        let (of_month, of_week) = (picked(&self.of_month), picked(&self.of_week));
        Bits(if self.either { of_month | of_week } else { of_month & of_week })
    }
}

/// In words, to tell two readings of an expression apart.
impl fmt::Display for Days {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = |rules: &[Rule]| any_of(rules.iter().map(Rule::to_string));
        let (of_month, of_week) = (words(&self.of_month), words(&self.of_week));
        match (self.of_month.is_empty(), self.of_week.is_empty()) {
            (true, true) => f.write_str("every day"),
            (true, false) => f.write_str(&of_week),
            (false, true) => f.write_str(&of_month),
            (false, false) if self.either => write!(f, "{of_month}, and also {of_week}"),
            (false, false) => write!(f, "{of_month}, but only if that is {of_week}"),
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |weekday: i8| WEEKDAYS[weekday as usize];
        match *self {
            Self::Days(days) => write!(f, "day {}", any_of(days.starting_at(0))),
            Self::Weekdays(weekdays) => f.write_str(&any_of(weekdays.starting_at(0).map(name))),
            Self::Nth { weekday, nth } => {
                let nth = ["first", "second", "third", "fourth", "fifth"][nth as usize - 1];
                write!(f, "the {nth} {} of the month", name(weekday))
            }
            Self::Last { weekday } => write!(f, "the last {} of the month", name(weekday)),
            Self::Anchored { anchor, to_weekday } => {
                f.write_str(if to_weekday { "the weekday nearest to " } else { "" })?;
                match anchor {
                    Anchor::Day(day) => write!(f, "day {day}"),
                    Anchor::BeforeLast(0) => f.write_str("the last day"),
                    Anchor::BeforeLast(offset) => write!(f, "the last day but {offset}"),
                }
            }
        }
    }
}

/// `a`, `a or b`, `a, b or c`.
fn any_of(items: impl Iterator<Item: ToString>) -> String {
    match items.map(|item| item.to_string()).collect::<Vec<_>>().as_slice() {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        few => few.concat(),
    }
}
