use std::future::pending;
use std::time::Duration;

use turno_host::service::Routine;
use turno_host::{Context, Failure, Host, HostError, Partition, Phase, State, service_fn};

use crate::journal::Journal;

fn record(event: &'static str) -> impl Routine<(State<Journal>,)> {
    move |State(journal): State<Journal>| async move { journal.add(event) }
}

fn host() -> (Host, Journal) {
    let journal = Journal::default();
    (Host::new("test").state(journal.clone()), journal)
}

#[tokio::test]
async fn hooks_run_in_order_services_start_together_and_the_stop_goes_in_reverse() {
    let (host, journal) = host();
    let host = host
        .on_start(record("first"))
        .on_stop(record("undo first"))
        .on_start(record("second"))
        .on_stop(record("undo second"))
        .service(journal.service("a", Some("b started")))
        .service(journal.service("b", None));
    let (lifetime, health) = (host.lifetime(), host.health());
    assert!(health.report().is_live() && !health.report().is_ready());

    let handle = tokio::spawn(host.start()).await.unwrap().unwrap();
    assert!(lifetime.started().await && health.report().is_ready());
    handle.stop().await.unwrap();

    assert_eq!(lifetime.phase(), Phase::Stopped);
    assert_eq!(
        journal.events().join(", "),
        "first, second, b started, a started, running, running, \
         service stopped, service stopped, undo second, undo first"
    );
}

#[tokio::test]
async fn a_failed_start_stops_what_had_started_and_nothing_runs() {
    let (host, journal) = host();
    let host = host
        .on_stop(record("hook"))
        .service(journal.service("a", None))
        .service(journal.service("broken", Some("a started")));
    let lifetime = host.lifetime();

    let error = host.start().await.unwrap_err();

    assert_eq!(error.to_string(), "`broken` failed to start: no licence");
    assert_eq!(journal.events(), ["a started", "broken started", "service stopped", "hook"]);
    assert!(!lifetime.started().await);
}

#[tokio::test]
async fn a_failed_start_hook_skips_the_stop_hooks_added_after_it() {
    async fn warm_cache() -> Result<(), Failure> {
        Err("too cold".into())
    }
    let (host, journal) = host();
    let host = host.on_stop(record("before")).on_start(warm_cache).on_stop(record("after"));

    let error = host.service(journal.service("a", None)).start().await.unwrap_err();

    assert_eq!(error.to_string(), "`warm_cache` failed to start: too cold");
    assert_eq!(journal.events(), ["before"]);
}

#[tokio::test]
async fn missing_state_fails_at_start_up_even_for_a_stop_hook() {
    let error = Host::new("test").on_stop(async |_: State<u8>| {}).start().await.unwrap_err();
    assert!(error.to_string().contains("no state of type `u8`"), "{error}");
}

#[tokio::test]
async fn a_stop_interrupts_start_up() {
    let (host, journal) = host();
    let host =
        host.service(journal.service("a", None)).service(journal.service("b", Some("never")));
    let lifetime = host.lifetime();
    let starting = tokio::spawn(host.start());

    journal.wait_for("a started").await;
    lifetime.stop();

    starting.await.unwrap().unwrap().stop().await.unwrap();
    assert_eq!(journal.events(), ["a started", "service stopped"]);
}

#[tokio::test]
async fn a_function_hears_stopping_and_then_out_of_time() {
    async fn slow(State(journal): State<Journal>, ctx: Context) {
        ctx.stopping().await;
        journal.add("stopping");
        ctx.out_of_time().await;
        journal.add("out of time");
    }
    let (host, journal) = host();
    let host = host.shutdown_timeout(Duration::from_millis(20)).service(service_fn("slow", slow));

    host.start().await.unwrap().stop().await.unwrap();

    assert_eq!(journal.events(), ["stopping", "out of time"]);
}

#[tokio::test]
async fn stop_names_what_is_stuck_and_leaves_the_process_alone() {
    async fn deaf(ctx: Context) {
        let _hold = ctx.hold();
        pending::<()>().await;
    }
    let (host, journal) = host();
    let host = host.service(service_fn("deaf", deaf)).service(journal.service("fine", None));

    let handle = host.shutdown_timeout(Duration::from_millis(20)).start().await.unwrap();

    let Err(HostError::Stuck { names }) = handle.stop().await else { panic!("not stuck") };
    assert_eq!(names, ["deaf"]);
}

#[tokio::test]
async fn each_instance_gets_its_partition() {
    async fn shard(partition: Partition, State(journal): State<Journal>) {
        journal.add(format!("{} of {}", partition.index, partition.count));
    }
    let (host, journal) = host();

    let handle = host.instances(3, |_| service_fn("shard", shard)).start().await.unwrap();
    handle.lifetime().stopped().await;

    let mut events = journal.events();
    events.sort();
    assert_eq!(events, ["0 of 3", "1 of 3", "2 of 3"]);
}

#[tokio::test]
async fn until_empty_waits_for_finite_services_only() {
    async fn batch(State(journal): State<Journal>, ctx: Context) {
        journal.wait_for("following").await;
        journal.add(format!("batch done, stopping: {}", ctx.is_stopping()));
    }
    async fn follow(State(journal): State<Journal>, ctx: Context) {
        journal.add("following");
        ctx.stopping().await;
    }
    let (host, journal) = host();
    let host =
        host.service(service_fn("batch", batch).finite()).service(service_fn("feed", follow));

    tokio::spawn(host.run_until_empty()).await.unwrap().unwrap();

    assert_eq!(journal.events(), ["following", "batch done, stopping: false"]);
}

#[tokio::test]
async fn the_time_limit_stops_a_host_that_never_empties() {
    let (host, journal) = host();
    let host = host.on_stop(record("drained")).service(journal.service("a", None));

    host.time_limit(Duration::from_millis(50)).run_until_empty().await.unwrap();

    assert_eq!(journal.events().last().unwrap(), "drained");
}

#[tokio::test]
async fn dropping_the_run_stops_the_host() {
    let (host, journal) = host();
    let lifetime = host.lifetime();
    let run = tokio::spawn(host.service(journal.service("a", None)).run());

    journal.wait_for("running").await;
    run.abort();

    lifetime.stopped().await;
    assert_eq!(journal.events().last().unwrap(), "service stopped");
}
