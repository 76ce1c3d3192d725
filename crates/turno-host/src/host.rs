use std::fmt;
use std::time::Duration;

use futures_util::future::{BoxFuture, try_join_all};
use tokio::task::JoinHandle;

use crate::{Failure, Service, ServiceContext, Signal, States};

type Running = BoxFuture<'static, Result<(), HostError>>;
type Starting =
    Box<dyn FnOnce(ServiceContext) -> BoxFuture<'static, Result<Running, HostError>> + Send>;

/// Starts services, and stops them gracefully.
#[must_use = "a host does nothing until it is run or started"]
pub struct Host {
    name: String,
    states: States,
    shutdown_timeout: Duration,
    services: Vec<Starting>,
}

/// A service failed.
#[derive(Debug, thiserror::Error)]
#[error("service `{service}` failed: {failure}")]
pub struct HostError {
    service: String,
    failure: Failure,
}

impl Host {
    /// A host with no services.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            states: States::default(),
            shutdown_timeout: Duration::from_secs(25),
            services: vec![],
        }
        .state(())
    }

    /// Shares `value` with handlers, which take it as [`State<T>`](crate::State).
    pub fn state<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.states.insert(value);
        self
    }

    /// How long a stop may take. The default is 25 seconds.
    pub fn shutdown_timeout(mut self, timeout: Duration) -> Self {
        self.shutdown_timeout = timeout;
        self
    }

    /// Adds a service.
    pub fn service(mut self, mut service: impl Service) -> Self {
        let name = service.name().to_owned();
        let blame = move |failure| HostError { service: name.clone(), failure };
        self.services.push(Box::new(move |ctx| {
            Box::pin(async move {
                service.start(&ctx).await.map_err(&blame)?;
                let running: Running = Box::pin(async move {
                    let ran = service.run(&ctx).await;
                    ran.and(service.stop(&ctx).await).map_err(blame)
                });
                Ok(running)
            })
        }));
        self
    }

    /// Starts the services in the background. Installs no signal handlers.
    ///
    /// # Errors
    ///
    /// If a service fails to start.
    pub async fn start(self) -> Result<HostHandle, HostError> {
        self.launch(false).await
    }

    /// Runs the services until they end, or until SIGTERM or Ctrl+C has drained them.
    ///
    /// # Errors
    ///
    /// If a service fails.
    pub async fn run(self) -> Result<(), HostError> {
        self.launch(false).await?.until_signal().await
    }

    /// As [`run`](Self::run), but services with a backlog end once it is empty.
    ///
    /// # Errors
    ///
    /// If a service fails.
    pub async fn run_until_empty(self) -> Result<(), HostError> {
        self.launch(true).await?.until_signal().await
    }

    async fn launch(self, until_empty: bool) -> Result<HostHandle, HostError> {
        let ctx = ServiceContext {
            states: self.states,
            stopping: Signal::new(),
            out_of_time: Signal::new(),
            until_empty,
        };
        let running =
            try_join_all(self.services.into_iter().map(|start| start(ctx.clone()))).await?;
        tracing::info!(host = self.name, "started");
        let task = tokio::spawn(async { try_join_all(running).await.map(drop) });
        Ok(HostHandle { ctx, shutdown_timeout: self.shutdown_timeout, task })
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("name", &self.name).finish_non_exhaustive()
    }
}

/// A host that is running in the background.
#[derive(Debug)]
pub struct HostHandle {
    ctx: ServiceContext,
    shutdown_timeout: Duration,
    task: JoinHandle<Result<(), HostError>>,
}

impl HostHandle {
    /// Stops the services, and waits until they have drained.
    ///
    /// # Errors
    ///
    /// If a service failed.
    pub async fn stop(mut self) -> Result<(), HostError> {
        self.ctx.stopping.raise();
        if let Ok(ended) = tokio::time::timeout(self.shutdown_timeout, self.ended()).await {
            return ended;
        }
        self.ctx.out_of_time.raise();
        self.ended().await
    }

    async fn ended(&mut self) -> Result<(), HostError> {
        (&mut self.task)
            .await
            .map_err(|error| HostError { service: "host".into(), failure: error.into() })?
    }

    async fn until_signal(mut self) -> Result<(), HostError> {
        use tokio::signal::unix::{SignalKind, signal};
        let mut terminate = signal(SignalKind::terminate())
            .map_err(|error| HostError { service: "signals".into(), failure: error.into() })?;
        tokio::select! {
            ended = self.ended() => return ended,
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
        self.stop().await
    }
}
