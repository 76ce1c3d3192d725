//! Random calls over two connections, each followed by a comparison with the model.

use std::collections::BTreeMap;

use fastrand::Rng;
use turno_core::JobState::{self, Cancelled, Dead, Scheduled, Succeeded};
use turno_core::store::{
    Change, Committed, Due, Effect, Insert, KeyChange, Lane, Status, StoredJob,
};

use crate::fixture::Fixture;
use crate::model::{Job, Model};
use crate::sample::{changing, future, ids, job, keys, lane, past, resting_states, take};

const KEYS: [&str; 4] = ["a", "b", "c", "d"];

pub async fn the_store_agrees_with_the_model(store: &Fixture) {
    let connections = [store, &store.connect().await];
    let mut walk = Walk {
        random: Rng::with_seed(1),
        model: Model::default(),
        jobs: vec![],
        sent: vec![],
        spent: vec![],
        due_times: 0,
    };
    for step in 0..400 {
        let store = connections[walk.random.usize(..2)];
        match walk.random.u8(..12) {
            0..3 => walk.insert(store).await,
            3..7 => walk.exchange(store).await,
            7..10 => walk.commit(store).await,
            10 => walk.promote(store).await,
            _ => walk.prune(store).await,
        }
        walk.compare(connections[step % 2], step).await;
    }
}

struct Walk {
    random: Rng,
    model: Model,
    /// As read after the last step.
    jobs: Vec<StoredJob>,
    /// Inserts, for resending.
    sent: Vec<Insert>,
    /// Changes that have been applied, so that their guards can never hold again.
    spent: Vec<Change>,
    /// How many have been handed out. No two are equal, since promotion may break ties as it likes.
    due_times: i64,
}

/// The steps.
impl Walk {
    async fn insert(&mut self, store: &Fixture) {
        let mut call: Vec<_> = (0..self.random.u8(1..4)).map(|_| self.new_job()).collect();
        let resends = self.sent.iter().filter(|sent| self.model.jobs.contains_key(&sent.id));
        call.extend(self.random.choice(resends.collect::<Vec<_>>()).cloned());

        for (job, result) in call.iter().zip(store.insert(&call).await) {
            let now = store.jobs([job.id]).await.first().map(|stored| stored.status.at);
            let now = now.filter(|_| job.due == Due::Now).unwrap_or(past(0));
            assert_eq!(result, self.model.insert(job, now), "{job:?}");
        }
        self.sent.extend(call);
    }

    async fn exchange(&mut self, store: &Fixture) {
        let mut changes = vec![];
        for job in self.some_jobs(3, |job| job.holder.is_some()) {
            let effect = self.new_move();
            changes.push(self.change(&job, effect));
        }
        let stale = self
            .stale_change(&changes)
            .filter(|change| change.token.is_some() && matches!(change.effect, Effect::Move(_)));
        let takes: Vec<_> =
            (0..3).map(|_| take(&self.any_lane(), self.random.usize(..5))).collect();
        let claim = store.claim_of(takes).await;

        let sent = stale.iter().chain(&changes).cloned().collect();
        let reply = store.exchange(sent, Some(claim.clone())).await;
        assert_eq!(reply.refused, Vec::from_iter(stale.map(|change| change.id)));
        self.applied(changes);
        assert_eq!(ids(&reply.claimed), self.model.claim(&claim), "{claim:?}");
    }

    async fn commit(&mut self, store: &Fixture) {
        let mut changes = vec![];
        for job in self.some_jobs(2, |_| true) {
            let effect = match (self.random.u8(..3), &job.holder) {
                (0, Some(_)) => Effect::RequestCancel,
                (0, None) => Effect::Delete,
                _ => self.new_move(),
            };
            changes.push(self.change(&job, effect));
        }
        if let Some(stale) = self.stale_change(&changes) {
            changes.push(stale);
            assert_eq!(store.commit(changing(changes)).await, Committed::Conflict);
        } else {
            store.write(changing(changes.clone())).await;
            self.applied(changes);
        }
    }

    async fn promote(&mut self, store: &Fixture) {
        let limit = self.random.usize(1..4);
        assert_eq!(store.promote(limit).await, self.model.promote(limit, store.now().await));
    }

    async fn prune(&mut self, store: &Fixture) {
        let state = self.random.choice([Succeeded, Dead, Cancelled]).unwrap();
        assert_eq!(store.prune(&[(state, future(0))], 1000).await, self.model.prune(state));
    }

    async fn compare(&mut self, store: &Fixture, step: usize) {
        self.jobs = store.all_jobs().await;
        let found: BTreeMap<_, _> = self.jobs.iter().map(|job| (job.id, Job::from(job))).collect();
        for id in found.keys().chain(self.model.jobs.keys()) {
            assert_eq!(found.get(id), self.model.jobs.get(id), "job {id} after step {step}");
        }
        for name in KEYS {
            let expected = self.model.keys.get(name).copied();
            assert_eq!(store.key_holder(name).await, expected, "key {name} after step {step}");
        }
        store.audit().await;
    }

    fn applied(&mut self, changes: Vec<Change>) {
        changes.iter().for_each(|change| self.model.apply(change));
        self.spent.extend(changes);
    }
}

/// The choices.
impl Walk {
    fn any_lane(&mut self) -> Lane {
        lane(self.random.choice(["x", "y", "z"]).unwrap())
    }

    fn new_job(&mut self) -> Insert {
        let due = if self.random.u8(..5) == 0 { Due::At(future(0)) } else { Due::Now };
        let keys =
            (self.random.u8(..3) == 0).then(|| keys(&[KEYS[self.random.usize(..KEYS.len())]]));
        Insert { due, keys, ..job(&self.any_lane()) }
    }

    fn new_move(&mut self) -> Effect {
        let states: Vec<JobState> = resting_states().collect();
        let state = self.random.choice(states).unwrap();
        let mut step = self.random.i64(0..4);
        if state == Scheduled {
            self.due_times += 1;
            step = step * 10_000 + self.due_times;
        }
        Effect::Move(Status { attempts: self.random.u32(..9), ..Status::new(state, past(step)) })
    }

    /// A change that releases the job's key if it ends the job, and sometimes otherwise.
    fn change(&mut self, job: &StoredJob, effect: Effect) -> Change {
        let goes_on = matches!(&effect, Effect::Move(status) if !status.state.has_ended());
        let keeps = goes_on && self.random.bool();
        let keys = if keeps { KeyChange::Keep } else { KeyChange::Release(keys(&KEYS).names) };
        Change { keys, ..Change::if_unchanged(job, effect) }
    }

    fn some_jobs(&mut self, most: usize, wanted: impl Fn(&StoredJob) -> bool) -> Vec<StoredJob> {
        self.random.choose_multiple(self.jobs.iter().filter(|job| wanted(job)).cloned(), most)
    }

    /// Sometimes, a spent change to a job that is not among `others`.
    fn stale_change(&mut self, others: &[Change]) -> Option<Change> {
        let recent = self.spent.iter().rev().take(10);
        let stale = self.random.choice(recent)?.clone();
        let is_apart = others.iter().all(|other| other.id != stale.id);
        (is_apart && self.random.u8(..3) == 0).then_some(stale)
    }
}
