use tokio::sync::watch;
use turno_host::{Failure, Service, ServiceContext};

/// What happened in a test, in order.
#[derive(Clone, Default)]
pub(crate) struct Journal(watch::Sender<Vec<String>>);

impl Journal {
    pub(crate) fn add(&self, event: impl ToString) {
        self.0.send_modify(|events| events.push(event.to_string()));
    }

    pub(crate) fn events(&self) -> Vec<String> {
        self.0.borrow().clone()
    }

    pub(crate) async fn wait_for(&self, event: &str) {
        self.0
            .subscribe()
            .wait_for(|events| events.iter().any(|seen| seen == event))
            .await
            .unwrap();
    }

    pub(crate) async fn wait_for_count(&self, count: usize) {
        self.0.subscribe().wait_for(|events| events.len() >= count).await.unwrap();
    }

    /// A service that records each call, and whose start waits for the event `after`.
    pub(crate) fn service(
        &self,
        name: &'static str,
        after: Option<&'static str>,
    ) -> impl Service + use<> {
        Recorded { name, after, journal: self.clone() }
    }
}

struct Recorded {
    name: &'static str,
    after: Option<&'static str>,
    journal: Journal,
}

impl Service for Recorded {
    fn name(&self) -> &str {
        self.name
    }

    async fn start(&mut self, _: &ServiceContext) -> Result<(), Failure> {
        if let Some(event) = self.after {
            self.journal.wait_for(event).await;
        }
        self.journal.add(format!("{} started", self.name));
        if self.name == "broken" { Err("no licence".into()) } else { Ok(()) }
    }

    async fn run(&mut self, ctx: &ServiceContext) -> Result<(), Failure> {
        self.journal.add("running");
        ctx.stopping().await;
        Ok(())
    }

    async fn stop(&mut self, _: &ServiceContext) -> Result<(), Failure> {
        self.journal.add("service stopped");
        Ok(())
    }
}
