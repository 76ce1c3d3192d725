//! A small shop whose orders lead to background jobs. Start with `checkout.rs`, then read `jobs/`.

mod api;
mod checkout;
mod database;
mod demo;
mod jobs;
mod mailer;
mod money;
mod order;
mod product;
mod settings;
mod shop;

use std::process::ExitCode;

use turno::config::Layers;
use turno::health::Check;
use turno::{Failure, Host};

use crate::api::Api;
use crate::settings::Settings;
use crate::shop::Shop;

const USAGE: &str = "usage: shop [demo | api | worker | serve] [--setting=value ...]

  demo    place some orders, run their jobs, show what happened and exit (the default)
  api     take orders over HTTP
  worker  run jobs and schedules
  serve   be both api and worker";

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Demo,
    Api,
    Worker,
    Serve,
}

#[tokio::main]
async fn main() -> Result<ExitCode, Failure> {
    let mut arguments =
        std::env::args_os().skip(1).map(|text| text.display().to_string()).peekable();
    let mode = match arguments.next_if(|first| !first.contains('=')).as_deref() {
        None | Some("demo") => Mode::Demo,
        Some("api") => Mode::Api,
        Some("worker") => Mode::Worker,
        Some("serve") => Mode::Serve,
        Some("help" | "--help" | "-h") => {
            println!("{USAGE}");
            return Ok(ExitCode::SUCCESS);
        }
        Some(_) => {
            eprintln!("{USAGE}");
            return Ok(ExitCode::from(2));
        }
    };
    let settings = Layers::new("shop").arguments(arguments).load()?;
    match mode {
        Mode::Demo => demo::run(settings).await?,
        _ => serve(mode, &settings).await?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Runs until SIGTERM or Ctrl+C, and then finishes the requests and jobs that are under way.
async fn serve(mode: Mode, settings: &Settings) -> Result<(), Failure> {
    settings.host.log.install()?;
    let shop = Shop::open(settings).await?;

    let mut host = Host::new("shop")
        .settings(&settings.host)
        .state(shop.clone())
        .service(Check::new("database", Shop::check));
    if mode != Mode::Worker {
        host = host.service(Api::new(&shop, settings.listen));
    }
    if mode != Mode::Api {
        let worker = jobs::worker(&shop)?.concurrency(settings.concurrency).lease(settings.lease);
        host = host.service(worker);
    }
    Ok(host.run().await?)
}
