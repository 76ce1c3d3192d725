//! Jobs, and a worker's part in their lives.

use std::error::Error;
use std::sync::Arc;

use turno_core::store::{
    Change, Claim, Due, Effect, Exchange, Exchanged, Insert, Lane, Status, Store, StoredJob, Take,
    Token,
};
use turno_core::{JobId, JobState, Json, Kind, Queue, ServerId};

pub(crate) fn lane() -> Lane {
    Lane { queue: Queue::from_stored("default"), kind: Kind::from_stored("mail"), priority: 0 }
}

pub(crate) fn job() -> Insert {
    let payload = Json::from_stored("{}");
    Insert {
        id: JobId::generate(),
        lane: lane(),
        due: Due::Now,
        payload,
        options: None,
        keys: None,
    }
}

pub(crate) fn jobs(count: usize) -> Arc<Vec<Insert>> {
    Arc::new(std::iter::repeat_with(job).take(count).collect())
}

pub(crate) fn server() -> ServerId {
    ServerId::from_stored("worker")
}

pub(crate) async fn join(store: &dyn Store) {
    store.join(server(), "{}".into()).await.unwrap();
}

pub(crate) fn claim_of(until: usize) -> Option<Claim> {
    let takes = vec![Take { lane: lane(), until }];
    Some(Claim { server: server(), token: Token::generate(), takes, bytes: usize::MAX })
}

pub(crate) async fn claim(store: &dyn Store, most: usize) -> Vec<StoredJob> {
    store.exchange(Exchange { changes: vec![], claim: claim_of(most) }).await.unwrap().claimed
}

pub(crate) fn move_to(state: JobState, job: &StoredJob) -> Change {
    let effect = Effect::Move(Status { state, ..job.status.clone() });
    Change::if_held(job.id, job.holder.as_ref().unwrap().token, effect)
}

pub(crate) fn successes(jobs: &[StoredJob]) -> Exchange {
    Exchange {
        changes: jobs.iter().map(|job| move_to(JobState::Succeeded, job)).collect(),
        claim: None,
    }
}

pub(crate) async fn succeed(store: &dyn Store, jobs: &[StoredJob]) -> Exchanged {
    store.exchange(successes(jobs)).await.unwrap()
}

/// Takes a new job from its insert to its success.
pub(crate) async fn run_one(store: &dyn Store) {
    join(store).await;
    let id = jobs(1);
    store.insert(Arc::clone(&id)).await.unwrap();
    assert_eq!(succeed(store, &claim(store, 1).await).await.refused, []);
    assert_eq!(store.jobs(vec![id[0].id]).await.unwrap()[0].status.state, JobState::Succeeded);
}

/// An error's message with all its causes.
pub(crate) fn in_full(error: &dyn Error) -> String {
    error.source().map_or(error.to_string(), |cause| format!("{error}: {}", in_full(cause)))
}
