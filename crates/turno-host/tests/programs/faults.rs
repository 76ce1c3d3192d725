//! A host that misbehaves in the way that `FAULT` names, for the tests that need a real process.
#![allow(clippy::panic, reason = "one of the faults")]

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use turno_host::config::{Layers, Settings};
use turno_host::{Context, Failure, Host, critical, every, service_fn};

async fn good(ctx: Context) {
    println!("good is running");
    ctx.stopping().await;
    println!("good has drained");
}

async fn panics_once(ctx: Context) {
    static PANICKED: AtomicBool = AtomicBool::new(false);
    if !PANICKED.swap(true, Ordering::Relaxed) {
        panic!("boom");
    }
    println!("restarted");
    ctx.stopping().await;
}

async fn blocks() {
    println!("blocking");
    std::thread::sleep(Duration::from_secs(600));
}

async fn blocks_the_runtime() {
    tokio::time::sleep(Duration::from_millis(100)).await;
    let _ = tokio::spawn(blocks()).await;
}

async fn never_ends() {
    println!("waiting");
    std::future::pending().await
}

async fn tick() -> Result<(), Failure> {
    println!("tick {}", SystemTime::UNIX_EPOCH.elapsed()?.as_secs());
    Ok(())
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Failure> {
    let settings: Settings = Layers::new("faults").arguments(std::env::args().skip(1)).load()?;
    settings.log.install()?;
    let host = Host::new("faults").settings(&settings);
    let host = match &*std::env::var("FAULT")? {
        "critical" => host.service(critical(service_fn("feed", async || Err::<(), _>("gone")))),
        "panic" => host.service(service_fn("flaky", panics_once)),
        "blocks on entry" => host.service(service_fn("blocker", blocks)),
        "blocks the runtime" => host.service(service_fn("blocker", blocks_the_runtime)),
        "slow start" => host.on_stop(async || println!("cleaned up")).on_start(never_ends),
        "slow stop" => host.service(service_fn("deaf", never_ends)),
        _ => host.service(every(Duration::from_millis(50), tick)),
    };
    Ok(host.service(service_fn("good", good)).run().await?)
}
