use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use turno_host::{Failure, Handler};

use super::board::QueueOrder;
use super::registry::Registry;
use super::{CurrentJob, DeadJob, Next};
use crate::name::check_name;
use crate::schedule::{Definition, Origin};
use crate::server::{DEFAULT_LEASE, check_lease, host_name};
use crate::{Client, Error, Job, Json, NewJob, Policy, Queue, Retention, Schedule, ServerInfo};

/// A service that claims jobs from a store and runs their handlers. Add it to a `Host`.
///
/// It claims only the kinds that it has handlers for. Any number of workers, in any number of processes, can share a
/// store. A mistake in its settings, such as two handlers for one kind, fails the host's start.
#[must_use = "a worker does nothing until it is added to a host"]
pub struct Worker {
    pub(super) client: Client,
    pub(super) settings: Settings,
    pub(super) registry: Registry,
    pub(super) schedules: BTreeMap<String, Definition>,
    /// The first mistake among the settings.
    pub(super) mistake: Option<Error>,
}

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub(super) server_name: String,
    pub(super) concurrency: usize,
    pub(super) order: QueueOrder,
    pub(super) lease: Duration,
    pub(super) poll_interval: Duration,
    pub(super) retention: Retention,
    pub(super) stuck_after: Duration,
    pub(super) silent_after: Duration,
}

impl Worker {
    /// A worker on `client`'s store, with no handlers yet.
    pub fn new(client: &Client) -> Self {
        let settings = Settings {
            server_name: host_name(),
            concurrency: 16,
            order: QueueOrder::All,
            lease: DEFAULT_LEASE,
            poll_interval: Duration::from_millis(500),
            retention: Retention::default(),
            stuck_after: Duration::from_secs(30),
            silent_after: Duration::from_mins(30),
        };
        Self {
            client: client.clone(),
            settings,
            registry: Registry::default(),
            schedules: BTreeMap::new(),
            mistake: None,
        }
    }

    /// Runs jobs of type `J` with `handler`.
    ///
    /// A handler takes the job, then any of `State<T>`, `Scoped<T>`, `Context`, [`CurrentJob`], [`Client`] and
    /// [`Completion`](crate::Completion).
    pub fn handle<J, Args, H>(mut self, handler: H) -> Self
    where
        J: Job,
        H: Handler<J, CurrentJob, Args, Output = J::Output>,
    {
        let added = self.registry.add_typed(handler);
        self.noting(added)
    }

    /// Runs jobs of a kind that is known only at run time. The handler takes the payload as [`Json`].
    pub fn handle_json<Args, H>(mut self, kind: &str, policy: Policy, handler: H) -> Self
    where
        H: Handler<Json, CurrentJob, Args, Output = Option<Json>>,
    {
        let added = self.registry.add_json(kind, policy, handler);
        self.noting(added)
    }

    /// Declares a schedule that enqueues `job` at each tick, once however many servers declare it.
    ///
    /// Only servers that declare `name` fire it, and the definition of the one that started last holds for all. The job
    /// is an ordinary one, which any worker with a handler for it may run.
    pub fn schedule(
        mut self,
        name: &str,
        schedule: impl Into<Schedule>,
        job: impl Into<NewJob>,
    ) -> Self {
        let added = Definition::add(
            &mut self.schedules,
            name,
            Origin::Declared,
            schedule.into(),
            job.into(),
        );
        self.noting(added)
    }

    /// Sets how many jobs this worker runs at once. The default is 16. It holds for this process only.
    pub fn concurrency(mut self, concurrency: usize) -> Self {
        self.settings.concurrency = concurrency;
        let is_valid = (1..=1_000_000).contains(&concurrency);
        self.requiring(
            is_valid,
            "concurrency",
            format!("{concurrency} is not between 1 and 1,000,000"),
        )
    }

    /// Serves only these queues, in strict order: a queue is served only while those before it have nothing ready.
    ///
    /// By default a worker serves every queue, as though they were one.
    pub fn queues(self, queues: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let queues =
            queues.into_iter().map(|name| Queue::new(name.as_ref())).collect::<Result<_, _>>();
        self.ordering(queues.map(QueueOrder::Strict))
    }

    /// Serves only these queues, in proportion to their weights. What one leaves unused goes to the others.
    pub fn weighted_queues(self, queues: impl IntoIterator<Item = (impl AsRef<str>, u32)>) -> Self {
        let weighted = |(name, weight): (_, u32)| match Queue::new(AsRef::<str>::as_ref(&name))? {
            queue if weight == 0 => {
                Err(Error::invalid("queues", format!("`{queue}` has weight 0; use 1 or more")))
            }
            queue => Ok((queue, weight)),
        };
        let queues = queues.into_iter().map(weighted).collect::<Result<_, _>>();
        self.ordering(queues.map(QueueOrder::Weighted))
    }

