//! One program for the console and for the Windows service manager: `windows_service LOG_FILE [fail|briefly|misconfigured]`.
//!
//! It writes each change of its state to the log file. With `fail`, its critical service fails when it is paused.
//! With `briefly`, it stops by itself after two seconds. With `misconfigured`, it cannot write its heartbeat file.

use std::fs::File;
use std::io::Write;
use std::sync::Arc;

use turno_host::{Failure, Host, ServiceContext, State, critical, service_fn};

async fn work(State(log): State<Arc<File>>, ctx: ServiceContext) -> Result<(), Failure> {
    let follow_pauses = async {
        loop {
            writeln!(&*log, "working")?;
            ctx.paused().await;
            if std::env::args().any(|argument| argument == "fail") {
                return Err("asked to fail".into());
            }
            writeln!(&*log, "paused")?;
            ctx.resumed().await;
        }
    };
    tokio::select! {
        failed = follow_pauses => failed,
        () = ctx.stopping() => Ok(writeln!(&*log, "drained")?),
    }
}

#[tokio::main]
async fn main() -> Result<(), Failure> {
    let log = File::create(std::env::args().nth(1).ok_or("give the path of a log file")?)?;
    let mut host =
        Host::new("example").state(Arc::new(log)).service(critical(service_fn("work", work)));
    if std::env::args().any(|argument| argument == "briefly") {
        host = host.time_limit(std::time::Duration::from_secs(2));
    }
    if std::env::args().any(|argument| argument == "misconfigured") {
        host = host.heartbeat_file("no such folder/heartbeat");
    }
    Ok(host.run().await?)
}
