//! The SQL of `docs/transactions.md`, run as it is printed there.

use serde::{Deserialize, Serialize};
use sqlx::{AssertSqlSafe, Row};
use turno::{Host, Job, JobId, JobState, Worker};
use turno_testbed::{TestStore, on_every_store, soon};

use crate::app::App;

on_every_store!(
    the_statement_enqueues_a_job_under_the_same_key_as_rust,
    the_trigger_follows_its_transaction,
    every_column_is_honoured,
    a_bad_value_fails_the_statement,
);

const GUIDE: &str = include_str!("../../../../docs/transactions.md");

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "send_confirmation", once = order_id, output = i64)]
struct SendConfirmation {
    order_id: i64,
}

/// Moves `sql` from the guide's default names to those of this test's store.
fn localised(store: &TestStore, sql: &str) -> String {
    let Some((_, schema)) = &store.postgres else { return sql.to_owned() };
    ["orders", "confirm_order("]
        .iter()
        .fold(sql.replace("turno.", &format!("{schema}.")), |sql, name| {
            sql.replace(name, &format!("{schema}.{name}"))
        })
}

/// The guide's block of SQL for this store that contains `words`.
fn documented(store: &TestStore, words: &str) -> String {
    let heading = if store.postgres.is_some() { "sql\n-- PostgreSQL" } else { "sql\n-- SQLite" };
    let block =
        GUIDE.split("```").find(|block| block.starts_with(heading) && block.contains(words));
    localised(store, block.unwrap().strip_prefix("sql").unwrap())
}

fn insert(store: &TestStore, columns: &str, values: &str) -> String {
    let table = if store.postgres.is_some() { "turno.intake" } else { "turno_intake" };
    localised(store, &format!("INSERT INTO {table} ({columns}) VALUES ({values})"))
}

async fn run_confirmations(app: &App) {
    let confirm = async |job: SendConfirmation| Ok::<_, turno::Failure>(job.order_id);
    let host = Host::new("test").service(Worker::new(&app.jobs).handle(confirm));
    soon(host.run_until_empty()).await.unwrap();
}

async fn the_statement_enqueues_a_job_under_the_same_key_as_rust(store: &TestStore) {
    let app = App::on(store).await;
    let statement = sqlx::raw_sql(AssertSqlSafe(documented(store, "RETURNING")));
    let row = statement.fetch_one(&app.pool).await.unwrap();
    let id: JobId = row.get::<String, _>(0).parse().unwrap();

    run_confirmations(&app).await;
    assert_eq!(app.jobs.output::<SendConfirmation>(id).await.unwrap(), 42);
    let again = app.jobs.enqueue(SendConfirmation { order_id: 42 }).await.unwrap();
    assert_eq!((again.id, again.duplicate), (id, true));
}

async fn the_trigger_follows_its_transaction(store: &TestStore) {
    let app = App::on(store).await;
    app.run(&localised(store, "CREATE TABLE orders (id BIGINT)")).await.unwrap();
    app.run(&documented(store, "CREATE TRIGGER")).await.unwrap();
    let orders =
        "BEGIN; INSERT INTO orders VALUES (1); ROLLBACK; INSERT INTO orders VALUES (2), (3), (2)";
    app.run(&localised(store, orders)).await.unwrap();

    run_confirmations(&app).await;
    let mut confirmed = vec![];
    for job in app.jobs_of(SendConfirmation::KIND).await {
        confirmed.push(app.jobs.output::<SendConfirmation>(job.id).await.unwrap());
    }
    confirmed.sort_unstable();
    assert_eq!(confirmed, [2, 3]);
}

async fn every_column_is_honoured(store: &TestStore) {
    let app = App::on(store).await;
    let columns = "kind, queue, priority, run_at, unique_key";
    let values = "'note', 'slow', -3, '2100-01-31 09:00:00+01:00', 'key'";
    app.run(&insert(store, columns, values)).await.unwrap();

    let job = app.jobs_of("note").await.remove(0);
    assert_eq!((job.queue.as_str(), job.priority, job.payload.as_str()), ("slow", -3, "{}"));
    assert_eq!((job.state, job.due_at), (JobState::Scheduled, "2100-01-31T08:00:00Z".parse().ok()));
    assert_eq!(job.key, turno::Key::unique("key").unwrap());
}

async fn a_bad_value_fails_the_statement(store: &TestStore) {
    let app = App::on(store).await;
    for (columns, values, named) in [
        ("kind", "''", "kind"),
        ("kind, payload", "'note', 'not JSON'", "json"),
        ("kind, once_key, unique_key", "'note', 'a', 'b'", "not both"),
    ] {
        let refusal = app.run(&insert(store, columns, values)).await.unwrap_err().to_string();
        assert!(refusal.to_lowercase().contains(named), "{refusal}");
    }
    assert!(app.jobs_of("note").await.is_empty());
}
