//! A host inside a larger program, with a `Service` that fails and is restarted, and a critical one that stops the host.

use turno_host::{Failure, Host, Service, ServiceContext, Signal, State, critical, service_fn};

struct Feed {
    runs: u32,
    recovered: Signal,
}

impl Service for Feed {
    fn name(&self) -> &str {
        "feed"
    }

    async fn start(&mut self, _: &ServiceContext) -> Result<(), Failure> {
        println!("feed subscribed");
        Ok(())
    }

    async fn run(&mut self, ctx: &ServiceContext) -> Result<(), Failure> {
        self.runs += 1;
        if self.runs == 1 {
            return Err("connection reset".into());
        }
        self.recovered.raise();
        ctx.stopping().await;
        Ok(())
    }

    async fn stop(&mut self, _: &ServiceContext) -> Result<(), Failure> {
        println!("feed unsubscribed after {} runs", self.runs);
        Ok(())
    }
}

async fn hold_licence(State(recovered): State<Signal>) -> Result<(), Failure> {
    recovered.raised().await;
    Err("the licence has expired".into())
}

#[tokio::main]
async fn main() -> Result<(), Failure> {
    let recovered = Signal::new();
    let host = Host::new("api")
        .state(recovered.clone())
        .service(Feed { runs: 0, recovered })
        .service(critical(service_fn("licence", hold_licence)))
        .start()
        .await?;

    // A real program would serve its API here.
    host.lifetime().stopped().await;
    if let Err(error) = host.stop().await {
        println!("the program goes on: {error}");
    }
    Ok(())
}
