//! URLs, and the servers and sessions that they lead to.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use tokio::net::TcpListener;
use turno_core::store::{Store, Token};
use turno_postgres::PostgresStore;

use crate::database::{DIRECT, Database, variable};
use crate::sample::{in_full, job, run_one};

#[tokio::test]
async fn a_bad_url_is_explained_without_its_password() {
    for (url, explanation) in [
        ("postgres://u:hunter2@127.0.0.1:port/db", "a port is not a number"),
        ("postgres://u:hunter2/x@127.0.0.1/db", "write `/` as `%2F`"),
        ("postgres://u:1?hunter2@127.0.0.1/db", "write `?` as `%3F`"),
        ("postgres://u@127.0.0.1/db?password=a&hunter2", "`&` as `%26`"),
        ("postgres://u:hunter2%ff@127.0.0.1/db", "write `%` itself as `%25`"),
        ("postgres://u:hunter2@127.0.0.1/db?shema=a", "\"shema\" is not among"),
        ("postgres://u:hunter2@127.0.0.1/db?sslmode=on", "`sslmode` is \"on\""),
        ("postgres://u:hunter2@127.0.0.1/db?sslmode=verify-ca", "needs `sslrootcert`"),
        (
            "postgres://u:hunter2@127.0.0.1/db?sslmode=require&sslrootcert=system",
            "needs `sslmode=verify-full`",
        ),
        (
            "postgres://u:hunter2@127.0.0.1/db?sslrootcert=missing.pem",
            "\"missing.pem\" cannot be used",
        ),
        ("postgres://u:hunter2@127.0.0.1/db?timeout=0s", "write a time such as `30s`"),
        ("postgres://u:hunter2@127.0.0.1/db?channel_binding=yes", "`channel_binding`"),
        ("postgres://u:hunter2@127.0.0.1/db?schema=pg_jobs", "does not start with `pg_`"),
        ("postgres://u:hunter2@127.0.0.1/db?port=1,2", "one `port` for all hosts"),
    ] {
        let error = PostgresStore::open(url).await.unwrap_err();
        let shown = format!("{} {error:?}", in_full(&error));
        assert!(shown.contains(explanation) && !shown.contains("hunter2"), "{url}: {shown}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_store_describes_itself_without_its_password() {
    let database = Database::on(variable(DIRECT).replace('@', ":hunter2@"));
    let store = database.open().await;
    assert_eq!(store.describe(), format!("{}?schema={}", variable(DIRECT), database.schema));
    assert!(!format!("{store:?}").contains("hunter2"));

    let error = PostgresStore::open(&database.url("dbname=absent")).await.unwrap_err();
    let shown = format!("{error} {error:?}");
    assert!(shown.contains("\"absent\" does not exist") && !shown.contains("hunter2"), "{shown}");
    assert!(matches!(error, turno_core::Error::Store(error) if !error.is_transient()));
    database.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn any_schema_name_will_do() {
    let application = Database::direct().application().await;
    for name in ["Jobs", "a b.turno.c", "\"; --", "it's \\ $$ $upgrade$ %s", "trabalhos à noite 🌙"]
    {
        let name = format!("{name}{:x}", Token::generate().0 as u32);
        let url =
            format!("{}?schema={}", variable(DIRECT), utf8_percent_encode(&name, NON_ALPHANUMERIC));
        let store = PostgresStore::open(&url).await.unwrap();
        run_one(&store).await;

        let (id, none) = (job().id.to_string(), None::<&str>);
        let stage = &store.statements().unwrap().stage;
        application
            .execute(stage, &[&id, &"mail", &"default", &"0", &"{}", &none, &none, &none])
            .await
            .unwrap();
        assert_eq!(PostgresStore::open(&url).await.unwrap().staged(9).await.unwrap().len(), 1);
        application
            .batch_execute(&format!("DROP SCHEMA \"{}\" CASCADE", name.replace('"', "\"\"")))
            .await
            .unwrap();
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_host_that_never_answers_is_passed_over() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let hosts = format!("@{},", silent.local_addr().unwrap());
    let database = Database::direct();
    let url = database.url("connect_timeout=2").replace('@', &hosts);
    run_one(&PostgresStore::open(&url).await.unwrap()).await;
    database.remove().await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_application_name_is_passed_on() {
    let database = Database::direct();
    let name = &database.schema;
    let _store =
        PostgresStore::open(&database.url(&format!("application_name={name}"))).await.unwrap();
    let sessions =
        format!("SELECT count(*) FROM pg_stat_activity WHERE application_name = '{name}'");
    assert_eq!(database.number(&sessions).await, 1);
    database.remove().await;
}

#[cfg(unix)]
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_folder_as_the_host_means_a_unix_socket_without_tls() {
    let (database, folder) = (Database::direct(), tempfile::TempDir::new().unwrap());
    let socket = tokio::net::UnixListener::bind(folder.path().join(".s.PGSQL.7")).unwrap();
    let address = database.server.split(['@', '/']).nth(3).unwrap().to_owned();
    tokio::spawn(async move {
        let (mut client, _) = socket.accept().await.unwrap();
        let mut server = tokio::net::TcpStream::connect(address).await.unwrap();
        tokio::io::copy_bidirectional(&mut client, &mut server).await
    });
    let url = database.url(&format!("host={}&port=7&sslmode=require", folder.path().display()));
    PostgresStore::open(&url).await.unwrap().now().await.unwrap();
    database.remove().await;
}
