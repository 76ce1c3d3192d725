use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use tokio::time::{MissedTickBehavior, interval};

use super::{Envelope, Receiver};
use crate::context::Transient;
use crate::handler::Run;
use crate::metrics::{QueueMetrics, RunMetrics};
use crate::runner::{Control, Ending, Slots, Work};
use crate::{Context, Failure, Handler, Service, ServiceContext, States};

/// The service that passes each message of a [`channel`](super::channel()) to a handler.
///
/// A failure, panic or timeout is logged and counted, and the next message goes ahead. On stop the channel refuses new
/// messages and those accepted are finished; if the deadline cuts some off, the host's result says how many.
#[must_use = "a service does nothing until it is given to a host"]
pub struct ChannelWorker<M, H, Args> {
    name: String,
    receiver: Receiver<M>,
    handler: Arc<H>,
    concurrency: usize,
    timeout: Option<Duration>,
    cut_off: Arc<AtomicUsize>,
    arguments: PhantomData<fn() -> Args>,
}

/// One run of a [`ChannelWorker`]'s handler.
#[derive(Debug)]
pub struct ChannelRun {
    states: States,
    delivery: Arc<Transient>,
    /// Whether the handler took a [`Context`], which it may have kept.
    seen: AtomicBool,
}

impl<M, H: Handler<M, ChannelRun, Args>, Args> ChannelWorker<M, H, Args> {
    /// A worker that handles one message at a time, in order. `name` is also its `kind` and `queue` in metrics.
    pub fn new(name: impl Into<String>, receiver: Receiver<M>, handler: H) -> Self {
        Self {
            name: name.into(),
            receiver,
            handler: Arc::new(handler),
            concurrency: 1,
            timeout: None,
            cut_off: Arc::default(),
            arguments: PhantomData,
        }
    }

    /// How many messages are handled at once.
    pub fn concurrency(mut self, concurrency: usize) -> Self {
        self.concurrency = concurrency;
        self
    }

    /// How long one message may take. By default there is no limit.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    fn measure(&self, queue: &QueueMetrics) {
        let (length, oldest) = self
            .receiver
            .0
            .inspect(|waiting| (waiting.len(), waiting.iter().find_map(|envelope| envelope.sent)));
        queue.set(length as u64, oldest.map_or(Duration::ZERO, |sent| sent.elapsed()));
    }
}

impl<M: Send + 'static, H: Handler<M, ChannelRun, Args>, Args: 'static> Service
    for ChannelWorker<M, H, Args>
{
    fn name(&self) -> &str {
        &self.name
    }

    async fn start(&mut self, ctx: &ServiceContext) -> Result<(), Failure> {
        if self.concurrency == 0 {
            return Err(
                "`concurrency` is 0, so no message would be handled; set it to 1 or more".into()
            );
        }
        if ctx.is_until_empty() {
            self.receiver.0.count_in(ctx.host.backlog.clone());
        }
        Ok(H::check(ctx.states())?)
    }

    async fn run(&mut self, ctx: &ServiceContext) -> Result<(), Failure> {
        let line = Arc::clone(&self.receiver.0);
        let deliveries = Deliveries {
            ctx: ctx.clone(),
            handler: Arc::clone(&self.handler),
            timeout: self.timeout,
            metrics: RunMetrics::new(&self.name),
            cut_off: Arc::clone(&self.cut_off),
            types: PhantomData,
        };
        let slots = Slots::serving(Arc::clone(&line), deliveries);
        let queue = QueueMetrics::new(&self.name);
        let mut each_second = interval(Duration::from_secs(1));
        each_second.set_missed_tick_behavior(MissedTickBehavior::Skip);

        loop {
            let paused = ctx.is_paused();
            slots.resize(if paused { 0 } else { self.concurrency });
            tokio::select! {
                () = ctx.stopping() => break,
                () = line.changed.notified() => {}
                () = ctx.paused(), if !paused => {}
                () = ctx.resumed(), if paused => {}
                _ = each_second.tick() => self.measure(&queue),
            }
        }

        line.close();
        slots.resize(self.concurrency);
        while !line.is_idle() {
            line.changed.notified().await;
        }
        self.measure(&queue);
        Ok(())
    }

    async fn stop(&mut self, _: &ServiceContext) -> Result<(), Failure> {
        self.receiver.0.close();
        match self.cut_off.load(Ordering::Relaxed) + self.receiver.0.withdraw(|_| true).len() {
            0 => Ok(()),
            lost => Err(format!("the stop cut off {lost} of its accepted messages").into()),
        }
    }

    fn is_endless(&self) -> bool {
        true
    }
}

struct Deliveries<M, H, Args> {
    ctx: ServiceContext,
    handler: Arc<H>,
    timeout: Option<Duration>,
    metrics: RunMetrics,
    cut_off: Arc<AtomicUsize>,
    types: PhantomData<fn(M) -> Args>,
}

impl<M: Send + 'static, H: Handler<M, ChannelRun, Args>, Args: 'static> Work
    for Deliveries<M, H, Args>
{
    type Item = Envelope<M>;

    async fn run(&self, envelope: Envelope<M>) {
        self.deliver(envelope, &ChannelRun::new(&self.ctx)).await;
    }

    /// Making a run's signals costs as much as the rest of a delivery, so those that nobody has seen are used again.
    async fn serve(&self, mut next: impl FnMut() -> Option<Envelope<M>> + Send) {
        let mut run = ChannelRun::new(&self.ctx);
        while let Some(envelope) = next() {
            self.deliver(envelope, &run).await;
            if *run.seen.get_mut() || run.control().out_of_time().is_raised() {
                run = ChannelRun::new(&self.ctx);
            }
            tokio::task::coop::consume_budget().await;
        }
    }
}

impl<M: Send, H: Handler<M, ChannelRun, Args>, Args> Deliveries<M, H, Args> {
    async fn deliver(&self, Envelope { message, sent }: Envelope<M>, run: &ChannelRun) {
        if self.ctx.is_out_of_time() {
            self.cut_off.fetch_add(1, Ordering::Relaxed);
            return;
        }
        let in_flight = match sent {
            Some(sent) => self.metrics.begin(sent.elapsed()),
            None => self.metrics.begin_untimed(),
        };
        let supervised = || run.control().supervise(self.timeout, self.handler.call(message, run));
        let ending = match self.timeout {
            None => supervised().await,
            // Boxed, or every delivery would pay for the size of its timers.
            timeout => Box::pin(self.ctx.watch_overrun(timeout, supervised())).await,
        };
        in_flight.end(&ending);
        if matches!(ending, Ending::Interrupted) {
            self.cut_off.fetch_add(1, Ordering::Relaxed);
        } else if let Err(error) = ending.into_result() {
            tracing::error!(service = self.ctx.label(), %error, "message failed");
        }
    }
}

impl ChannelRun {
    fn new(ctx: &ServiceContext) -> Self {
        Self {
            states: ctx.states().clone(),
            delivery: Transient::new(ctx.control()),
            seen: AtomicBool::new(false),
        }
    }
}

impl Run for ChannelRun {
    fn states(&self) -> &States {
        &self.states
    }

    fn control(&self) -> &Control {
        &self.delivery.control
    }

    fn context(&self) -> Context {
        self.seen.store(true, Ordering::Relaxed);
        Context::new(self.delivery.clone())
    }
}

impl<M, H, Args> fmt::Debug for ChannelWorker<M, H, Args> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChannelWorker").field("name", &self.name).finish_non_exhaustive()
    }
}
