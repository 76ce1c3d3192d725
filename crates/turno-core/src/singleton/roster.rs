use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::ServerId;

/// Who offers to run a service, and who owns each of its partitions. One record holds it.
///
/// A partition changes hands only when its owner gives it up, having stopped it, or is no longer a server of the store.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Roster {
    /// How many partitions the owners divide the work into.
    partitions: u32,
    /// With the number of partitions that each would have.
    candidates: BTreeMap<ServerId, u32>,
    owners: BTreeMap<u32, ServerId>,
}

/// One server's side of things.
#[derive(Debug)]
pub(super) struct Candidate<'a> {
    pub(super) id: &'a ServerId,
    /// `None` once it is leaving.
    pub(super) partitions: Option<u32>,
    /// The partitions whose code has not ended there.
    pub(super) running: BTreeSet<u32>,
}

impl Roster {
    /// Makes the changes that are `me`'s to make. Returns the partitions that it should run once they are committed.
    ///
    /// `servers` must have been read after the roster, or a server that has just joined would seem to be gone.
    pub(super) fn revise(
        &mut self,
        me: &Candidate<'_>,
        servers: &BTreeSet<ServerId>,
    ) -> BTreeSet<u32> {
        self.candidates.retain(|id, _| servers.contains(id) && id != me.id);
        self.owners.retain(|_, id| servers.contains(id));
        if let Some(partitions) = me.partitions.filter(|_| servers.contains(me.id)) {
            self.candidates.insert(me.id.clone(), partitions);
            // Two ways of dividing the work would overlap, so a new one waits until the old has ended everywhere.
            if self.owners.is_empty()
                && !self.candidates.values().any(|&theirs| theirs == self.partitions)
            {
                self.partitions = partitions;
            }
        }

        let owned = (0..self.partitions).filter(|index| self.owners.get(index) == Some(me.id));
        let free = (0..self.partitions).filter(|index| !self.owners.contains_key(index));
        let wanted: BTreeSet<_> = owned.chain(free).take(self.quota(me.id)).collect();
        self.owners.retain(|index, id| id != me.id || me.running.contains(index));
        self.owners.extend(wanted.iter().map(|&index| (index, me.id.clone())));
        wanted
    }

    /// An equal share. Those that own the most get what does not divide, so that nothing moves without need.
    fn quota(&self, me: &ServerId) -> usize {
        let owned_by = |id| self.owners.values().filter(|&owner| owner == id).count();
        let mut ranking: Vec<_> = self
            .candidates
            .iter()
            .filter(|&(_, &theirs)| theirs == self.partitions)
            .map(|(id, _)| id)
            .collect();
        ranking.sort_by_cached_key(|&id| std::cmp::Reverse(owned_by(id)));
        let Some(rank) = ranking.iter().position(|&id| id == me) else { return 0 };
        let partitions = self.partitions as usize;
        partitions / ranking.len() + usize::from(rank < partitions % ranking.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Servers that take turns at the roster. Each stops a partition one turn after it was told to.
    #[derive(Default)]
    struct Cluster {
        roster: Roster,
        servers: BTreeMap<ServerId, (u32, BTreeSet<u32>)>,
    }

    impl Cluster {
        fn join(&mut self, name: &str, partitions: u32) {
            self.servers.insert(ServerId::from_stored(name), (partitions, BTreeSet::new()));
        }

        fn kill(&mut self, name: &str) {
            self.servers.remove(&ServerId::from_stored(name));
        }

        fn turn(&mut self, position: usize) {
            let members = self.servers.keys().cloned().collect();
            let Some((id, (partitions, running))) = self.servers.iter_mut().nth(position) else {
                return;
            };
            let me = Candidate { id, partitions: Some(*partitions), running: running.clone() };
            let (wanted, unwanted) = (self.roster.revise(&me, &members), running.clone());
            running.extend(&wanted);
            self.check();
            let (_, running) = self.servers.values_mut().nth(position).unwrap();
            running.retain(|index| wanted.contains(index) || !unwanted.contains(index));
        }

        fn check(&self) {
            let busy = self.servers.values().filter(|(_, running)| !running.is_empty());
            assert!(
                busy.clone().map(|(partitions, _)| partitions).collect::<BTreeSet<_>>().len() <= 1
            );
            let all: Vec<_> = busy.flat_map(|(_, running)| running).collect();
            assert_eq!(all.len(), all.iter().collect::<BTreeSet<_>>().len(), "{:?}", self.servers);
        }

        fn settle(&mut self) -> Vec<usize> {
            for position in (0..self.servers.len()).cycle().take(self.servers.len() * 6) {
                self.turn(position);
            }
            self.servers.values().map(|(_, running)| running.len()).collect()
        }
    }

    #[test]
    fn a_singleton_stays_where_it_is_until_its_server_is_gone() {
        let mut cluster = Cluster::default();
        cluster.join("m", 1);
        assert_eq!(cluster.settle(), [1]);
        cluster.join("a", 1);
        cluster.join("z", 1);
        assert_eq!(cluster.settle(), [0, 1, 0]);
        cluster.kill("m");
        assert_eq!(cluster.settle(), [1, 0]);
    }

    #[test]
    fn a_new_number_of_partitions_waits_for_the_last_of_the_old() {
        let mut cluster = Cluster::default();
        cluster.join("old", 4);
        cluster.settle();
        cluster.join("new", 6);
        assert_eq!(cluster.settle(), [0, 4]);
        cluster.kill("old");
        assert_eq!(cluster.settle(), [6]);
    }

    #[test]
    fn partitions_never_overlap_and_end_up_spread_evenly() {
        for seed in 0..200 {
            let (mut random, mut cluster) = (fastrand::Rng::with_seed(seed), Cluster::default());
            let partitions = random.u32(1..20);
            cluster.join("first", partitions);
            for step in 0..60 {
                match random.u8(0..10) {
                    0 | 1 => cluster.join(&step.to_string(), partitions),
                    2 => cluster.kill(&random.u32(0..=step).to_string()),
                    _ => cluster.turn(random.usize(0..cluster.servers.len())),
                }
            }
            let shares = cluster.settle();
            assert_eq!(shares.iter().sum::<usize>(), partitions as usize, "seed {seed}");
            assert!(
                shares.iter().max().unwrap() - shares.iter().min().unwrap() <= 1,
                "seed {seed}: {shares:?}"
            );
        }
    }
}
