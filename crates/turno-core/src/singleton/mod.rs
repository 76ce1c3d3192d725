//! Services that run on one server at a time, or in partitions spread over all of them.

mod instances;
mod roster;

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::time::{sleep, timeout};
use turno_host::service::{Routine, ServiceFn};
use turno_host::{Failure, Service, ServiceContext, service_fn};

use self::instances::Instances;
use self::roster::{Candidate, Roster};
use crate::error::as_dyn;
use crate::name::check_name;
use crate::server::{DEFAULT_LEASE, check_lease};
use crate::store::{
    Commit, Committed, Record, RecordWrite, Records, StoreError, StoreResult, Token,
};
use crate::{Client, Error, ServerId};

const SPACE: &str = "singletons";
const MAX_PARTITIONS: u32 = 1_024;

impl Client {
    /// A service whose `function` runs on exactly one of the servers that have it, and moves if that one goes away.
    ///
    /// The function is written as for `service_fn`, and should return when its context says `stopping`. It is dropped
    /// before its server's lease can lapse, but a frozen process cannot drop anything: when it thaws, it may go on for
    /// a moment beside its successor.
    pub fn singleton<Args>(&self, name: &str, function: impl Routine<Args>) -> Singleton {
        self.partitioned(name, 1, function)
    }

    /// A service of `partitions` instances, each a [`singleton`](Self::singleton), spread evenly over the servers that
    /// have it and moved as they come and go. The function learns its number from a `Partition` argument.
    ///
    /// After a deploy that changes `partitions`, the new division starts when the last server with the old has gone.
    pub fn partitioned<Args>(
        &self,
        name: &str,
        partitions: u32,
        function: impl Routine<Args>,
    ) -> Singleton {
        Singleton {
            client: self.clone(),
            function: service_fn(name, function),
            partitions,
            lease: DEFAULT_LEASE,
        }
    }
}

/// The service that [`Client::singleton`] and [`Client::partitioned`] return.
#[derive(Debug)]
#[must_use = "a service does nothing until it is added to a host"]
pub struct Singleton {
    client: Client,
    function: ServiceFn,
    partitions: u32,
    lease: Duration,
}

impl Singleton {
    /// Sets how long its server may go without a sign of life before another takes over. The default is 12 seconds.
    pub fn lease(self, lease: Duration) -> Self {
        Self { lease, ..self }
    }

    fn period(&self) -> Duration {
        self.lease / 12
    }

    /// Brings the roster up to date, and returns the partitions to run.
    async fn negotiate(&self, me: Candidate<'_>) -> StoreResult<BTreeSet<u32>> {
        let (store, name) = (self.client.store(), self.name().to_owned());
        loop {
            let stored = store.records(SPACE, Records::Named(vec![name.clone()])).await?.pop();
            let servers = store.servers().await?.into_iter().map(|server| server.id).collect();
            let unreadable =
                |error| StoreError::lasting(format!("the roster of `{name}` is damaged: {error}"));
            let before =
                stored.as_ref().map(|record| serde_json::from_str::<Roster>(&record.value));
            let before = before.transpose().map_err(unreadable)?.unwrap_or_default();

            let mut roster = before.clone();
            let wanted = roster.revise(&me, &servers);
            if roster == before {
                return Ok(wanted);
            }
            let value = serde_json::to_string(&roster).map_err(StoreError::lasting)?;
            let record =
                Record { name: name.clone(), version: Token::generate(), value, due: None };
            let write = RecordWrite::Put {
                space: SPACE,
                expected: stored.map(|record| record.version),
                record,
            };
            if store.commit(Commit { records: vec![write], ..Commit::default() }).await?
                == Committed::Done
            {
                return Ok(wanted);
            }
        }
    }

    /// Runs this server's share for as long as the future is polled, or until an instance fails for good.
    async fn serve(
        &self,
        server: &ServerId,
        host: &ServiceContext,
        instances: &mut Instances<'_>,
    ) -> Failure {
        let mut outage = None;
        loop {
            let me = Candidate {
                id: server,
                partitions: Some(self.partitions),
                running: instances.running(),
            };
            match self.negotiate(me).await {
                Ok(wanted) => {
                    outage = None;
                    instances.conform(&wanted);
                }
                // What runs goes on: for as long as the lease holds, nobody else can take it.
                Err(error) => drop(outage.get_or_insert_with(|| {
                    tracing::warn!(error = as_dyn(&error), "the store has failed; trying again");
                    host.not_ready(format!("the store has failed: {error}"))
                })),
            }
            if let Ok(Err(failure)) = timeout(self.period(), instances.one_ended()).await {
                return failure;
            }
        }
    }

    /// Stops every instance, and gives up each partition as soon as its own has ended.
    async fn withdraw(&self, server: Option<&ServerId>, instances: &mut Instances<'_>) {
        instances.conform(&BTreeSet::new());
        loop {
            let running = instances.running();
            let is_over = running.is_empty();
            if let Some(id) = server {
                // If this fails, the end of the lease says the same.
                drop(
                    timeout(
                        self.lease / 6,
                        self.negotiate(Candidate { id, partitions: None, running }),
                    )
                    .await,
                );
            }
            if is_over {
                return;
            }
            drop(instances.one_ended().await);
        }
    }

    async fn go_without_lease(&self, host: &ServiceContext) {
        // Not at once, because every start has a moment without one.
        sleep(self.period()).await;
        let _down = host.not_ready("there is no lease on the store");
        std::future::pending().await
    }
}

impl Service for Singleton {
    fn name(&self) -> &str {
        self.function.name()
    }

    async fn start(&mut self, host: &ServiceContext) -> Result<(), Failure> {
        check_name("service name", self.name())?;
        check_lease(self.lease)?;
        if !(1..=MAX_PARTITIONS).contains(&self.partitions) {
            let fault = format!("{} is not between 1 and {MAX_PARTITIONS}", self.partitions);
            return Err(Error::invalid("partitions", fault).into());
        }
        self.function.start(host).await
    }

    async fn run(&mut self, host: &ServiceContext) -> Result<(), Failure> {
        let lease = self.client.leases.share(self.client.store(), self.lease, self.name())?;
        let (mut tenure, mut instances) =
            (lease.server(), Instances::new(host, &self.function, self.partitions));
        let (mut result, mut is_leaving) = (Ok(()), false);
        loop {
            let server = tenure.borrow_and_update().clone();
            let work = async {
                match &server {
                    _ if is_leaving => self.withdraw(server.as_ref(), &mut instances).await,
                    Some(server) => result = Err(self.serve(server, host, &mut instances).await),
                    None => self.go_without_lease(host).await,
                }
            };
            tokio::select! {
                biased;
                Ok(()) = tenure.changed() => instances.interrupt(),
                () = host.stopping(), if !is_leaving => is_leaving = true,
                () = work => if std::mem::replace(&mut is_leaving, true) { break },
            }
        }
        lease.give_back().await;
        result
    }

    fn is_endless(&self) -> bool {
        true
    }
}
