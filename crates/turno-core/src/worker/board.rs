use std::cmp::Reverse;
use std::collections::HashSet;

use crate::store::{Lane, ReadyLane, Take};
use crate::{Error, Queue};

/// Which queues a worker serves, and in what order.
#[derive(Clone, Debug)]
pub(super) enum QueueOrder {
    All,
    Strict(Vec<Queue>),
    Weighted(Vec<(Queue, u32)>),
}

impl QueueOrder {
    pub(super) fn queues(&self) -> Vec<Queue> {
        match self {
            Self::All => vec![],
            Self::Strict(queues) => queues.clone(),
            Self::Weighted(queues) => queues.iter().map(|(queue, _)| queue.clone()).collect(),
        }
    }

    pub(super) fn checked(self) -> Result<Self, Error> {
        let (queues, mut seen) = (self.queues(), HashSet::new());
        if queues.is_empty() {
            return Err(Error::invalid(
                "queues",
                "the list is empty; leave it out to serve every queue",
            ));
        }
        match queues.iter().find(|&queue| !seen.insert(queue)) {
            Some(queue) => {
                Err(Error::invalid("queues", format!("`{queue}` is listed twice; list it once")))
            }
            None => Ok(self),
        }
    }
}

/// The lanes that have ready jobs for this worker, and the choice among them.
#[derive(Debug)]
pub(super) struct Board {
    order: QueueOrder,
    /// By priority, then oldest first.
    ready: Vec<ReadyLane>,
    /// For each weighted queue, the jobs that it has been given, divided by its weight. The least is next.
    served: Vec<f64>,
}

impl Board {
    pub(super) fn new(order: QueueOrder) -> Self {
        Self { served: vec![0.0; order.queues().len()], order, ready: vec![] }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.ready.is_empty()
    }

    pub(super) fn replace(&mut self, ready: impl Iterator<Item = ReadyLane>) {
        self.ready.clear();
        self.ready.extend(ready);
        self.sort();
    }

    pub(super) fn add(&mut self, lane: ReadyLane) {
        if self.ready.iter().all(|known| known.lane != lane.lane) {
            self.ready.push(lane);
            self.sort();
        }
    }

    fn sort(&mut self) {
        self.ready.sort_by_key(|ready| (Reverse(ready.lane.priority), ready.oldest));
    }

    /// The steps of a claim for `wanted` jobs. It comes back short only if every lane has run dry.
    pub(super) fn plan(&self, wanted: usize) -> Vec<Take> {
        let mut plan = Plan::default();
        match &self.order {
            QueueOrder::All => plan.fill(self.ready.iter().map(|ready| &ready.lane), wanted),
            QueueOrder::Strict(queues) => {
                queues.iter().for_each(|queue| plan.fill(self.lanes_of(queue), wanted))
            }
            QueueOrder::Weighted(queues) => {
                let mut turns: Vec<_> =
                    self.shares(queues, wanted).into_iter().enumerate().collect();
                turns.sort_by(|a, b| self.served[a.0].total_cmp(&self.served[b.0]));
                for (index, share) in turns {
                    plan.fill(self.lanes_of(&queues[index].0), plan.size + share);
                }
                queues.iter().for_each(|(queue, _)| plan.mop_up(self.lanes_of(queue), wanted));
            }
        }
        plan.takes
    }

    /// Charges the queues for a claim. Call it before the board is replaced.
    pub(super) fn note_claimed<'a>(&mut self, jobs: impl Iterator<Item = &'a Queue>) {
        self.charge(jobs, 1.0);
        let QueueOrder::Weighted(queues) = &self.order else { return };
        // An idle queue saves up no credit, and nothing grows without bound.
        let least =
            self.busy(queues).map(|index| self.served[index]).min_by(f64::total_cmp).unwrap_or(0.0);
        self.served.iter_mut().for_each(|served| *served = (*served - least).max(0.0));
    }

    /// Refunds the queues for jobs that were claimed but never started.
    pub(super) fn note_returned<'a>(&mut self, jobs: impl Iterator<Item = &'a Queue>) {
        self.charge(jobs, -1.0);
    }

    fn charge<'a>(&mut self, jobs: impl Iterator<Item = &'a Queue>, price: f64) {
        let QueueOrder::Weighted(queues) = &self.order else { return };
        for index in jobs.filter_map(|job| queues.iter().position(|(queue, _)| queue == job)) {
            self.served[index] += price / f64::from(queues[index].1);
        }
    }

    fn shares(&self, queues: &[(Queue, u32)], wanted: usize) -> Vec<usize> {
        let (busy, mut shares) = (self.busy(queues).collect::<Vec<_>>(), vec![0; queues.len()]);
        for _ in 0..wanted {
            let after = |&index: &usize| {
                self.served[index] + (shares[index] + 1) as f64 / f64::from(queues[index].1)
            };
            if let Some(&next) = busy.iter().min_by(|a, b| after(a).total_cmp(&after(b))) {
                shares[next] += 1;
            }
        }
        shares
    }

    fn busy(&self, queues: &[(Queue, u32)]) -> impl Iterator<Item = usize> {
        (0..queues.len()).filter(|&index| self.lanes_of(&queues[index].0).next().is_some())
    }

    fn lanes_of(&self, queue: &Queue) -> impl Iterator<Item = &Lane> {
        self.ready.iter().map(|ready| &ready.lane).filter(move |lane| lane.queue == *queue)
    }
}

