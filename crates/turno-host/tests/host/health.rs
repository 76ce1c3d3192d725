use std::future::pending;
use std::time::Duration;

use turno_host::health::{Check, Probe, probe};
use turno_host::{Context, Host, State, blocking, every};

use crate::journal::Journal;

#[tokio::test(start_paused = true)]
async fn a_check_that_hangs_fails_readiness_from_the_start_until_it_passes() {
    let journal = Journal::default();
    let check =
        Check::new("database", async |State(journal): State<Journal>| journal.wait_for("up").await);
    let host = Host::new("test").state(journal.clone()).service(check).start().await.unwrap();

    let report = host.health().report();
    assert_eq!(report.to_string(), "running\nnot ready: database: timed out after 5s");
    assert!(report.is_live() && !report.is_ready());

    journal.add("up");
    host.health().wait_for(|report| report.is_ready()).await;
    host.stop().await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_handler_that_ignores_its_timeout_fails_liveness() {
    async fn deaf(ctx: Context) {
        let _hold = ctx.hold();
        pending::<()>().await;
    }
    let timer = every(Duration::from_secs(1), deaf).timeout(Duration::from_secs(1));
    let host = Host::new("test").service(timer).start().await.unwrap();
    assert_eq!(host.health().wait_for(|report| !report.is_live()).await.notes[0].source, "deaf");
}

#[tokio::test]
async fn a_port_in_use_fails_the_start() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let error =
        Host::new("test").health_tcp(taken.local_addr().unwrap()).start().await.unwrap_err();
    assert!(error.to_string().contains("for `health_tcp`"), "{error}");
}

#[tokio::test]
async fn a_check_that_blocks_past_its_timeout_does_not_hold_up_the_start() {
    let (release, released) = std::sync::mpsc::channel::<()>();
    let released = std::sync::Mutex::new(released);
    let hang = blocking(move || released.lock().unwrap().recv().unwrap_or_default());
    let check = Check::new("disk", hang).timeout(Duration::from_millis(50));
    let starting = Host::new("test").service(check.period(Duration::from_millis(10))).start();
    let host = tokio::time::timeout(Duration::from_secs(20), starting).await.unwrap().unwrap();
    assert_eq!(
        host.health().report().to_string(),
        "running\nnot ready: disk: timed out after 50ms"
    );

    drop(release);
    host.health().wait_for(|report| report.is_ready()).await;
    host.stop().await.unwrap();
}

#[tokio::test]
async fn another_file_is_neither_replaced_by_a_heartbeat_nor_taken_for_one() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "orders\nand more").unwrap();
    assert!(probe(&file, Probe::Live, Duration::MAX).is_err());
    let error = Host::new("test").heartbeat_file(file.path()).start().await.unwrap_err();
    assert!(error.to_string().contains("not a heartbeat"), "{error}");
    assert_eq!(std::fs::read(&file).unwrap(), b"orders\nand more");

    // What a killed host leaves behind.
    std::fs::write(&file, "ready\nrunning\n").unwrap();
    Host::new("test").heartbeat_file(file.path()).start().await.unwrap().stop().await.unwrap();
}
