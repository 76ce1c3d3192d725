//! `cargo run -p shop`.

use turno_testbed::{TestStore, on_every_store};

use crate::process::{Process, order};
use crate::site::{Site, outcome};

on_every_store!(it_runs_twice_on_a_named_database, it_leaves_real_orders_alone);

/// The report's lines, without their alignment.
fn lines(report: &str) -> Vec<String> {
    report.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

fn assert_shows(report: &str, expected: &[&str]) {
    for line in expected {
        assert_eq!(
            lines(report).iter().filter(|shown| shown == line).count(),
            1,
            "{line}\n{report}"
        );
    }
}

#[tokio::test]
async fn it_needs_nothing_and_leaves_nothing() {
    let store = TestStore::sqlite();
    let site = Site::on(&store).await;
    for _ in 0..2 {
        let report = outcome(&mut site.program()).await.unwrap();
        assert_shows(
            &report,
            &[
                "demo-1 2 x coffee sent again, which changes nothing",
                "demo-1 send_confirmation succeeded on attempt 2",
                "demo-1 reserve_stock succeeded on attempt 1",
                "demo-2 issue_invoice succeeded on attempt 3",
                "output: INV-demo-2 for $27.00",
                "demo-3 reserve_stock dead on attempt 1",
                "customer1@example.com Your order demo-1",
                "staff@shop.example A reserve_stock job needs you",
                "coffee 9998",
            ],
        );
        assert_eq!(std::fs::read_dir(&site.folder).unwrap().count(), 0);
    }
}

async fn it_runs_twice_on_a_named_database(store: &TestStore) {
    let site = Site::on(store).await;
    outcome(&mut site.command("demo")).await.unwrap();
    let report = outcome(&mut site.command("demo")).await.unwrap();

    assert_shows(&report, &["output: INV-demo-4 for $29.00", "coffee 9996", "mug 9994"]);
    assert!(!report.contains("demo-1"), "{report}");
}

async fn it_leaves_real_orders_alone(store: &TestStore) {
    let site = Site::on(store).await;
    let api = Process::start(&mut site.command("api")).await;
    api.post(&order("real", 1, "mug")).await;

    let refusal = outcome(&mut site.command("demo")).await.unwrap_err();
    assert!(refusal.contains("holds real orders"), "{refusal}");
    assert_eq!(site.jobs_of("send_confirmation").await[0].attempts, 0);
}
