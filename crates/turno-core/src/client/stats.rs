use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Serialize, Serializer};

use super::Client;
use crate::server::live_servers;
use crate::{Error, JobState, Kind, Queue, ServerInfo};

/// How many jobs there are, and how long they have waited.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// Over all queues.
    #[serde(flatten)]
    pub counts: Counts,
    /// For each queue that has jobs.
    pub queues: BTreeMap<Queue, QueueStats>,
    /// Ready jobs that no live server would claim.
    pub unserved: Vec<Unserved>,
}

/// The jobs of one queue.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct QueueStats {
    /// How many there are.
    #[serde(flatten)]
    pub counts: Counts,
    /// For how long the oldest ready job has been due.
    #[serde(rename = "oldest_ready_seconds", serialize_with = "as_seconds")]
    pub oldest_ready: Option<Duration>,
}

/// One count for each [`JobState`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts([u64; JobState::ALL.len()]);

/// Ready jobs of a kind that no live server handles in their queue.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unserved {
    /// Their queue.
    pub queue: Queue,
    /// Their kind.
    pub kind: Kind,
    /// How many there are.
    pub ready: u64,
}

impl Counts {
    /// How many jobs are in `state`.
    pub fn of(&self, state: JobState) -> u64 {
        self.0[state as usize]
    }

    /// How many jobs have not ended.
    pub fn unfinished(&self) -> u64 {
        JobState::ALL
            .into_iter()
            .filter(|state| !state.has_ended())
            .map(|state| self.of(state))
            .sum()
    }

    fn add(&mut self, state: JobState, jobs: u64) {
        self.0[state as usize] += jobs;
    }
}

impl Serialize for Counts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(JobState::ALL.map(|state| (state, self.of(state))))
    }
}

fn as_seconds<S: Serializer>(age: &Option<Duration>, serializer: S) -> Result<S::Ok, S::Error> {
    age.map(|age| age.as_millis() as f64 / 1000.0).serialize(serializer)
}

impl Client {
    /// Counts the jobs in each state and queue. It is quick however many jobs there are.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn stats(&self) -> Result<Stats, Error> {
        self.admit_staged().await;
        let counts = self.store.counts().await?;
        let servers = self.store.servers().await?;
        let now = self.store.now().await?;
        let servers = live_servers(&servers, now);

        let (mut stats, mut unserved) = (Stats::default(), BTreeMap::new());
        for count in counts {
            let queue = stats.queues.entry(count.lane.queue.clone()).or_default();
            queue.counts.add(count.state, count.jobs);
            stats.counts.add(count.state, count.jobs);
            if count.state == JobState::Ready {
                let age = count
                    .earliest
                    .map(|due| now.duration_since(due).try_into().unwrap_or_default());
                queue.oldest_ready = queue.oldest_ready.max(age);
                if !servers.iter().any(|server| server.serves(&count.lane)) {
                    *unserved.entry((count.lane.queue, count.lane.kind)).or_default() += count.jobs;
                }
            }
        }
        stats.unserved = unserved
            .into_iter()
            .map(|((queue, kind), ready)| Unserved { queue, kind, ready })
            .collect();
        Ok(stats)
    }

    /// The servers that are alive on this store.
    ///
    /// # Errors
    ///
    /// If the store fails.
    pub async fn servers(&self) -> Result<Vec<ServerInfo>, Error> {
        Ok(live_servers(&self.store.servers().await?, self.store.now().await?))
    }
}
