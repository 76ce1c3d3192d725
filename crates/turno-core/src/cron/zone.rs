use std::fmt;
use std::str::FromStr;

use jiff::tz::{self, TimeZone};
use serde::{Deserialize, Serialize, Serializer};

use crate::Error;
use crate::name::check_name;

/// How alike two names must be, from 0 to 1, for one to be suggested for the other.
const LEAST_LIKENESS: f64 = 0.6;

/// The database has these as fixed offsets, but people write them for a place's time all year round.
const WINTER_ONLY: [(&str, &str); 2] = [("EST", "America/New_York"), ("MST", "America/Denver")];

/// An IANA time zone. The default is UTC, never the machine's own.
///
/// Its rules come from the machine's time zone database or, where there is none, from a copy inside the program.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Zone(TimeZone);

impl Zone {
    /// Coordinated Universal Time.
    pub const UTC: Self = Self(TimeZone::UTC);

    /// Finds a zone by its name, such as `America/Sao_Paulo`, in any letter case.
    ///
    /// # Errors
    ///
    /// If there is no such zone. The message suggests the nearest name.
    pub fn new(name: &str) -> Result<Self, Error> {
        let name = name.trim();
        check_name("time zone", name)?;
        if let Some((_, meant)) =
            WINTER_ONLY.iter().find(|(short, _)| short.eq_ignore_ascii_case(name))
        {
            let reason =
                format!("{name:?} has no daylight saving time; name a place, such as {meant:?}");
            return Err(Error::invalid("time zone", reason));
        }
        match TimeZone::get(name) {
            Ok(rules) if rules.iana_name().is_some_and(is_same_everywhere) => Ok(Self(rules)),
            _ => {
                let remedy = match nearest_name(name) {
                    Some(nearest) => format!("did you mean {nearest:?}?"),
                    None => "write one such as \"Europe/Lisbon\" or \"UTC\"".to_owned(),
                };
                let reason = format!("{name:?} is not an IANA time zone; {remedy}");
                Err(Error::invalid("time zone", reason))
            }
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        self.0.iana_name().unwrap_or("UTC")
    }

    /// Its rules, with which an instant can be turned into a local date and time.
    pub fn rules(&self) -> &TimeZone {
        &self.0
    }
}

/// A machine's database also has files that stand for its own settings.
fn is_same_everywhere(name: &str) -> bool {
    !matches!(name, "localtime" | "posixrules")
}

/// Compares with whole names and with cities alone, so that `sao paulo` finds `America/Sao_Paulo`.
fn nearest_name(wrong: &str) -> Option<String> {
    let wrong = wrong.to_lowercase().replace(' ', "_");
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        let whole = strsim::normalized_damerau_levenshtein(&wrong, &name);
        let cities = strsim::normalized_damerau_levenshtein(city(&wrong), city(&name));
        // The region breaks ties between cities.
        cities.max(whole - 0.1) + whole / 100.0
    };
    tz::db()
        .available()
        .filter(|name| is_same_everywhere(name.as_str()))
        .map(|name| (likeness(name.as_str()), name))
        .filter(|(likeness, _)| *likeness >= LEAST_LIKENESS)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name.to_string())
}

fn city(name: &str) -> &str {
    name.rsplit_once('/').map_or(name, |(_, city)| city)
}

impl Default for Zone {
    fn default() -> Self {
        Self::UTC
    }
}

impl PartialEq for Zone {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Zone {}

impl FromStr for Zone {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::new(name)
    }
}

impl TryFrom<String> for Zone {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        Self::new(&name)
    }
}

impl Serialize for Zone {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self.name(), f)
    }
}
