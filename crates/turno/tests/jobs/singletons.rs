use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use turno::{Context, Host, HostHandle, Partition, Signal, State};
use turno_testbed::{TestStore, eventually, on_every_store};

use crate::rig::{HOUR, connect};

on_every_store!(
    a_singleton_runs_once_and_moves_when_its_server_stops,
    partitions_follow_the_servers_and_never_overlap,
    hosts_that_share_a_client_are_still_rivals,
    a_slow_partition_does_not_hold_back_the_others,
    singletons_of_one_client_share_a_lease,
);

const LEASE: Duration = Duration::from_secs(3);

/// Which server runs each partition, and every time that two did.
#[derive(Clone, Default)]
struct Board(Arc<Mutex<(Owners, Vec<String>)>>);

type Owners = BTreeMap<u32, &'static str>;

impl Board {
    async fn shows(&self, shares: &[(&str, usize)]) {
        eventually(async || {
            let (owners, overlaps) = &*self.0.lock().unwrap();
            assert!(overlaps.is_empty(), "{overlaps:?}");
            shares.iter().all(|(server, share)| {
                owners.values().filter(|owner| *owner == server).count() == *share
            })
        })
        .await;
    }
}

async fn occupy(
    State(board): State<Board>,
    State(server): State<&'static str>,
    partition: Partition,
    ctx: Context,
) {
    {
        let (owners, overlaps) = &mut *board.0.lock().unwrap();
        overlaps.extend(
            owners.insert(partition.index, server).map(|other| format!("{server} beside {other}")),
        );
    }
    ctx.stopping().await;
    // A slow end shows up a successor that does not wait for it.
    tokio::time::sleep(LEASE / 6).await;
    board.0.lock().unwrap().0.remove(&partition.index);
}

async fn server(
    store: &TestStore,
    board: &Board,
    name: &'static str,
    partitions: u32,
) -> HostHandle {
    let service = connect(store).await.partitioned("feed", partitions, occupy).lease(LEASE);
    Host::new(name).state(board.clone()).state(name).service(service).start().await.unwrap()
}

async fn a_singleton_runs_once_and_moves_when_its_server_stops(store: &TestStore) {
    let (jobs, board) = (connect(store).await, Board::default());
    let first = server(store, &board, "first", 1).await;
    board.shows(&[("first", 1)]).await;
    let _second = server(store, &board, "second", 1).await;
    eventually(async || jobs.servers().await.unwrap().len() == 2).await;
    board.shows(&[("first", 1)]).await;

    first.stop().await.unwrap();
    board.shows(&[("second", 1)]).await;
}

async fn partitions_follow_the_servers_and_never_overlap(store: &TestStore) {
    let board = Board::default();
    let a = server(store, &board, "a", 6).await;
    board.shows(&[("a", 6)]).await;
    let _b_and_c = (server(store, &board, "b", 6).await, server(store, &board, "c", 6).await);
    board.shows(&[("a", 2), ("b", 2), ("c", 2)]).await;

    a.stop().await.unwrap();
    board.shows(&[("b", 3), ("c", 3)]).await;
}

async fn hosts_that_share_a_client_are_still_rivals(store: &TestStore) {
    let (jobs, board) = (connect(store).await, Board::default());
    let host = |name: &'static str| {
        let service = jobs.partitioned("feed", 2, occupy).lease(LEASE);
        Host::new(name).state(board.clone()).state(name).service(service).start()
    };
    let _hosts = (host("a").await.unwrap(), host("b").await.unwrap());
    board.shows(&[("a", 1), ("b", 1)]).await;
}

async fn a_slow_partition_does_not_hold_back_the_others(store: &TestStore) {
    let (jobs, board, release) = (connect(store).await, Board::default(), Signal::new());
    let linger = async |board, name, State(release): State<Signal>, partition: Partition, ctx| {
        occupy(board, name, partition, ctx).await;
        if partition.index == 0 {
            release.raised().await;
        }
    };
    let leaving = Host::new("test").state(board.clone()).state("leaving").state(release.clone());
    let leaving = leaving.service(jobs.partitioned("feed", 3, linger).lease(LEASE));
    let leaving = leaving.shutdown_timeout(HOUR).start().await.unwrap();
    board.shows(&[("leaving", 3)]).await;

    let stop = tokio::spawn(leaving.stop());
    let _staying = server(store, &board, "staying", 3).await;
    board.shows(&[("staying", 2)]).await;
    release.raise();
    board.shows(&[("staying", 3)]).await;
    stop.await.unwrap().unwrap();
}

async fn singletons_of_one_client_share_a_lease(store: &TestStore) {
    let jobs = connect(store).await;
    let started = Arc::new(tokio::sync::Semaphore::new(0));
    let announce = async |State(started): State<Arc<tokio::sync::Semaphore>>, ctx: Context| {
        started.add_permits(1);
        ctx.stopping().await;
    };
    let host = Host::new("test").state(started.clone());
    let host =
        host.service(jobs.singleton("one", announce)).service(jobs.singleton("two", announce));
    let host = host.start().await.unwrap();

    eventually(async || started.available_permits() == 2).await;
    assert_eq!(jobs.servers().await.unwrap().len(), 1);
    host.stop().await.unwrap();
    assert_eq!(jobs.servers().await.unwrap(), []);
}
