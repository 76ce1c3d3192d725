//! Completing a job inside a caller's transaction, which is what makes that transaction's writes happen once.

use tokio::join;
use tokio::time::sleep;
use turno_core::JobId;
use turno_core::JobState::Ready;
use turno_core::store::{Change, Holder, StoredJob, Token};

use crate::Transaction;
use crate::fixture::{Fixture, Route};
use crate::sample::{MOMENT, hand_back, job, lane, move_to, succeed, token_of};

/// Returns the transaction, still open, and the number of rows affected.
async fn begin_completion(store: &Fixture, id: JobId, token: Token) -> (Box<dyn Transaction>, u64) {
    let mut transaction = store.backend.begin().await.unwrap();
    let parameters = [Some(id.to_string()), Some(token.0.to_string())];
    let rows = transaction.execute(&store.raw.statements().unwrap().complete, &parameters).await;
    (transaction, rows)
}

async fn complete(store: &Fixture, id: JobId, token: Token) -> u64 {
    let (transaction, rows) = begin_completion(store, id, token).await;
    transaction.commit().await;
    rows
}

/// What a peer sends when it takes the job's server for dead.
fn recovery(job: &StoredJob) -> Change {
    Change::if_unchanged(job, move_to(Ready, job.status.at))
}

/// Sends a recovery while a completion is open, then ends the transaction. The store may wait for it or refuse at once.
/// Returns whether the recovery was applied.
async fn recover_during_completion(
    store: &Fixture,
    route: Route,
    job: &StoredJob,
    end: impl AsyncFnOnce(Box<dyn Transaction>),
) -> bool {
    let peer = store.connect().await;
    let (transaction, rows) = begin_completion(store, job.id, token_of(job)).await;
    assert_eq!(rows, 1);
    let end_later = async {
        // No event says that the recovery is waiting. If it comes late, the rule only proves less.
        sleep(MOMENT * 5).await;
        assert_eq!(store.job(job.id).await, *job, "the job changed under an open completion");
        end(transaction).await;
    };
    join!(peer.attempt(route, recovery(job)), end_later).0
}

pub async fn it_marks_only_its_own_job_and_changes_the_version(store: &Fixture) {
    store.fill(&lane("a"), 2).await;
    let [running, sibling] = store.claim(&lane("a"), 2).await.try_into().unwrap();
    assert_eq!(complete(store, running.id, token_of(&running)).await, 1);

    let marked = store.job(running.id).await;
    assert_ne!(marked.version, running.version);
    let holder = running.holder.clone().map(|holder| Holder { completed: true, ..holder });
    assert_eq!(marked, StoredJob { version: marked.version, holder, ..running });
    assert_eq!(store.job(sibling.id).await, sibling);
}

pub async fn it_happens_once(store: &Fixture) {
    let running = store.start(&job(&lane("a"))).await;
    for rows in [1, 0] {
        assert_eq!(complete(store, running.id, token_of(&running)).await, rows);
    }
}

pub async fn it_needs_the_token_of_the_current_run(store: &Fixture) {
    let first = store.start(&job(&lane("a"))).await;
    let token = token_of(&first);
    assert_eq!(complete(store, first.id, Token(token.0 ^ 1)).await, 0);
    assert_eq!(complete(store, JobId::generate(), token).await, 0);

    store.settle([hand_back(&first)]).await;
    assert_eq!(complete(store, first.id, token).await, 0);
    let second = store.claim(&lane("a"), 1).await;
    assert_eq!(complete(store, first.id, token).await, 0);
    assert_eq!(store.all_jobs().await, second);
}

pub async fn a_rollback_undoes_it(store: &Fixture) {
    let running = store.start(&job(&lane("a"))).await;
    begin_completion(store, running.id, token_of(&running)).await.0.roll_back().await;
    assert_eq!(store.job(running.id).await, running);
    assert_eq!(complete(store, running.id, token_of(&running)).await, 1);
}

pub async fn the_holder_can_settle_afterwards_but_a_stale_reader_cannot(store: &Fixture) {
    for route in Route::BOTH {
        let running = store.start(&job(&route.lane())).await;
        complete(store, running.id, token_of(&running)).await;
        assert!(!store.attempt(route, recovery(&running)).await, "{route:?}");
        assert_eq!(store.apply(route, succeed(&running)).await.holder, None);
    }
}

pub async fn the_mark_ends_with_its_run(store: &Fixture) {
    let first = store.start(&job(&lane("a"))).await;
    complete(store, first.id, token_of(&first)).await;
    store.settle([hand_back(&first)]).await;
    let second = store.claim(&lane("a"), 1).await.remove(0);
    assert!(!store.job(first.id).await.holder.unwrap().completed);
    assert_eq!(complete(store, first.id, token_of(&second)).await, 1);
}

pub async fn a_recovery_loses_to_an_open_completion_that_commits(store: &Fixture) {
    for route in Route::BOTH {
        let running = store.start(&job(&route.lane())).await;
        let recovered =
            recover_during_completion(store, route, &running, async |open| open.commit().await)
                .await;
        assert!(!recovered, "{route:?}");
        assert!(store.job(running.id).await.holder.unwrap().completed);
    }
}

pub async fn a_recovery_can_follow_an_open_completion_that_rolls_back(store: &Fixture) {
    for route in Route::BOTH {
        let running = store.start(&job(&route.lane())).await;
        if !recover_during_completion(store, route, &running, async |open| open.roll_back().await)
            .await
        {
            store.apply(route, recovery(&running)).await;
        }
        assert_eq!(store.job(running.id).await.status.state, Ready, "{route:?}");
    }
}

pub async fn a_job_is_completed_or_recovered_but_not_both(store: &Fixture) {
    let peer = store.connect().await;
    for round in 0..20 {
        let running = store.start(&job(&lane(&round.to_string()))).await;
        let (recovered, rows) = join!(
            peer.attempt(Route::Exchange, recovery(&running)),
            complete(store, running.id, token_of(&running)),
        );
        assert_eq!(rows, u64::from(!recovered));
    }
}