    /// Sets the attempts, backoff and timeout of jobs for which neither the producer nor the type sets them.
    pub fn policy(mut self, policy: Policy) -> Self {
        self.registry.default_policy = policy;
        self.noting(policy.check())
    }

    /// Wraps every handler in `middleware`, which calls [`Next::run`] to go on. The one added first is outermost.
    ///
    /// It runs within the job's timeout, and what it returns is the job's result.
    pub fn around<F, Fut>(mut self, middleware: F) -> Self
    where
        F: Fn(CurrentJob, Next) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<(), Failure>> + Send + 'static,
    {
        self.registry.middleware.push(Arc::new(move |job, next| Box::pin(middleware(job, next))));
        self
    }

    /// Enqueues the job that `follow_up` returns whenever a job dies on this worker, in the same write as the death.
    ///
    /// The death of a follow-up gets no follow-up, so this cannot loop.
    pub fn on_dead<J: Into<NewJob>>(
        self,
        follow_up: impl Fn(&DeadJob) -> J + Send + Sync + 'static,
    ) -> Self {
        self.on_dead_if(move |dead| Some(follow_up(dead)))
    }

    /// As [`on_dead`](Self::on_dead), for the deaths for which `follow_up` returns a job.
    pub fn on_dead_if<J: Into<NewJob>>(
        mut self,
        follow_up: impl Fn(&DeadJob) -> Option<J> + Send + Sync + 'static,
    ) -> Self {
        self.registry.on_dead.push(Arc::new(move |dead| follow_up(dead).map(Into::into)));
        self
    }

    /// Sets for how long ended jobs are kept.
    pub fn retention(mut self, retention: Retention) -> Self {
        self.settings.retention = retention;
        self
    }

    /// Sets the name under which this server appears in histories. The default is the machine's host name.
    pub fn server_name(mut self, name: &str) -> Self {
        name.clone_into(&mut self.settings.server_name);
        self.noting(check_name("server name", name))
    }

    /// Sets how long this server may go without a sign of life before its peers take over its jobs. The default is 12
    /// seconds. It does not limit how long a job may take, and SQLite, which knows who lives, does not need it.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.settings.lease = lease;
        self.noting(check_lease(lease))
    }

    /// Sets how long a handler may go on after it has run out of time before the host's liveness fails. The default is
    /// 30 seconds.
    pub fn stuck_after(mut self, time: Duration) -> Self {
        self.settings.stuck_after = time;
        self
    }

    /// Sets how long a run may go without logging or reporting progress before the host's health warns of it. The
    /// default is 30 minutes.
    pub fn silent_after(mut self, time: Duration) -> Self {
        self.settings.silent_after = time;
        self
    }

    /// Sets how often the worker looks for work that no wake-up announced and for cancellations, and saves logs and
    /// progress. The default is half a second.
    pub fn poll_interval(mut self, interval: Duration) -> Self {
        self.settings.poll_interval = interval;
        let is_valid = (Duration::from_millis(1)..=Duration::from_hours(1)).contains(&interval);
        self.requiring(
            is_valid,
            "poll interval",
            format!("{interval:?} is not between 1 ms and 1 hour"),
        )
    }

    pub(super) fn describe(&self) -> ServerInfo {
        ServerInfo {
            kinds: self.registry.kinds(),
            queues: self.settings.order.queues(),
            schedules: self.schedules.keys().cloned().collect(),
            concurrency: self.settings.concurrency,
            lease: self.settings.lease,
            retention: Some(self.settings.retention),
            ..ServerInfo::default()
        }
    }

    fn ordering(mut self, order: Result<QueueOrder, Error>) -> Self {
        let set = order.and_then(QueueOrder::checked).map(|order| self.settings.order = order);
        self.noting(set)
    }

    fn requiring(self, is_valid: bool, what: &'static str, fault: String) -> Self {
        self.noting(if is_valid { Ok(()) } else { Err(Error::invalid(what, fault)) })
    }

    fn noting(mut self, result: Result<(), Error>) -> Self {
        self.mistake = self.mistake.or(result.err());
        self
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Worker")
            .field("settings", &self.settings)
            .field("kinds", &self.registry.kinds())
            .finish()
    }
}
