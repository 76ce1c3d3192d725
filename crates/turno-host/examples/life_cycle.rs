//! Hooks, instances of a service, a timer, and a graceful stop.

use std::time::Duration;

use turno_host::{Context, Host, HostError, Lifetime, Partition, State, every, service_fn};

async fn follow_feed(partition: Partition, ctx: Context) {
    ctx.stopping().await;
    println!("feed {} of {} drained", partition.index, partition.count);
}

async fn refresh_rates(State(lifetime): State<Lifetime>) {
    println!("rates refreshed");
    // A real program would run until SIGTERM or Ctrl+C.
    lifetime.stop();
}

#[tokio::main]
async fn main() -> Result<(), HostError> {
    Host::new("prices")
        .on_start(async || println!("cache warmed"))
        .on_stop(async || println!("cache saved"))
        .instances(2, |_| service_fn("feed", follow_feed))
        .service(every(Duration::from_secs(30), refresh_rates))
        .run()
        .await
}
