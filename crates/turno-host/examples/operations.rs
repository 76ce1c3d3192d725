//! Layered configuration, logging, a health check, a metric, a probe and a systemd unit.
//!
//! ```text
//! operations --host.heartbeat_file=beat --host.health_http=127.0.0.1:9090
//! operations health --host.heartbeat_file=beat
//! operations unit
//! ```

use std::env;
use std::time::Duration;

use serde::Deserialize;
use turno_host::config::{Layers, Settings};
use turno_host::health::{Check, Probe, probe};
use turno_host::systemd::Unit;
use turno_host::{Failure, Host, State, every};

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Config {
    greeting: String,
    host: Settings,
}

async fn greet(State(config): State<Config>) {
    metrics::describe_counter!("greetings_total", "Greetings given.");
    metrics::counter!("greetings_total").increment(1);
    println!("greeting: {}", config.greeting);
}

#[tokio::main]
async fn main() -> Result<(), Failure> {
    let mut arguments = env::args().skip(1).peekable();
    let command = arguments.next_if(|argument| ["health", "unit"].contains(&argument.as_str()));
    let config: Config = Layers::new("greeter").arguments(arguments).load()?;
    match command.as_deref() {
        Some("health") => {
            let file = config.host.heartbeat_file.ok_or("set `host.heartbeat_file`")?;
            println!("{}", probe(file, Probe::Ready, Duration::from_secs(10))?);
        }
        Some(_) => {
            print!("{}", Unit::new("greeter", [env::current_exe()?.to_string_lossy()]).render()?)
        }
        None => {
            config.host.log.install()?;
            Host::new("greeter")
                .settings(&config.host)
                .state(config)
                .service(Check::new("directory", async || env::current_dir()))
                .service(every(Duration::from_secs(1), greet))
                .run()
                .await?;
        }
    }
    Ok(())
}
