//! The ticks of a schedule. All are whole milliseconds.

use std::iter::successors;

use jiff::SignedDuration;

use super::{Schedule, Timing};
use crate::Timestamp;

const INSTANT: SignedDuration = SignedDuration::from_nanos(1);

/// Dropped ticks are counted up to this many, so that no outage is too long to recover from quickly.
const COUNT_LIMIT: usize = 1_000;

/// A stretch of ticks, divided into the latest ones and those before them.
#[derive(Debug)]
pub(super) struct Stretch {
    pub(super) dropped: Option<Dropped>,
    pub(super) kept: Vec<Timestamp>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Dropped {
    pub(super) first: Timestamp,
    pub(super) last: Timestamp,
    pub(super) ticks: u64,
    pub(super) is_exact: bool,
}

impl Dropped {
    pub(super) fn all(ticks: &[Timestamp]) -> Option<Self> {
        let (first, last) = (*ticks.first()?, *ticks.last()?);
        Some(Self { first, last, ticks: ticks.len() as u64, is_exact: true })
    }
}

impl Schedule {
    /// Its first tick that is strictly later than `time`, if it has one.
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let zone = self.timing.zone().rules();
        let mut after = match self.start {
            Some(start) if time < start => start.checked_sub(INSTANT).ok()?,
            _ => time,
        };
        loop {
            let tick =
                self.beat_after(after).filter(|&tick| self.end.is_none_or(|end| tick < end))?;
            let date = zone.to_datetime(tick).date();
            if !self.except.contains(&date) {
                return Some(tick);
            }
            let tomorrow = zone.to_timestamp(date.tomorrow().ok()?.into()).ok()?;
            after = tick.max(tomorrow.checked_sub(INSTANT).ok()?);
        }
    }

    /// Its ticks that are strictly later than `time`, in order.
    pub fn ticks_after(&self, time: Timestamp) -> impl Iterator<Item = Timestamp> {
        self.ticks_from(self.next_after(time))
    }

    pub(super) fn ticks_from(&self, first: Option<Timestamp>) -> impl Iterator<Item = Timestamp> {
        successors(first, |&tick| self.next_after(tick))
    }

    /// The ticks from `first` up to and including `until`, of which the last `keep` are kept.
    pub(super) fn stretch(&self, first: Timestamp, until: Timestamp, keep: usize) -> Stretch {
        let walk = |first| self.ticks_from(first).take_while(move |&tick| tick <= until);
        let mut ticks: Vec<_> = walk(Some(first)).take(keep + COUNT_LIMIT + 1).collect();
        if ticks.len() <= keep + COUNT_LIMIT {
            let kept = ticks.split_off(ticks.len().saturating_sub(keep));
            return Stretch { dropped: Dropped::all(&ticks), kept };
        }

        // Bisect for the last tick to drop: the latest that has `keep` more after it.
        let (mut last, mut too_late) = (first, until);
        while too_late.duration_since(last) >= SignedDuration::from_millis(1) {
            let middle = last + too_late.duration_since(last) / 2;
            match self.next_after(middle) {
                Some(tick) if walk(Some(tick)).nth(keep).is_some() => last = tick,
                _ => too_late = middle,
            }
        }
        Stretch {
            dropped: Some(Dropped { first, last, ticks: COUNT_LIMIT as u64, is_exact: false }),
            kept: walk(self.next_after(last)).collect(),
        }
    }

    /// The next time by the timing alone.
    fn beat_after(&self, time: Timestamp) -> Option<Timestamp> {
        match &self.timing {
            Timing::Cron(cron) => cron.next_after(time),
            Timing::Every { interval, .. } => {
                const MILLISECOND: i128 = 1_000_000;
                // Rounded up, so that the first tick is not before the start.
                let origin = self.start.map_or(0, |start| start.as_nanosecond() + MILLISECOND - 1);
                let origin = origin - origin.rem_euclid(MILLISECOND);
                let interval = i128::try_from(interval.as_nanos()).ok()?;
                let passed = (time.as_nanosecond() - origin).checked_div_euclid(interval)?;
                Timestamp::from_nanosecond(origin + (passed + 1) * interval).ok()
            }
        }
    }
}
