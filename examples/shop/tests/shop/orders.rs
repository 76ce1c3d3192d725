//! What an order leads to.

use futures_util::future::join_all;
use reqwest::StatusCode;
use serde_json::json;
use turno::JobState;
use turno_testbed::{TestStore, on_every_store};

use crate::process::{Process, order};
use crate::site::Site;

on_every_store!(
    a_worker_does_what_the_api_has_taken,
    replicas_make_one_order_and_one_email,
    the_staff_hear_of_missing_stock_and_can_retry,
    an_order_whose_jobs_cannot_be_stored_is_not_placed,
);

async fn a_worker_does_what_the_api_has_taken(store: &TestStore) {
    let site = Site::on(store).await;
    let api = Process::start(&mut site.command("api")).await;
    assert_eq!(api.post(&order("a", 3, "mug")).await.0, StatusCode::CREATED);
    assert_eq!(site.jobs().await.stats().await.unwrap().counts.of(JobState::Ready), 2);

    let worker = Process::start(&mut site.command("worker")).await;
    assert_eq!(worker.api, None);
    site.settled().await;

    let [email] = &site.emails()[..] else { panic!("{:?}", site.emails()) };
    assert!(email.contains("To: a@example.com") && email.contains("3 x mug"), "{email}");
    assert_eq!(api.stock_of("mug").await, 9_997);
    assert_eq!(
        api.get("/sellers/pottery/notices").await,
        json!(["Please ship 3 x mug for order a."])
    );
    let invoice = site.jobs_of("issue_invoice").await.remove(0);
    assert_eq!(invoice.output.unwrap().as_str(), r#"{"number":"INV-a","total":2700}"#);
    assert_eq!(invoice.attempts, 1, "only the demo simulates faults");

    for process in [api, worker] {
        assert_eq!(process.probe("/healthz").await, StatusCode::OK);
        assert_eq!(process.probe("/readyz").await, StatusCode::OK);
        process.stop().await;
    }
}

async fn replicas_make_one_order_and_one_email(store: &TestStore) {
    let site = Site::on(store).await;
    let replicas =
        join_all((0..4).map(async |_| Process::start(&mut site.command("serve")).await)).await;
    let order = order("a", 2, "coffee");
    let answers = join_all(replicas.iter().map(|replica| replica.post(&order))).await;
    site.settled().await;

    let mut statuses: Vec<_> = answers.iter().map(|(status, _)| status.as_u16()).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 200, 200, 201]);
    assert_eq!((site.emails().len(), replicas[0].stock_of("coffee").await), (1, 9_998));
}

async fn the_staff_hear_of_missing_stock_and_can_retry(store: &TestStore) {
    let site = Site::on(store).await;
    let shop = Process::start(&mut site.command("serve")).await;
    shop.post(&order("a", 1, "grinder")).await;
    site.settled().await;

    let dead = site.jobs_of("reserve_stock").await.remove(0);
    let alert = site.emails().into_iter().find(|email| email.contains("To: staff@")).unwrap();
    assert!(alert.contains("no stock for 1 x grinder"), "{alert}");
    assert!(alert.contains(&format!("turno retry {}", dead.id)), "{alert}");
    assert!(site.jobs_of("issue_invoice").await.is_empty());

    site.execute("UPDATE products SET stock = 5 WHERE name = 'grinder'").await;
    site.jobs().await.retry(dead.id).await.unwrap();
    site.settled().await;
    assert_eq!(shop.stock_of("grinder").await, 4);
    assert_eq!(site.number("SELECT total FROM invoices").await, 8_900);
}

async fn an_order_whose_jobs_cannot_be_stored_is_not_placed(store: &TestStore) {
    let site = Site::on(store).await;
    let api = Process::start(&mut site.command("api")).await;
    let intake = if store.postgres.is_some() { "turno.intake" } else { "turno_intake" };
    site.execute(&format!(
        "DROP TABLE {intake} {}",
        store.postgres.as_ref().map_or("", |_| "CASCADE")
    ))
    .await;

    assert_eq!(api.post(&order("a", 1, "mug")).await.0, StatusCode::SERVICE_UNAVAILABLE);
    assert_eq!(site.number("SELECT count(*) FROM orders").await, 0);
}
