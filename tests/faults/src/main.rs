//! A server for the fault tests to kill, freeze and cut off.

use turno::health::Health;
use turno::{Context, Failure, Host, Json, Policy, State, Timestamp, Worker, service_fn};
use turno_faults::{Event, Nap, Naps, SCHEDULE, SINGLETON, Setup};

#[tokio::main(worker_threads = 2)]
async fn main() -> Result<(), Failure> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let setup: Setup = serde_json::from_str(&std::env::args().nth(1).ok_or("no setup was given")?)?;
    print(&Event::Clock(Timestamp::now()));
    let jobs = turno::connect(&setup.url).await?;

    let worker = Worker::new(&jobs).server_name(&setup.name).concurrency(setup.concurrency);
    let worker = worker.lease(setup.lease).poll_interval(setup.lease / 12);
    let mut worker = match setup.naps {
        Naps::Unknown => {
            worker.handle_json("other", Policy::new(), async |_: Json| Ok::<_, Failure>(None))
        }
        _ => worker.handle(nap),
    };
    if let Some(schedule) = setup.schedule {
        let nap = Nap { label: SCHEDULE.into(), length: std::time::Duration::ZERO };
        worker = worker.schedule(SCHEDULE, schedule, nap);
    }
    let mut host =
        Host::new("faults").state(setup.naps).shutdown_timeout(setup.grace).service(worker);
    if setup.singleton {
        host = host.service(jobs.singleton(SINGLETON, singleton).lease(setup.lease));
    }
    let health = host.health();
    Ok(host.state(health).service(service_fn("readiness", report_readiness)).run().await?)
}

async fn nap(nap: Nap, State(naps): State<Naps>) -> Result<String, Failure> {
    let run = Run::begin(&nap.label);
    match naps {
        Naps::Await => tokio::time::sleep(nap.length).await,
        Naps::Block => std::thread::sleep(nap.length),
        Naps::Skip | Naps::Unknown => {}
    }
    run.finish();
    Ok(format!("finished {}", nap.label))
}

async fn singleton(ctx: Context) {
    let run = Run::begin(SINGLETON);
    ctx.stopping().await;
    run.finish();
}

async fn report_readiness(State(health): State<Health>, ctx: Context) {
    let mut is_ready = false;
    loop {
        tokio::select! {
            _ = health.wait_for(|report| report.is_ready() != is_ready) => is_ready = !is_ready,
            () = ctx.stopping() => return,
        }
        print(&Event::Ready(is_ready));
    }
}

/// Reports how it ends, even if that is by being dropped.
struct Run(Event);

impl Run {
    fn begin(label: &str) -> Self {
        print(&Event::Began(label.into()));
        Self(Event::Dropped(label.into()))
    }

    fn finish(mut self) {
        if let Event::Dropped(label) = &mut self.0 {
            self.0 = Event::Finished(std::mem::take(label));
        }
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        print(&self.0);
    }
}

fn print(event: &Event) {
    println!("{}", serde_json::json!(event));
}
