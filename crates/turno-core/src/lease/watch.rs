use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::store::{Pulse, Server};
use crate::{ServerId, ServerInfo};

/// Decides which peers have died.
///
/// A peer is dead when this server has watched its pulse stand still for a whole lease, without a break in its own
/// renewals. No two clocks are compared, and an outage that silences every server accuses none.
#[derive(Debug)]
pub(super) struct Watch {
    longest_break: Duration,
    last_look: Option<Instant>,
    /// Each peer's pulse, and when it will have stood still for long enough.
    deadlines: HashMap<ServerId, (Pulse, Instant)>,
}

impl Watch {
    pub(super) fn new(own_lease: Duration) -> Self {
        Self { longest_break: own_lease / 2, last_look: None, deadlines: HashMap::new() }
    }

    /// Takes in `peers` as they were at some moment between `asked` and `answered`, and returns the dead ones.
    pub(super) fn observe<'a>(
        &mut self,
        peers: impl Iterator<Item = &'a Server>,
        asked: Instant,
        answered: Instant,
    ) -> Vec<&'a Server> {
        if self.last_look.replace(answered).is_some_and(|last| answered - last > self.longest_break)
        {
            self.forget();
        }
        let (before, mut dead) = (std::mem::take(&mut self.deadlines), vec![]);
        for peer in peers {
            let deadline = match (peer.pulse, before.get(&peer.id)) {
                (Pulse::Alive, _) => continue,
                (Pulse::Dead, _) => asked,
                (pulse, Some(&(seen, deadline))) if pulse == seen => deadline,
                _ => answered + ServerInfo::of(peer).lease.min(Duration::from_hours(24)),
            };
            if deadline <= asked {
                dead.push(peer);
            }
            self.deadlines.insert(peer.id.clone(), (peer.pulse, deadline));
        }
        dead
    }

    /// Starts again, after a renewal of this server's own has failed.
    pub(super) fn forget(&mut self) {
        self.deadlines.clear();
    }

    /// The first moment after `now` at which a look could find a peer dead.
    pub(super) fn next_deadline(&self, now: Instant) -> Option<Instant> {
        self.deadlines
            .values()
            .map(|&(_, deadline)| deadline)
            .filter(|&deadline| deadline > now)
            .min()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Timestamp;

    /// Looks at one peer with the default lease of 12 s, at each `(second, pulse)`; returns when it was found dead.
    fn first_death(looks: impl IntoIterator<Item = (u64, Option<Pulse>)>) -> Option<u64> {
        let (start, mut watch) = (Instant::now(), Watch::new(Duration::from_secs(12)));
        looks.into_iter().find_map(|(second, pulse)| {
            let Some(pulse) = pulse else {
                watch.forget();
                return None;
            };
            let peer = Server { id: ServerId::from_stored("peer"), info: "{}".into(), pulse };
            let now = start + Duration::from_secs(second);
            (!watch.observe([&peer].into_iter(), now, now).is_empty()).then_some(second)
        })
    }

    fn beat(number: u64) -> Option<Pulse> {
        Some(Pulse::Renewed(Timestamp::UNIX_EPOCH + Duration::from_secs(number)))
    }

    #[test]
    fn a_pulse_that_stands_still_for_a_lease_is_dead() {
        assert_eq!(
            first_death((0..40).step_by(2).map(|second| (second, beat(second.min(6))))),
            Some(18)
        );
    }

    #[test]
    fn a_pulse_that_moves_is_alive_even_if_it_moves_backwards() {
        assert_eq!(
            first_death((0..40).step_by(2).map(|second| (second, beat(100 - second)))),
            None
        );
    }

    #[test]
    fn a_failed_renewal_starts_the_watch_again() {
        assert_eq!(
            first_death(
                (0..40).step_by(2).map(|second| (second, beat(0).filter(|_| second != 10)))
            ),
            Some(24)
        );
    }

    #[test]
    fn so_does_a_break_in_which_the_watcher_was_frozen() {
        assert_eq!(
            first_death(
                [0, 2].into_iter().chain((30..60).step_by(2)).map(|second| (second, beat(0)))
            ),
            Some(42)
        );
    }

    #[test]
    fn a_store_that_knows_is_believed() {
        assert_eq!(first_death([(0, Some(Pulse::Dead))]), Some(0));
        assert_eq!(first_death((0..40).map(|second| (second, Some(Pulse::Alive)))), None);
    }
}
