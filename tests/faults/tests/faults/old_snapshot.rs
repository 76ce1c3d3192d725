use std::time::Duration;

use tokio_postgres::NoTls;
use turno::health::Report;
use turno::{Host, Worker};
use turno_faults::Nap;
use turno_testbed::{Cluster, soon};

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn health_names_an_old_transaction_until_it_ends() {
    let cluster = Cluster::create();
    let jobs = turno::connect(&format!("{}?old_transaction=100ms", cluster.url)).await.unwrap();
    let url = format!("{}?application_name=forgotten_report", cluster.url);
    let (report, connection) = tokio_postgres::connect(&url, NoTls).await.unwrap();
    tokio::spawn(connection);
    report.batch_execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1").await.unwrap();

    let worker = Worker::new(&jobs).poll_interval(Duration::from_millis(20));
    let worker = worker.handle(async |nap: Nap| Ok::<_, turno::Failure>(nap.label));
    let host = Host::new("test").service(worker).start().await.unwrap();
    let names_it =
        |report: &Report| report.notes.iter().any(|note| note.reason.contains("forgotten_report"));
    assert!(soon(host.health().wait_for(names_it)).await.is_ready());

    report.batch_execute("COMMIT").await.unwrap();
    soon(host.health().wait_for(|report| !names_it(report))).await;
}
