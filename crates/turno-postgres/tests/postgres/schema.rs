use futures_util::future::join_all;
use turno_core::store::Store;
use turno_postgres::PostgresStore;
use turno_testbed::{eventually, soon};

use crate::database::Database;
use crate::sample::{claim, jobs, join, run_one, succeed};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn servers_that_start_together_migrate_once() {
    let database = Database::direct();
    let url =
        database.url("options=-c%20default_transaction_isolation=serializable%20-c%20search_path=");
    for store in join_all((0..6).map(|_| PostgresStore::open(&url))).await {
        run_one(&store.unwrap()).await;
    }
    database.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_current_schema_opens_during_a_backup_for_a_role_that_cannot_change_it() {
    let database = Database::direct();
    database.open().await;
    let role = &database.schema;
    database
        .run(&format!(
            "CREATE ROLE {role} LOGIN;
             GRANT USAGE ON SCHEMA {role} TO {role};
             GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA {role} TO {role};
             GRANT SELECT, UPDATE ON ALL SEQUENCES IN SCHEMA {role} TO {role}"
        ))
        .await;
    let backup = database.application().await;
    let lock_all = format!(
        "BEGIN ISOLATION LEVEL REPEATABLE READ;
         DO $$ BEGIN EXECUTE (
             SELECT format('LOCK %s IN ACCESS SHARE MODE', string_agg(schemaname || '.' || tablename, ','))
             FROM pg_tables WHERE schemaname = '{role}'
         ); END $$"
    );
    backup.batch_execute(&lock_all).await.unwrap();

    run_one(&PostgresStore::open(&database.url(&format!("user={role}"))).await.unwrap()).await;
    backup.batch_execute("COMMIT").await.unwrap();
    database.remove().await;
    database.run(&format!("DROP ROLE {role}")).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_migration_that_is_killed_leaves_nothing_and_spares_the_applications_own() {
    let database = Database::direct();
    let name = &database.schema;
    database
        .run(&format!(
            "CREATE SCHEMA {name}; CREATE TABLE turno.migrations AS SELECT 7::bigint AS version"
        ))
        .await;
    // The migration gets as far as this table, and then waits to see whether the name is taken.
    let obstacle = database.application().await;
    obstacle.batch_execute(&database.qualify("BEGIN; CREATE TABLE turno.intake ()")).await.unwrap();

    let url = database.url(&format!("application_name={name}&timeout=2m"));
    let kill = format!(
        "SELECT count(pg_terminate_backend(pid)) FROM pg_stat_activity
         WHERE application_name = '{name}' AND wait_event = 'transactionid'"
    );
    let (killed, ()) = tokio::join!(
        soon(PostgresStore::open(&url)),
        eventually(async || database.number(&kill).await == 1)
    );
    assert!(matches!(killed, Err(turno_core::Error::Store(error)) if error.is_transient()));
    obstacle.batch_execute("ROLLBACK").await.unwrap();
    assert_eq!(
        database
            .number(&format!("SELECT count(*) FROM pg_tables WHERE schemaname = '{name}'"))
            .await,
        1
    );

    run_one(&database.open().await).await;
    assert_eq!(database.number("SELECT version FROM turno.migrations").await, 7);
    database.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_applications_function_with_the_name_of_one_of_ours_is_left_alone() {
    let database = Database::direct();
    let theirs = "CREATE FUNCTION turno.counts() RETURNS integer LANGUAGE sql AS 'SELECT 1'";
    database.run(&format!("CREATE SCHEMA {}; {theirs}", database.schema)).await;
    database.open().await;
    for (function, altered) in [("turno.counts()", 0), ("turno.counts(jsonb)", 1)] {
        let sql =
            format!("SELECT count(proconfig) FROM pg_proc WHERE oid = '{function}'::regprocedure");
        assert_eq!(database.number(&sql).await, altered, "{function}");
    }
    database.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_schema_from_a_later_version_is_refused() {
    let database = Database::direct();
    database.open().await;
    database.run("INSERT INTO turno.turno_migrations VALUES (99)").await;
    let error = PostgresStore::open(&database.url("")).await.unwrap_err().to_string();
    assert!(error.contains(&database.schema) && error.contains("has version 99"), "{error}");
    database.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn counters_stay_exact_past_the_limits_of_integers_and_of_doubles() {
    for start in [(1_i64 << 31) - 2, (1 << 53) - 2] {
        let database = Database::direct();
        let store = database.open().await;
        join(&store).await;
        store.insert(jobs(4)).await.unwrap();
        database
            .run(&format!(
                "UPDATE turno.packs SET version = {start}::bigint + 2;
                 INSERT INTO turno.tallies (state, lane, jobs) SELECT 4, lane, {start} + 1 FROM turno.packs;
                 ALTER TABLE turno.intake ALTER place RESTART {start};
                 INSERT INTO turno.intake (kind) SELECT n FROM generate_series(1, 5) AS n;
                 DELETE FROM turno.intake WHERE kind < '4';
                 DELETE FROM turno.folds;
                 INSERT INTO turno.folds VALUES ({start}, '{{}}')"
            ))
            .await;

        let claimed = claim(&store, 4).await;
        assert_eq!(claimed[0].version.0, start + 3);
        assert!(succeed(&store, &claimed).await.backlog.has_staged);
        for _ in 0..4 {
            database.run("SELECT turno.fold()").await;
        }
        assert_eq!(store.counts().await.unwrap()[0].jobs, start.unsigned_abs() + 5);
        let kinds: Vec<_> =
            store.staged(9).await.unwrap().into_iter().map(|row| row.kind).collect();
        assert_eq!(kinds, ["4", "5"]);
        database.remove().await;
    }
}
