//! Servers that change roles, links that fail, and transactions that stay open.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use turno_core::JobState;
use turno_core::store::{Exchange, Store};
use turno_postgres::PostgresStore;
use turno_testbed::{Cluster, Link, eventually, soon};

use crate::database::{DIRECT, Database, POOLED, variable};
use crate::sample::{claim, jobs, join, move_to, server, succeed, successes};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn outcomes_wait_out_a_server_that_has_become_read_only() {
    let cluster = Cluster::create();
    let database = Database::on(cluster.url.clone());
    let store = database.open().await;
    join(&store).await;
    store.insert(jobs(2)).await.unwrap();
    let claimed = claim(&store, 2).await;

    // First with its connections left open, and then as a real standby.
    let operator = database.application().await;
    let reload = async |change| {
        operator.batch_execute(change).await.unwrap();
        operator.batch_execute("SELECT pg_reload_conf()").await.unwrap();
    };
    reload("ALTER SYSTEM SET default_transaction_read_only = on").await;
    eventually(async || store.insert(jobs(1)).await.is_err_and(|error| error.is_transient())).await;
    assert!(store.now().await.unwrap_err().is_transient(), "the connection was kept");
    reload("ALTER SYSTEM RESET default_transaction_read_only").await;
    eventually(async || store.exchange(successes(&claimed[..1])).await.is_ok()).await;

    cluster.demote();
    assert!(store.exchange(successes(&claimed[1..])).await.unwrap_err().is_transient());
    cluster.promote();
    eventually(async || store.exchange(successes(&claimed[1..])).await.is_ok()).await;
    let settled = store.jobs(claimed.iter().map(|job| job.id).collect()).await.unwrap();
    assert_eq!(
        settled.iter().map(|job| job.status.state).collect::<Vec<_>>(),
        [JobState::Succeeded; 2]
    );
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_silent_connection_is_given_up_by_a_call_and_by_a_dropped_renewal() {
    let database = Database::direct();
    database.open().await;
    let link = Link::to(&database.url("timeout=3s")).await;
    let store = PostgresStore::open(&link.url).await.unwrap();
    let mut lease = store.join(server(), "{}".into()).await.unwrap();

    link.black_hole();
    assert!(timeout(Duration::from_millis(50), lease.renew()).await.is_err());
    assert!(soon(store.now()).await.unwrap_err().is_transient());
    link.heal();
    store.now().await.unwrap();
    assert_eq!(lease.renew().await.unwrap().len(), 1);
    database.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_client_that_stops_reading_a_large_claim_holds_no_lock() {
    let database = Database::direct();
    let store = database.open().await;
    join(&store).await;
    store.insert(jobs(40)).await.unwrap();
    database.run("UPDATE turno.jobs SET payload = to_json(repeat('x', 1000000))").await;

    // Polled until its request has left, and never again.
    let mut frozen = Box::pin(claim(&store, 39));
    for _ in 0..3 {
        assert!(frozen.as_mut().now_or_never().is_none());
    }
    eventually(async || {
        database.number("SELECT count(*) FROM turno.packs WHERE state = 3").await == 1
    })
    .await;
    assert_eq!(claim(&database.open().await, 9).await.len(), 1);
    drop(frozen);
    database.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_open_completion_holds_up_only_its_own_job() {
    let database = Database::direct();
    let store = database.open().await;
    join(&store).await;
    store.insert(jobs(3)).await.unwrap();
    let claimed = claim(&store, 3).await;
    let (id, token) =
        (claimed[1].id.to_string(), claimed[1].holder.as_ref().unwrap().token.0.to_string());

    let handler = database.application().await;
    handler.batch_execute("BEGIN").await.unwrap();
    assert_eq!(
        handler.execute(&store.statements().unwrap().complete, &[&id, &token]).await.unwrap(),
        1
    );
    assert_eq!(succeed(&store, &claimed).await.refused, [claimed[1].id]);
    let idle_limit = async || {
        let sql = "SHOW idle_in_transaction_session_timeout";
        handler.query_one(sql, &[]).await.unwrap().get::<_, String>(0)
    };
    assert_eq!(idle_limit().await, "30s");
    handler.batch_execute("COMMIT").await.unwrap();
    assert_eq!(idle_limit().await, "0");
    assert_eq!(succeed(&store, &claimed[1..2]).await.refused, []);
    database.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_stale_snapshot_cannot_complete_a_job_that_was_taken_away() {
    let database = Database::direct();
    let store = database.open().await;
    join(&store).await;
    store.insert(jobs(2)).await.unwrap();
    let claimed = claim(&store, 2).await;
    let handler = database.application().await;
    handler.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").await.unwrap();
    let changes = vec![move_to(JobState::Ready, &claimed[0])];
    store.exchange(Exchange { changes, claim: None }).await.unwrap();

    let (sql, token) = (
        &store.statements().unwrap().complete,
        claimed[0].holder.as_ref().unwrap().token.0.to_string(),
    );
    assert_eq!(handler.execute(sql, &[&claimed[1].id.to_string(), &token]).await.unwrap(), 1);
    let error = handler.execute(sql, &[&claimed[0].id.to_string(), &token]).await.unwrap_err();
    assert_eq!(error.code(), Some(&SqlState::T_R_SERIALIZATION_FAILURE));
    handler.batch_execute("ROLLBACK").await.unwrap();
    database.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_insert_that_commits_after_later_ones_were_claimed_is_found() {
    let database = Database::direct();
    let (store, slow) = (database.open().await, database.open().await);
    join(&store).await;
    let (late, obstacle) = (jobs(1), database.application().await);
    let same_id = format!(
        "BEGIN; INSERT INTO turno.jobs VALUES ('{0}', '{0}', 0, NULL, NULL, NULL, '')",
        late[0].id
    );
    obstacle.batch_execute(&database.qualify(&same_id)).await.unwrap();

    let overtake = async {
        let waiting = format!(
            "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'transactionid' AND query LIKE 'CALL %{}%'",
            database.schema
        );
        eventually(async || database.number(&waiting).await == 1).await;
        store.insert(jobs(3)).await.unwrap();
        assert_eq!(claim(&store, 2).await.len(), 2);
        obstacle.batch_execute("ROLLBACK").await.unwrap();
    };
    tokio::join!(slow.insert(Arc::clone(&late)), overtake).0.unwrap();
    assert_eq!(claim(&store, 1).await[0].id, late[0].id);
    database.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn nothing_listens_through_a_pooler() {
    let database = Database::on(variable(POOLED));
    let store = database.open().await;
    let mut wakeups = store.wakeups();
    soon(wakeups.recv()).await.unwrap();

    let watcher = Database { server: variable(DIRECT), schema: database.schema.clone() };
    let listening =
        "SELECT count(*) FROM pg_stat_activity WHERE query = 'LISTEN ' || turno.channel()";
    assert_eq!(watcher.number(listening).await, 0);
    let direct = watcher.open().await;
    let _wakeups = direct.wakeups();
    eventually(async || watcher.number(listening).await == 1).await;
    database.remove().await;
}
