//! A channel worker with a scope for each message, run until nothing is left.

use turno_host::channel::Sender;
use turno_host::{ChannelWorker, Failure, Host, Scope, Scoped, State, channel, service_fn};

struct Connection;

impl Scope for Connection {
    type State = ();

    async fn open((): &()) -> Result<Self, Failure> {
        Ok(Self)
    }
}

async fn find_orders(State(orders): State<Sender<u64>>) -> Result<(), Failure> {
    for id in 1..=5 {
        orders.send(id).await?;
    }
    Ok(())
}

async fn archive(id: u64, Scoped(_connection): Scoped<Connection>) {
    println!("order {id} archived");
}

#[tokio::main]
async fn main() -> Result<(), Failure> {
    let (orders, receiver) = channel::<u64>(2);
    let host = Host::new("archiver")
        .state(orders)
        .service(service_fn("find", find_orders).finite())
        .service(ChannelWorker::new("archive", receiver, archive));
    Ok(host.run_until_empty().await?)
}
