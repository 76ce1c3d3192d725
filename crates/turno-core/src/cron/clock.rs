//! The daylight-saving rule. Between two changes of a zone's offset, wall clock and instants agree, so the search goes
//! from one such stretch to the next.

use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::pattern::Pattern;
use crate::Timestamp;

const SECOND: SignedDuration = SignedDuration::from_secs(1);

/// No zone has ever put its clocks back by more.
const LONGEST_REPEAT: SignedDuration = SignedDuration::from_hours(25);

pub(super) fn next_after(pattern: &Pattern, zone: &TimeZone, time: Timestamp) -> Option<Timestamp> {
    let whole_seconds = time.as_second() - i64::from(time.subsec_nanosecond() < 0);
    let mut from = Timestamp::from_second(whole_seconds + 1).ok()?;
    loop {
        let found = match pattern.first_from(first_reading(pattern, zone, from)?) {
            // A skipped reading comes out earlier than the end of its gap.
            Some(reading) => Some(zone.to_offset(from).to_timestamp(reading).ok()?.max(from)),
            None => None,
        };
        // Even after the last match, the clocks may go back over it.
        let horizon = found.or_else(|| from.checked_add(LONGEST_REPEAT).ok())?;
        match zone.following(from).next() {
            Some(change) if change.timestamp() <= horizon => from = change.timestamp(),
            _ => return found,
        }
    }
}

/// The earliest reading of the wall clock that may fire at or after `from`, until the offset next changes.
fn first_reading(pattern: &Pattern, zone: &TimeZone, from: Timestamp) -> Option<DateTime> {
    let reading = zone.to_datetime(from);
    let Some(change) = zone.preceding(from.checked_add(SECOND).ok()?).next() else {
        return Some(reading);
    };
    let changed_at = change.timestamp();
    let left_off_at = zone.to_offset(changed_at.checked_sub(SECOND).ok()?).to_datetime(changed_at);

    let ends_gap = changed_at == from && left_off_at < reading;
    let is_second_pass = reading < left_off_at;
    Some(if ends_gap || is_second_pass && !pattern.is_interval { left_off_at } else { reading })
}
