//! Just enough HTTP for probes and scrapers: one small request for each connection.

use std::collections::VecDeque;
use std::io;
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{AbortHandle, spawn_blocking};

use super::{Health, tcp};
use crate::metrics::Prometheus;

const LARGEST_REQUEST: usize = 8 * 1024;
const LONGEST_EXCHANGE: Duration = Duration::from_secs(5);
const MOST_CONNECTIONS: usize = 64;

pub(super) async fn serve(listener: TcpListener, health: Health, metrics: Option<Prometheus>) {
    let mut open = VecDeque::<AbortHandle>::new();
    loop {
        let stream = tcp::accept(&listener).await;
        open.retain(|connection| !connection.is_finished());
        // The oldest gives way, so that idle connections cannot keep a probe out.
        if open.len() >= MOST_CONNECTIONS
            && let Some(oldest) = open.pop_front()
        {
            oldest.abort();
        }
        let exchange = exchange(stream, health.clone(), metrics.clone());
        open.push_back(
            tokio::spawn(tokio::time::timeout(LONGEST_EXCHANGE, exchange)).abort_handle(),
        );
    }
}

async fn exchange(
    mut stream: TcpStream,
    health: Health,
    metrics: Option<Prometheus>,
) -> io::Result<()> {
    let mut received = Vec::new();
    let (status, body) = loop {
        let room = (LARGEST_REQUEST - received.len()) as u64;
        if room == 0 {
            break ("431 Request Header Fields Too Large", String::new());
        }
        if (&mut stream).take(room).read_buf(&mut received).await? == 0 {
            return Ok(());
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut request = httparse::Request::new(&mut headers);
        match (request.parse(&received), request.method, request.path) {
            (Ok(httparse::Status::Partial), ..) => {}
            (Ok(_), Some("GET" | "HEAD"), Some(target)) => {
                break answer(target, &health, metrics).await?;
            }
            (Ok(_), ..) => break ("405 Method Not Allowed", String::new()),
            (Err(_), ..) => break ("400 Bad Request", String::new()),
        }
    };
    let response = format!(
        "HTTP/1.1 {status}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nContent-Length: {}\r\n\
         X-Content-Type-Options: nosniff\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n{}",
        body.len(),
        if received.starts_with(b"HEAD ") { "" } else { &body },
    );
    stream.write_all(response.as_bytes()).await?;
    stream.shutdown().await?;
    // Closing with input unread would reset the connection, and could take the response with it.
    tokio::io::copy(&mut stream.take(1 << 20), &mut tokio::io::sink()).await.map(drop)
}

async fn answer(
    target: &str,
    health: &Health,
    metrics: Option<Prometheus>,
) -> io::Result<(&'static str, String)> {
    let report = health.report();
    let verdict =
        |passes| (if passes { "200 OK" } else { "503 Service Unavailable" }, format!("{report}\n"));
    Ok(match (target.split('?').next(), metrics) {
        (Some("/healthz"), _) => verdict(report.is_live()),
        (Some("/readyz"), _) => verdict(report.is_ready()),
        (Some("/metrics"), Some(metrics)) => {
            ("200 OK", spawn_blocking(move || metrics.render()).await?)
        }
        (Some("/metrics"), None) => {
            ("404 Not Found", "this program has its own recorder of metrics\n".into())
        }
        _ => ("404 Not Found", "try /healthz, /readyz or /metrics\n".into()),
    })
}
