use std::future::pending;
use std::time::Duration;

use tokio::time::Instant;
use turno_host::health::Severity;
use turno_host::{
    Context, Failure, Host, Partition, Phase, ServiceContext, State, critical, service_fn,
};

use crate::journal::Journal;

#[tokio::test(start_paused = true)]
async fn restarts_back_off_and_the_warning_ends_once_the_service_has_recovered() {
    async fn flaky(State(journal): State<Journal>, State(began): State<Instant>, ctx: Context) {
        journal.add(began.elapsed().as_millis());
        assert!(journal.events().len() > 10, "not yet");
        ctx.stopping().await;
    }
    let journal = Journal::default();
    let host = Host::new("test").state(journal.clone()).state(Instant::now());
    let handle = host.service(service_fn("flaky", flaky)).start().await.unwrap();
    let health = handle.health();

    let down = health.wait_for(|report| !report.is_ready()).await;
    assert!(down.is_live());
    assert!(down.to_string().contains("flaky: failed, and will be restarted: panicked: not yet"));

    journal.wait_for_count(11).await;
    let times: Vec<u64> = journal.events().iter().map(|time| time.parse().unwrap()).collect();
    for (restart, pair) in times.windows(2).enumerate() {
        let backoff = (250 << restart).min(30_000);
        assert!((backoff * 3 / 4..=backoff + 1).contains(&(pair[1] - pair[0])), "{times:?}");
    }
    assert_eq!(
        health.wait_for(|report| report.is_ready()).await.notes[0].severity,
        Severity::Warning
    );
    health.wait_for(|report| report.notes.is_empty()).await;
    handle.stop().await.unwrap();
}

#[tokio::test]
async fn a_permanent_failure_is_not_restarted_and_the_rest_go_on() {
    let journal = Journal::default();
    let doomed = service_fn("doomed", async || Err::<(), _>(Failure::permanent("revoked")));
    let host = Host::new("test").service(doomed).service(journal.service("a", None));
    let handle = host.start().await.unwrap();

    let report = handle.health().wait_for(|report| !report.is_ready()).await;

    assert_eq!(report.to_string(), "running\nnot ready: doomed: failed: revoked");
    assert_eq!(handle.stop().await.unwrap_err().to_string(), "`doomed` failed: revoked");
}

#[tokio::test]
async fn a_critical_failure_stops_the_host_but_not_the_program_around_it() {
    let journal = Journal::default();
    let feed = critical(service_fn("feed", async || Err::<(), _>("gone")));
    let host = Host::new("test").service(feed).service(journal.service("a", None));
    let handle = host.start().await.unwrap();

    handle.lifetime().stopped().await;

    assert_eq!(journal.events(), ["a started", "running", "service stopped"]);
    assert_eq!(handle.stop().await.unwrap_err().to_string(), "`feed` failed: gone");
}

#[tokio::test]
async fn until_empty_fails_if_its_work_never_succeeded() {
    async fn import(ctx: ServiceContext) -> Result<(), Failure> {
        let (lifetime, health) =
            (ctx.lifetime().clone(), ctx.states().get::<turno_host::health::Health>()?.clone());
        tokio::spawn(async move {
            health.wait_for(|report| !report.is_ready()).await;
            lifetime.stop();
        });
        Err(Failure::retry_after(Duration::from_secs(3600), "no source"))
    }
    let host = Host::new("test").service(service_fn("import", import).finite());
    assert_eq!(host.run_until_empty().await.unwrap_err().to_string(), "`import` failed: no source");
}

#[tokio::test]
async fn a_child_stops_alone_or_with_its_parent() {
    async fn shard(partition: Partition, State(journal): State<Journal>, ctx: Context) {
        journal.add(format!("{} running", partition.index));
        if partition.index == 1 {
            pending::<()>().await;
        }
        ctx.stopping().await;
        journal.add(format!("{} drained", partition.index));
    }
    async fn parent(ctx: ServiceContext, State(journal): State<Journal>) -> Result<(), Failure> {
        let [mut drained, mut deaf, mut last] = [0, 1, 2].map(|index| {
            ctx.spawn_partition(Partition { index, count: 3 }, service_fn("shard", shard))
        });
        journal.wait_for_count(3).await;
        drained.stop();
        drained.ended().await?;
        drained.ended().await?;
        deaf.interrupt();
        journal.add(deaf.ended().await.unwrap_err());
        last.ended().await
    }
    let journal = Journal::default();
    let host = Host::new("test").state(journal.clone()).service(service_fn("parent", parent));
    let handle = host.start().await.unwrap();

    journal.wait_for_count(5).await;
    assert_eq!(handle.lifetime().phase(), Phase::Running);
    handle.stop().await.unwrap();

    assert_eq!(
        journal.events()[3..],
        ["0 drained", "interrupted before it had finished", "2 drained"]
    );
}
