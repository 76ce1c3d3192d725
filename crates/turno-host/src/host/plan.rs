//! The order of a host's life: start hooks, services, stop hooks.

use std::sync::Arc;

use tokio::task::JoinSet;

use crate::ledger::{Entry, Ledger};
use crate::runner::{Control, Ending};
use crate::service::{AnyRoutine, Routine, Shared, supervisor};
use crate::{Failure, HostError, Partition, Service, ServiceContext};

type Launch = Box<dyn FnOnce(&Arc<Shared>, Entry<()>, &mut JoinSet<()>) + Send>;

pub(super) struct Plan {
    pub(super) name: String,
    hooks: Vec<Hook>,
    services: Vec<Launch>,
}

struct Hook {
    name: &'static str,
    at_start: bool,
    routine: AnyRoutine,
}

impl Plan {
    pub(super) fn new(name: String) -> Self {
        Self { name, hooks: vec![], services: vec![] }
    }

    pub(super) fn on_start<Args>(&mut self, name: &'static str, hook: impl Routine<Args>) {
        self.hooks.push(Hook { name, at_start: true, routine: AnyRoutine::new(hook) });
    }

    pub(super) fn on_stop<Args>(&mut self, name: &'static str, hook: impl Routine<Args>) {
        self.hooks.push(Hook { name, at_start: false, routine: AnyRoutine::new(hook) });
    }

    pub(super) fn add(&mut self, partition: Partition, service: impl Service) {
        self.services.push(Box::new(move |host, starting, tasks| {
            let ctx = ServiceContext::new(host, service.name(), partition);
            let unfinished = host.unfinished.enter(ctx.label());
            let backlog = (!service.is_endless()).then(|| host.backlog.enter(()));
            tasks.spawn(async move {
                let _until_it_ends = (unfinished, backlog);
                live(service, &ctx, starting).await;
            });
        }));
    }

    pub(super) async fn carry_out(self, host: &Arc<Shared>) {
        let stop_hooks = run_start_hooks(self.hooks, host).await;
        if !host.lifetime.stopping.is_raised() {
            run_services(&self.name, self.services, host).await;
        }
        for hook in stop_hooks.into_iter().rev() {
            if let Err(failure) = hook.run(host, ServiceContext::control).await.into_result() {
                host.fail(HostError::Failed { name: hook.name.into(), failure });
            }
        }
        tracing::info!(host = self.name, "stopped");
    }
}

impl Hook {
    async fn run(&self, host: &Arc<Shared>, control: fn(&ServiceContext) -> Control) -> Ending<()> {
        let _unfinished = host.unfinished.enter(self.name.into());
        let routine = self.routine.clone();
        let ctx = ServiceContext::new(host, self.name, Partition::ONLY);
        supervisor::enter_apart(
            &ctx,
            |ctx| async move { routine.run(&ctx, control(&ctx), None).await },
        )
        .await
    }
}

/// Returns the stop hooks that start-up got as far as.
async fn run_start_hooks(hooks: Vec<Hook>, host: &Arc<Shared>) -> Vec<Hook> {
    for hook in &hooks {
        if let Err(missing) = (hook.routine.check)(&host.states) {
            fail_start(host, hook.name.into(), missing.into());
            return vec![];
        }
    }
    let mut stop_hooks = vec![];
    for hook in hooks {
        if !hook.at_start {
            stop_hooks.push(hook);
            continue;
        }
        if host.lifetime.stopping.is_raised() {
            break;
        }
        let ending = hook.run(host, supervisor::start_control).await;
        if matches!(ending, Ending::Interrupted) {
            break;
        }
        if let Err(failure) = ending.into_result() {
            fail_start(host, hook.name.into(), failure);
            break;
        }
    }
    stop_hooks
}

async fn run_services(name: &str, services: Vec<Launch>, host: &Arc<Shared>) {
    let (starting, mut tasks) = (Ledger::default(), JoinSet::new());
    for launch in services {
        launch(host, starting.enter(()), &mut tasks);
    }
    starting.emptied().await;
    host.lifetime.mark_started();
    if host.lifetime.started().await {
        tracing::info!(host = name, "started");
    }

    tokio::select! {
        () = host.lifetime.stopping() => {}
        () = host.backlog.emptied(), if host.until_empty => {}
        () = host.unfinished.emptied(), if !tasks.is_empty() => {}
    }
    host.lifetime.stop();
    while let Some(ended) = tasks.join_next().await {
        // Only a destructor's panic gets this far.
        if let Err(error) = ended {
            host.fail(HostError::Failed { name: name.into(), failure: error.into() });
        }
    }
    // Children that their parents did not wait for.
    host.unfinished.emptied().await;
}

async fn live(service: impl Service, ctx: &ServiceContext, starting: Entry<()>) {
    let service = match supervisor::start(service, ctx).await {
        Ok(Some(service)) => service,
        Ok(None) => return,
        Err(failure) => return fail_start(&ctx.host, ctx.label(), failure),
    };
    drop(starting);
    let ended = if ctx.lifetime().started().await {
        supervisor::run_and_stop(service, ctx).await
    } else {
        supervisor::stop(service, ctx).await
    };
    if let Err(failure) = ended {
        ctx.host.lasting_notes.lock().push(ctx.not_ready(format!("failed: {failure}")));
        ctx.host.fail(HostError::Failed { name: ctx.label(), failure });
    }
}

fn fail_start(host: &Shared, name: String, failure: Failure) {
    host.fail(HostError::Start { name, failure });
    host.lifetime.stop();
}
