//! Enqueueing by plain SQL.

use std::future::poll_fn;

use futures_util::future::join_all;
use tokio::sync::mpsc;
use tokio_postgres::{AsyncMessage, NoTls};
use turno_core::store::Store;
use turno_testbed::{eventually, soon};

use crate::database::Database;

const ENQUEUE: &str = "INSERT INTO turno.intake (kind) VALUES ('mail')";

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_role_with_few_grants_enqueues_from_a_trigger_and_keeps_its_text() {
    let database = Database::direct();
    let (store, role) = (database.open().await, &database.schema);
    database
        .run(&format!(
            r#"CREATE ROLE {role};
             GRANT USAGE ON SCHEMA {role} TO {role};
             GRANT INSERT, SELECT (id) ON turno.intake TO {role};
             CREATE TABLE turno.orders (total integer);
             GRANT INSERT ON turno.orders TO {role};
             CREATE FUNCTION turno.confirm() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                 INSERT INTO turno.intake (kind, payload) VALUES ('mail', to_jsonb(NEW));
                 RETURN NULL;
             END $$;
             CREATE TRIGGER confirm AFTER INSERT ON turno.orders FOR EACH ROW EXECUTE FUNCTION turno.confirm();
             SELECT turno.go_idle();
             SET ROLE {role};
             INSERT INTO turno.orders VALUES (5);
             INSERT INTO turno.intake (kind, payload) VALUES ('mail', '{{"b":1.0,  "b":"\u0000"}}') RETURNING id"#
        ))
        .await;
    let staged = store.staged(9).await.unwrap();
    let payloads: Vec<_> = staged.iter().map(|row| row.payload.as_str()).collect();
    assert_eq!(payloads, [r#"{"total": 5}"#, r#"{"b":1.0,  "b":"\u0000"}"#]);
    assert_eq!(staged[0].id.as_bytes()[6] >> 4, 7, "the id's version");
    database.remove().await;
    database.run(&format!("DROP ROLE {role}")).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_bad_row_is_refused_with_the_reason() {
    let database = Database::direct();
    database.open().await;
    let application = database.application().await;
    for (row, reason) in [
        ("(kind) VALUES ('')", "must be 1 to 255 bytes"),
        ("(kind, once_key) VALUES ('a', repeat('é', 128))", "must be 1 to 255 bytes"),
        ("(kind, payload) VALUES ('a', '{')", "type json"),
        ("(kind, payload) VALUES ('a', to_json(repeat('x', 1048575)))", "at most 1 MiB"),
        ("(kind, run_at) VALUES ('a', 'infinity')", "years 1 to 9999"),
        ("(kind, once_key, unique_key) VALUES ('a', 'b', 'c')", "not both"),
    ] {
        let sql = database.qualify(&format!("INSERT INTO turno.intake {row}"));
        let error = application.batch_execute(&sql).await.unwrap_err();
        assert!(error.as_db_error().unwrap().message().contains(reason), "{row}: {error:?}");
    }
    database.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_hundred_open_transactions_wait_for_none_and_notify_once() {
    let database = Database::direct();
    let store = database.open().await;
    let (listener, mut connection) =
        tokio_postgres::connect(&database.server, NoTls).await.unwrap();
    let (hear, mut heard) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
            if let AsyncMessage::Notification(notification) = message {
                hear.send(notification.payload().to_owned()).unwrap();
            }
        }
    });
    let listen = "DO $$ BEGIN EXECUTE 'LISTEN ' || turno.channel(); END $$";
    listener.batch_execute(&database.qualify(listen)).await.unwrap();

    database.run(ENQUEUE).await;
    let mut producers = vec![];
    for _ in 0..100 {
        let producer = database.application().await;
        let same_key = "BEGIN; INSERT INTO turno.intake (kind, once_key) VALUES ('mail', 'same'), ('mail', 'same')";
        soon(producer.batch_execute(&database.qualify(same_key))).await.unwrap();
        producers.push(producer);
    }
    database.run("SELECT turno.go_idle()").await;
    join_all(
        producers.iter().map(async |producer| producer.batch_execute("COMMIT").await.unwrap()),
    )
    .await;

    database.run("SELECT pg_notify(turno.channel(), 'end')").await;
    assert_eq!([soon(heard.recv()).await.unwrap(), soon(heard.recv()).await.unwrap()], ["", "end"]);
    assert_eq!(store.staged(999).await.unwrap().len(), 201);
    database.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_transaction_that_began_before_the_worker_went_idle_wakes_it() {
    let database = Database::direct();
    let (store, producer) = (database.open().await, database.application().await);
    producer.batch_execute(&database.qualify(&format!("BEGIN; {ENQUEUE}"))).await.unwrap();

    let mut wakeups = store.wakeups();
    soon(wakeups.recv()).await.unwrap();
    eventually(async || database.number("SELECT last_value FROM turno.idle").await == 1).await;
    assert!(wakeups.is_empty() && !store.backlog().await.unwrap().has_staged);
    producer.batch_execute("COMMIT").await.unwrap();
    soon(wakeups.recv()).await.unwrap();
    assert!(store.backlog().await.unwrap().has_staged);
    database.remove().await;
}

#[cfg(unix)]
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_transaction_can_be_prepared_while_a_worker_is_idle() {
    let cluster = turno_testbed::Cluster::create();
    let database = Database::on(cluster.url.clone());
    database.run("ALTER SYSTEM SET max_prepared_transactions = 1").await;
    cluster.crash();
    cluster.start();

    let (store, producer) = (database.open().await, database.application().await);
    for sql in ["SELECT turno.go_idle()", "BEGIN", ENQUEUE, "PREPARE TRANSACTION 'order'"] {
        producer.batch_execute(&database.qualify(sql)).await.unwrap();
    }
    assert!(!store.backlog().await.unwrap().has_staged);
    database.run("COMMIT PREPARED 'order'").await;
    assert!(store.backlog().await.unwrap().has_staged);
}
