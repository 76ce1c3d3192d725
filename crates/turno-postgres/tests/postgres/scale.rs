//! Costs that must not grow, counted in pages read, and writes too large for one message.

use std::sync::Arc;
use std::time::Duration;

use tokio_postgres::Client;
use tokio_postgres::types::Type;
use turno_core::store::{Due, Exchange, Insert, Inserted, Keys, Store};
use turno_core::{JobState, Json};
use turno_postgres::PostgresStore;
use turno_testbed::eventually;

use crate::database::Database;
use crate::sample::{claim, claim_of, job, jobs, join, successes};

/// Takes jobs through one at a time, which leaves the most dead rows.
async fn churn(database: &Database, store: &PostgresStore, count: usize) {
    let mut running = vec![];
    for _ in 0..count {
        store.insert(jobs(1)).await.unwrap();
        running = store
            .exchange(Exchange { claim: claim_of(1), ..successes(&running) })
            .await
            .unwrap()
            .claimed;
    }
    store.exchange(successes(&running)).await.unwrap();
    database
        .run("INSERT INTO turno.intake (kind) SELECT 'mail' FROM generate_series(1, 9000)")
        .await;
    database.run("DELETE FROM turno.intake").await;
    database.run("SELECT turno.fold()").await;
}

/// The rows that each of a worker's reads fetches from indexes, dead or alive, when its bookmarks are fresh or absent.
async fn entries_read(database: &Database, session: &Client, has_bookmarks: bool) -> i64 {
    let text = async |sql| {
        session.query_one(&database.qualify(sql), &[]).await.unwrap().get::<_, String>(0)
    };
    let lines = Some(text("SELECT turno.backlog(NULL)").await).filter(|_| has_bookmarks);
    let claims = Some(text("SELECT next_bookmark FROM turno.holdings(NULL, NULL)").await)
        .filter(|_| has_bookmarks);
    let total = format!(
        "SELECT sum(pg_stat_get_xact_tuples_returned(oid))::bigint FROM pg_class
         WHERE relnamespace = '{}'::regnamespace AND relname NOT IN ('servers', 'idle')",
        database.schema
    );
    let total = async || session.query_one(&total, &[]).await.unwrap().get::<_, i64>(0);
    let reads = database.qualify(
        r#"SELECT turno.settle_and_claim('{}', '{}', '{}', '{}', '{}', '{}', '{}', '{"claim": {
                "server": "worker", "token": 1, "bytes": 99, "takes": [{"lane": "[\"default\",\"mail\",0]", "until": 1}]
            }}', $1::jsonb),
            turno.backlog($1::jsonb), turno.counts($1::jsonb), turno.holdings($2::jsonb, 'worker'),
            (SELECT count(*) FROM turno.staged($1::jsonb, 9))"#,
    );
    session.batch_execute("BEGIN").await.unwrap();
    let before = total().await;
    session.query_typed(&reads, &[(&lines, Type::TEXT), (&claims, Type::TEXT)]).await.unwrap();
    let read = total().await - before;
    session.batch_execute("ROLLBACK").await.unwrap();
    read
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_old_snapshot_costs_a_worker_nothing_and_is_named() {
    let database = Database::direct();
    let store = PostgresStore::open(&database.url("old_transaction=1ms")).await.unwrap();
    join(&store).await;
    // It writes too, and the statistics and plans date from when the tables were empty.
    let (old, session) = (database.application().await, database.application().await);
    old.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()")
        .await
        .unwrap();
    database.run("ANALYZE turno.jobs, turno.packs, turno.tallies, turno.intake").await;
    entries_read(&database, &session, true).await;
    store.insert(jobs(1)).await.unwrap();
    let _long_run = claim(&store, 1).await;

    churn(&database, &store, 400).await;
    store.insert(jobs(1)).await.unwrap();
    let (with, without) = (
        entries_read(&database, &session, true).await,
        entries_read(&database, &session, false).await,
    );
    assert!(
        with < 50 && without > 9_000,
        "{with} entries were read with bookmarks, and {without} without"
    );

    let process = format!(
        "process {} ",
        old.query_one("SELECT pg_backend_pid()", &[]).await.unwrap().get::<_, i32>(0)
    );
    eventually(async || {
        store.warnings().await.unwrap().iter().any(|warning| warning.contains(&process))
    })
    .await;
    old.batch_execute("COMMIT").await.unwrap();
    assert!(!store.warnings().await.unwrap().concat().contains(&process));
    database.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_rows_of_an_open_transaction_cost_a_worker_nothing() {
    let database = Database::direct();
    let (store, producer) = (database.open().await, database.application().await);
    let import =
        "BEGIN; INSERT INTO turno.intake (kind) SELECT 'mail' FROM generate_series(1, 500)";
    producer.batch_execute(&database.qualify(import)).await.unwrap();
    join(&store).await;

    let read = entries_read(&database, &database.application().await, true).await;
    assert!(read < 50, "{read} entries were read");
    assert!(!store.backlog().await.unwrap().has_staged);
    producer.batch_execute("COMMIT").await.unwrap();
    assert_eq!(store.staged(999).await.unwrap().len(), 500);
    database.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn jobs_restored_from_a_busier_server_are_counted_and_cost_a_worker_nothing() {
    let database = Database::direct();
    let store = database.open().await;
    let later = |hours| Insert { due: Due::In(Duration::from_hours(hours)), ..job() };
    store.insert(Arc::new((1..=500).map(later).collect())).await.unwrap();
    // What a dump would bring from a server that started a microsecond before this one.
    database
        .run(
            "UPDATE turno.packs SET written = '4000000000';
             UPDATE turno.tallies SET written = '4000000000';
             DELETE FROM turno.folds;
             INSERT INTO turno.folds VALUES (1, jsonb_build_object(
                 'started', turno.started() - 1, 'snapshot', '4000000000:4000000000:'
             ))",
        )
        .await;
    let microsecond = "SELECT (turno.started() - date_part('microseconds', pg_postmaster_start_time())::bigint) % 1000000";
    assert_eq!(database.number(microsecond).await, 0, "a mark tells such servers apart");

    let store = database.open().await;
    store.insert(jobs(1)).await.unwrap();
    database.run("SELECT turno.fold()").await;
    assert_eq!(store.counts().await.unwrap().iter().map(|count| count.jobs).sum::<u64>(), 501);
    assert!(store.backlog().await.unwrap().next_due.is_some());
    let read = entries_read(&database, &database.application().await, true).await;
    assert!(read < 50, "{read} entries were read");
    database.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_insert_and_an_exchange_may_be_larger_than_one_message() {
    let database = Database::direct();
    let store = database.open().await;
    join(&store).await;
    let large = Json::from_stored(&format!("\"{}\"", "x".repeat(1_000_000)));
    let keyed = |number: usize| Insert {
        payload: large.clone(),
        keys: Some(Keys { names: vec![(number % 39).to_string()], window: None }),
        ..job()
    };
    let inserts = Arc::new((0..40).map(keyed).collect::<Vec<_>>());
    let results = store.insert(Arc::clone(&inserts)).await.unwrap();
    assert_eq!(
        results,
        [vec![Inserted::New; 39], vec![Inserted::Duplicate(inserts[0].id)]].concat()
    );
    assert_eq!(database.number("SELECT count(*) FROM turno.uploads").await, 0);

    let mut claimed = claim(&store, 99).await;
    assert!(claimed.len() == 39 && claimed.iter().all(|job| job.payload == large));
    claimed.iter_mut().for_each(|job| job.status.output = Some(large.clone()));
    assert_eq!(store.exchange(successes(&claimed)).await.unwrap().refused, []);
    let counts = store.counts().await.unwrap();
    assert_eq!(
        counts.iter().map(|count| (count.state, count.jobs)).collect::<Vec<_>>(),
        [(JobState::Succeeded, 39)]
    );
    database.remove().await;
}
