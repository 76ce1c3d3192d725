//! A server lives for as long as it holds the lock on its file.

use std::fs;
use std::future::pending;

use turno_core::ServerId;
use turno_core::store::{Lease, Pulse, Store};
use turno_sqlite::SqliteStore;

use crate::child::{self, Child};
use crate::database::{Database, url};

async fn join(store: &SqliteStore) -> Box<dyn Lease> {
    store.join(ServerId::from_stored("server"), String::new()).await.unwrap()
}

async fn pulses(store: &SqliteStore) -> Vec<Pulse> {
    store.servers().await.unwrap().iter().map(|server| server.pulse).collect()
}

#[tokio::test]
async fn a_dropped_lease_is_dead() {
    let database = Database::new();
    let (store, peer) = (database.open().await, database.open().await);
    let lease = join(&store).await;
    assert_eq!(pulses(&peer).await, [Pulse::Alive]);
    drop(lease);
    assert_eq!(pulses(&peer).await, [Pulse::Dead]);
}

#[tokio::test]
async fn a_killed_process_is_dead_and_revoking_it_removes_its_file() {
    if let Some(path) = child::role() {
        let _lease = join(&SqliteStore::open(&url(&path)).await.unwrap()).await;
        return pending().await;
    }
    let database = Database::new();
    let store = database.open().await;
    Child::spawn(
        "servers::a_killed_process_is_dead_and_revoking_it_removes_its_file",
        &database.path(),
    )
    .kill_when(async || pulses(&store).await == [Pulse::Alive])
    .await;
    let [dead] = store.servers().await.unwrap().try_into().unwrap();
    assert_eq!(dead.pulse, Pulse::Dead);

    let mut judge = store.join(ServerId::from_stored("judge"), String::new()).await.unwrap();
    judge.revoke(&dead).await.unwrap();
    judge.leave().await.unwrap();
    assert_eq!(fs::read_dir(database.path().with_extension("db-servers")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_server_whose_lock_file_is_missing_is_dead() {
    let database = Database::new();
    let store = database.open().await;
    let mut lease = join(&store).await;
    fs::remove_dir_all(database.path().with_extension("db-servers")).unwrap();
    assert_eq!(pulses(&store).await, [Pulse::Dead]);
    assert_eq!(lease.renew().await.unwrap()[0].pulse, Pulse::Dead, "it must learn of it too");
}

#[tokio::test]
async fn a_lease_is_renewed_while_the_application_holds_the_write_lock() {
    let database = Database::new();
    let mut lease = join(&database.open().await).await;
    let _lock = database.lock();
    assert_eq!(lease.renew().await.unwrap()[0].pulse, Pulse::Alive);
}

#[cfg(unix)]
#[tokio::test]
async fn a_server_is_alive_through_a_symbolic_link_to_its_database() {
    let (database, elsewhere) = (Database::new(), Database::new());
    std::os::unix::fs::symlink(database.path(), elsewhere.path()).unwrap();
    let (linked, direct) = (elsewhere.open().await, database.open().await);
    let _lease = join(&linked).await;
    assert_eq!(pulses(&direct).await, [Pulse::Alive]);
    assert_eq!(linked.describe(), direct.describe());
}
