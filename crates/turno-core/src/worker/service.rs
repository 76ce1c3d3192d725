use std::future::pending;
use std::sync::Arc;

use turno_host::{Failure, Service, ServiceContext};

use super::Worker;
use super::dispatcher::Dispatcher;
use super::housekeeping::{prune, prune_forever, recover_forever};
use super::in_flight::InFlight;
use super::outbox::Outbox;
use super::vitals::{watch_runs_forever, watch_store_forever};
use crate::Error;
use crate::lease::Keeper;
use crate::schedule::Scheduler;
use crate::store::StoreResult;

impl Service for Worker {
    fn name(&self) -> &str {
        "worker"
    }

    async fn start(&mut self, host: &ServiceContext) -> Result<(), Failure> {
        self.mistake.take().map_or_else(|| self.registry.check(host.states()), Err)?;
        let kinds = self.registry.kinds().len();
        if kinds == 0 && self.schedules.is_empty() {
            Err(Error::invalid("worker", "it has no handlers; add one with `Worker::handle`"))?;
        }
        let (store, concurrency) = (self.client.store().describe(), self.settings.concurrency);
        tracing::info!(store, kinds, concurrency, "worker starting");
        Ok(())
    }

    async fn run(&mut self, host: &ServiceContext) -> Result<(), Failure> {
        let (store, settings, in_flight) =
            (self.client.store(), &self.settings, Arc::new(InFlight::default()));
        let keeper = Keeper::start(
            Arc::clone(store),
            settings.server_name.clone(),
            self.describe(),
            in_flight.clone(),
        )?;
        let deadline = async {
            host.out_of_time().await;
            in_flight.interrupt_all();
            pending().await
        };
        let dispatched = tokio::select! {
            dispatched = self.work(host, &in_flight) => dispatched,
            () = deadline => Ok(()),
            () = recover_forever(&**store, &in_flight, settings.lease / 2) => Ok(()),
            () = prune_forever(&**store, &in_flight, settings.retention) => Ok(()),
            () = watch_runs_forever(host, &in_flight, settings) => Ok(()),
            () = watch_store_forever(host, &**store, self.describe(), settings.poll_interval * 10) => Ok(()),
        };
        // A worker that runs until empty may never live long enough to prune otherwise.
        tokio::select! {
            biased;
            () = host.stopping() => {}
            () = prune(&**store, &in_flight) => {}
        }
        keeper.leave().await;
        Ok(dispatched?)
    }
}

impl Worker {
    /// Fires schedules and runs jobs.
    async fn work(&self, host: &ServiceContext, in_flight: &Arc<InFlight>) -> StoreResult<()> {
        let store = Arc::clone(self.client.store());
        let (mut scheduler, endings) =
            Scheduler::new(store, self.schedules.clone(), self.settings.poll_interval);
        let dispatch = || {
            Dispatcher::new(self, host, Arc::clone(in_flight), Outbox::new(endings.clone())).run()
        };
        if host.is_until_empty() {
            scheduler.fire_backlog(host).await;
            dispatch().await?;
            // The jobs that have ended may have freed ticks that were waiting for them.
            while scheduler.fire_backlog(host).await {
                dispatch().await?;
            }
        } else {
            tokio::select! {
                dispatched = dispatch() => dispatched?,
                () = scheduler.serve(host) => {}
            }
        }
        scheduler.finish().await;
        Ok(())
    }
}