#[derive(Default)]
struct Plan {
    takes: Vec<Take>,
    /// The size of the claim so far, if no lane runs dry.
    size: usize,
}

impl Plan {
    /// Brings the claim up to `until`, by priority. Lanes of one priority share equally, then make up for each other.
    fn fill<'a>(&mut self, lanes: impl Iterator<Item = &'a Lane>, until: usize) {
        let start = self.size;
        for equals in lanes.collect::<Vec<_>>().chunk_by(|a, b| a.priority == b.priority) {
            // Once a higher priority or an earlier queue has had its turn, nobody knows how much room is left.
            let room = if self.size < until { until - start } else { until };
            let share = room.div_ceil(equals.len());
            let base = until - room;
            let shared = equals.iter().zip(1..).map(|(&lane, turn)| (lane, base + share * turn));
            for (lane, reach) in shared.take_while(|&(_, reach)| reach < until + share) {
                self.takes.push(Take { lane: lane.clone(), until: reach.min(until) });
            }
            if equals.len() > 1 {
                self.mop_up(equals.iter().copied(), until);
            }
            self.size = until;
        }
    }

    fn mop_up<'a>(&mut self, lanes: impl Iterator<Item = &'a Lane>, until: usize) {
        self.takes.extend(lanes.map(|lane| Take { lane: lane.clone(), until }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Kind, Timestamp};

    /// Lanes as `(queue, kind, priority, jobs)`, oldest first. Returns the kinds claimed, one letter for each job.
    fn claim(order: QueueOrder, lanes: &[(&str, &str, i16, usize)], sizes: &[usize]) -> String {
        let lane = |&(queue, kind, priority, jobs): &(&str, &str, i16, usize)| {
            (
                Lane { queue: Queue::from_stored(queue), kind: Kind::from_stored(kind), priority },
                jobs,
            )
        };
        let (mut board, mut stock, mut all) =
            (Board::new(order), lanes.iter().map(lane).collect::<Vec<_>>(), vec![]);
        for &size in sizes {
            let ready = stock.iter().filter(|(_, jobs)| *jobs > 0);
            board.replace(
                ready.map(|(lane, _)| ReadyLane {
                    lane: lane.clone(),
                    oldest: Timestamp::UNIX_EPOCH,
                }),
            );
            let mut claimed = vec![];
            for take in board.plan(size) {
                let (lane, jobs) = stock.iter_mut().find(|(lane, _)| *lane == take.lane).unwrap();
                let taken = take.until.saturating_sub(claimed.len()).min(*jobs);
                *jobs -= taken;
                claimed.extend(vec![lane.clone(); taken]);
            }
            board.note_claimed(claimed.iter().map(|lane| &lane.queue));
            all.extend(claimed);
        }
        all.iter().map(|lane| lane.kind.as_str()).collect()
    }

    fn strict(names: &[&str]) -> QueueOrder {
        QueueOrder::Strict(names.iter().map(|name| Queue::from_stored(name)).collect())
    }

    fn three_to_one() -> QueueOrder {
        QueueOrder::Weighted(vec![(Queue::from_stored("x"), 3), (Queue::from_stored("y"), 1)])
    }

    #[test]
    fn a_lower_priority_gets_only_what_the_higher_cannot_fill() {
        let lanes = [("q", "l", 0, 9), ("q", "a", 5, 5), ("q", "b", 5, 1)];
        assert_eq!(claim(QueueOrder::All, &lanes, &[6]), "aaabaa");
        assert_eq!(claim(QueueOrder::All, &lanes, &[8]), "aaaaball");
    }

    #[test]
    fn kinds_of_one_priority_share_a_claim_oldest_first() {
        let lanes = [("q", "a", 0, 9), ("r", "b", 0, 9), ("q", "c", 0, 9)];
        assert_eq!(claim(QueueOrder::All, &lanes, &[6]), "aabbcc");
        assert_eq!(claim(QueueOrder::All, &lanes, &[2]), "ab");
    }

    #[test]
    fn strict_order_outranks_priority() {
        assert_eq!(
            claim(strict(&["x", "y"]), &[("y", "y", 9, 9), ("x", "x", 0, 3)], &[2, 3]),
            "xxxyy"
        );
    }

    #[test]
    fn weights_hold_for_claims_of_any_size() {
        for size in [1, 3, 8, 120] {
            let claimed = claim(
                three_to_one(),
                &[("x", "x", 0, 999), ("y", "y", 0, 999)],
                &vec![size; 120 / size],
            );
            assert_eq!(
                (claimed.matches('x').count(), claimed.matches('y').count()),
                (90, 30),
                "claims of {size}"
            );
        }
    }

    #[test]
    fn a_weighted_queue_gets_what_another_leaves() {
        assert_eq!(claim(three_to_one(), &[("x", "x", 0, 1), ("y", "y", 0, 99)], &[8]), "xyyyyyyy");
        assert_eq!(claim(three_to_one(), &[("x", "x", 0, 99), ("y", "y", 0, 1)], &[8]), "xxxxxxyx");
    }
}
