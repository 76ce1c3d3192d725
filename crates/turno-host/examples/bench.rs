//! `bench startup` and `bench channel [MESSAGES]` each print one line of JSON. Build with `--release`; Linux only.
//!
//! The host measured is a whole one: layered configuration, a logger, a Prometheus recorder and a channel worker.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use serde_json::json;
use turno_host::channel::Sender;
use turno_host::config::{Layers, Settings};
use turno_host::metrics::Prometheus;
use turno_host::{ChannelWorker, Failure, Host, Scope, Scoped, channel};

static HANDLED: AtomicU64 = AtomicU64::new(0);

/// Id, customer, SKU, quantity and cents.
type Order = (u64, &'static str, &'static str, u32, i64);

struct Tally(&'static AtomicU64);

impl Scope for Tally {
    type State = ();

    async fn open((): &()) -> Result<Self, Failure> {
        Ok(Self(&HANDLED))
    }
}

async fn handle(order: Order, Scoped(tally): Scoped<Tally>) {
    std::hint::black_box(order);
    tally.0.fetch_add(1, Ordering::Relaxed);
}

fn host() -> Result<(Host, Sender<Order>), Failure> {
    let settings: Settings = Layers::new("bench").load()?;
    settings.log.install()?;
    Prometheus::install()?;
    let (orders, receiver) = channel(1024);
    let worker = ChannelWorker::new("orders", receiver, handle);
    Ok((Host::new("bench").settings(&settings).service(worker), orders))
}

#[tokio::main]
async fn main() -> Result<(), Failure> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let mut result = match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["idle"] => return idle().await,
        ["startup"] => startup()?,
        ["channel"] => throughput(10_000_000).await?,
        ["channel", messages] => throughput(messages.parse()?).await?,
        _ => return Err("usage: bench startup | bench channel [MESSAGES]".into()),
    };
    result["peer"] = "turno-host".into();
    result["version"] = env!("CARGO_PKG_VERSION").into();
    result["store"] = "none".into();
    result["workload"] = arguments[0].clone().into();
    println!("{result}");
    Ok(())
}

async fn idle() -> Result<(), Failure> {
    let (host, _orders) = host()?;
    let lifetime = host.lifetime();
    tokio::spawn(async move { println!("{}", lifetime.started().await) });
    Ok(host.run().await?)
}

/// The median time from spawning a process to its being ready, and the memory of one that has idled for two seconds.
fn startup() -> Result<serde_json::Value, Failure> {
    let (mut times, mut status) = (vec![], String::new());
    for round in 0..11 {
        let began = Instant::now();
        let mut host = Command::new(env::current_exe()?)
            .arg("idle")
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let ready =
            BufReader::new(host.stdout.take().ok_or("no output")?).lines().next().transpose()?;
        times.push(began.elapsed());
        if round == 10 {
            thread::sleep(Duration::from_secs(2));
            status = fs::read_to_string(format!("/proc/{}/status", host.id()))?;
        }
        host.kill()?;
        host.wait()?;
        ready.filter(|line| line == "true").ok_or("the host did not start")?;
    }
    times.sort();
    Ok(json!({
        "jobs": 0,
        "value": (times[5].as_secs_f64() * 1e4).round() / 10.0,
        "unit": "ms",
        "idle_rss_mib": (field(&status, "VmRSS:")? as f64 / 102.4).round() / 10.0,
        "threads": field(&status, "Threads:")?,
    }))
}

async fn throughput(messages: u64) -> Result<serde_json::Value, Failure> {
    let (host, orders) = host()?;
    let host = host.start().await?;
    let began = Instant::now();
    // A task, because .NET's producer too goes on in its thread pool after its first wait.
    let produce = async move {
        for id in 0..messages {
            orders.send((id, "customer-0042@example.com", "SKU-12345-XL", 3, 129_900)).await?;
        }
        Ok::<_, Failure>(())
    };
    tokio::spawn(produce).await??;
    host.stop().await?;
    let (seconds, jobs) = (began.elapsed().as_secs_f64(), HANDLED.load(Ordering::Relaxed));
    Ok(json!({
        "jobs": jobs,
        "seconds": seconds,
        "value": (jobs as f64 / seconds) as u64,
        "unit": "messages/s",
        "peak_rss_mib": field(&fs::read_to_string("/proc/self/status")?, "VmHWM:")? >> 10,
    }))
}

fn field(status: &str, name: &str) -> Result<u64, Failure> {
    let value = status.split_whitespace().skip_while(|word| *word != name).nth(1);
    Ok(value.ok_or("a field is missing from /proc")?.parse()?)
}
