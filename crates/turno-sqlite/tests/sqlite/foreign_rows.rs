//! Rows that plain SQL has written.

use turno_core::store::{Claim, Exchange, Staged, Store, Take, Token};
use turno_core::{Json, ServerId, Timestamp};

use crate::database::{Database, insert, lane};

#[tokio::test]
async fn an_intake_row_needs_only_a_kind() {
    let database = Database::new();
    let store = database.open().await;
    let before = Timestamp::now().as_millisecond();
    database.execute("INSERT INTO turno_intake (kind) VALUES ('a'), ('a')");
    let [row, other] = store.staged(9).await.unwrap().try_into().unwrap();

    let expected = Staged {
        id: row.id,
        kind: "a".into(),
        queue: "default".into(),
        priority: 0,
        payload: Json::from_stored("{}"),
        run_at: None,
        once_key: None,
        unique_key: None,
        options: None,
    };
    assert_eq!(row, expected);
    assert_ne!(row.id, other.id);

    let bytes = row.id.as_bytes();
    assert_eq!((bytes[6] >> 4, bytes[8] >> 6), (7, 0b10), "{} is not a UUIDv7", row.id);
    let made = bytes[..6].iter().fold(0, |millis, &byte| millis << 8 | i64::from(byte));
    assert!((before - 1..=Timestamp::now().as_millisecond()).contains(&made), "{}", row.id);
}

#[tokio::test]
async fn keys_and_the_usual_spellings_of_a_time_are_read() {
    let database = Database::new();
    let store = database.open().await;
    database.execute(
        "INSERT INTO turno_intake (kind, run_at, once_key, unique_key) VALUES
         ('a', '2030-01-31', 42, NULL), ('a', '2030-01-31 00:00:00', NULL, 'u'),
         ('a', '2030-01-31T00:00:00.000Z', NULL, NULL), ('a', '2030-01-30 21:00-03:00', NULL, NULL)",
    );
    let rows = store.staged(9).await.unwrap();
    let times: Vec<_> = rows.iter().map(|row| row.run_at).collect();
    assert_eq!(times, [Some("2030-01-31T00:00Z".parse().unwrap()); 4]);
    assert_eq!(
        (rows[0].once_key.as_deref(), rows[1].unique_key.as_deref()),
        (Some("42"), Some("u"))
    );
}

#[tokio::test]
async fn a_bad_intake_row_is_refused_by_a_constraint_that_says_why() {
    let database = Database::new();
    let store = database.open().await;
    let refusals = [
        ("id", "'42'", "id must be a UUID"),
        ("id", "'019B7F3A-5C1E-7D42-9A6B-3F8E2C41D7B5'", "in lower case"),
        ("id", "'019b7f3a-5c1e-7d42-9a6b-3f8e2c41d7-5'", "id must be a UUID"),
        ("queue", "''", "1 to 255 bytes"),
        ("queue", "printf('%.128c', 'é')", "1 to 255 bytes"),
        ("once_key", "''", "1 to 255 bytes"),
        ("unique_key", "printf('%.256c', 'k')", "1 to 255 bytes"),
        ("payload", "'{order: 1}'", "payload must be JSON"),
        ("payload", "json_quote(printf('%.1048575c', 'x'))", "at most 1 MiB"),
        ("priority", "32768", "priority must be an integer"),
        ("priority", "1.5", "priority must be an integer"),
        ("priority", "'high'", "priority must be an integer"),
        ("run_at", "'31/01/2030'", "run_at must be a time"),
        ("run_at", "'2030-13-01'", "run_at must be a time"),
        ("run_at", "1896080400", "run_at must be a time"),
        ("once_key, unique_key", "'a', 'b'", "not both"),
    ];
    let application = database.application();
    for (columns, values, reason) in refusals {
        let sql = format!("INSERT INTO turno_intake (kind, {columns}) VALUES ('a', {values})");
        let error = application.execute(&sql, []).expect_err(&sql).to_string();
        assert!(error.contains(reason), "{sql}: {error}");
    }
    assert_eq!(store.staged(9).await.unwrap(), []);
}

#[tokio::test]
async fn an_intake_row_that_is_not_utf8_does_not_fail_its_batch() {
    let database = Database::new();
    let store = database.open().await;
    database.execute(
        "INSERT INTO turno_intake (kind, payload, once_key) VALUES
         (CAST(x'61ff' AS TEXT), CAST(x'22ff22' AS TEXT), CAST(x'ff' AS TEXT)), ('b', '1', NULL)",
    );
    let rows = store.staged(9).await.unwrap();
    let read: Vec<_> = rows.iter().map(|row| (&*row.kind, row.payload.as_str())).collect();
    assert_eq!(read, [("a\u{fffd}", "\"\u{fffd}\""), ("b", "1")]);
}

/// Some drivers bind a string's bytes as a blob. A row that its admission cannot find would be admitted for ever.
#[tokio::test]
async fn an_intake_id_cannot_be_a_blob() {
    let database = Database::new();
    database.open().await;
    let sql = "INSERT INTO turno_intake (id, kind)
               VALUES (CAST('019b7f3a-5c1e-7d42-9a6b-3f8e2c41d7b5' AS BLOB), 'a')";
    let error = database.application().execute(sql, []).unwrap_err().to_string();
    assert!(error.contains("id must be a UUID"), "{error}");
}

/// Read as text, different blobs could become the same key.
#[tokio::test]
async fn an_intake_key_cannot_be_a_blob() {
    let database = Database::new();
    database.open().await;
    let sql = "INSERT INTO turno_intake (kind, once_key) VALUES ('a', x'ff')";
    let error = database.application().execute(sql, []).unwrap_err().to_string();
    assert!(error.contains("keys must be text"), "{error}");
}

#[tokio::test]
async fn a_job_that_is_not_utf8_does_not_fail_its_claim() {
    let database = Database::new();
    let store = database.open().await;
    insert(&store).await.unwrap();
    database.execute("UPDATE turno_jobs SET payload = CAST(x'ff' AS TEXT), options = x'ff'");
    insert(&store).await.unwrap();

    let server = ServerId::from_stored("server");
    let _lease = store.join(server.clone(), String::new()).await.unwrap();
    let takes = vec![Take { lane: lane(), until: 9 }];
    let claim = Some(Claim { server, token: Token::generate(), takes, bytes: usize::MAX });
    let claimed = store.exchange(Exchange { changes: vec![], claim }).await.unwrap().claimed;
    let payloads: Vec<_> = claimed.iter().map(|job| job.payload.as_str()).collect();
    assert_eq!(payloads, ["\u{fffd}", "{}"]);
}
