//! The API's refusals, its health and its graceful stop.

use reqwest::StatusCode;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufStream};
use tokio::net::TcpStream;
use turno_testbed::{TestStore, eventually, on_every_store, soon};

use crate::process::{Process, order};
use crate::site::Site;

on_every_store!(
    a_bad_order_is_refused_by_name,
    a_stop_finishes_the_request_under_way,
    a_broken_database_fails_readiness_only
);

async fn a_bad_order_is_refused_by_name(store: &TestStore) {
    let site = Site::on(store).await;
    let api = Process::start(&mut site.command("api")).await;
    api.post(&order("taken", 1, "mug")).await;

    for (field, value, status) in [
        ("id", json!("taken"), 409),
        ("id", json!(""), 422),
        ("id", json!("a\r\nBcc: b@example.com"), 422),
        ("customer", json!("nobody"), 422),
        ("product", json!("tea"), 422),
        ("product", json!("mug\0"), 422),
        ("quantity", json!(0), 422),
        ("quantity", json!(i64::MAX), 422),
        ("colour", json!("red"), 422),
    ] {
        let mut order = order("new", 1, "mug");
        order[field] = value;
        let (answer, reason) = api.post(&order).await;
        assert!(answer == status && reason.contains(field), "{order}: {answer} {reason}");
    }
    assert_eq!(site.number("SELECT count(*) FROM orders").await, 1);
    assert_eq!(site.jobs().await.stats().await.unwrap().counts.unfinished(), 2);
}

async fn a_stop_finishes_the_request_under_way(store: &TestStore) {
    let site = Site::on(store).await;
    let mut api = Process::start(&mut site.command("api")).await;
    let mut client = BufStream::new(TcpStream::connect(api.api.unwrap()).await.unwrap());
    let mut exchange = async |request: &str| {
        client.write_all(request.as_bytes()).await.unwrap();
        client.flush().await.unwrap();
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert_ne!(soon(client.read_line(&mut head)).await.unwrap(), 0, "{head}");
        }
        head
    };

    let body = order("a", 1, "mug").to_string();
    let head = format!(
        "POST /orders HTTP/1.1\r\nHost: shop\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\
         Expect: 100-continue\r\n\r\n",
        body.len()
    );
    assert!(exchange(&head).await.starts_with("HTTP/1.1 100"));
    api.terminate();
    api.logs("stopping").await;
    assert_eq!(api.probe("/readyz").await, StatusCode::SERVICE_UNAVAILABLE);
    assert_eq!(api.probe("/healthz").await, StatusCode::OK);

    assert!(exchange(&body).await.starts_with("HTTP/1.1 201"));
    api.ends_well().await;
    assert_eq!(site.jobs_of("send_confirmation").await.len(), 1);
}

async fn a_broken_database_fails_readiness_only(store: &TestStore) {
    let site = Site::on(store).await;
    let api = Process::start(&mut site.command("api")).await;
    site.execute("ALTER TABLE products RENAME TO gone").await;

    eventually(async || api.probe("/readyz").await == StatusCode::SERVICE_UNAVAILABLE).await;
    assert_eq!(api.probe("/healthz").await, StatusCode::OK);
}
