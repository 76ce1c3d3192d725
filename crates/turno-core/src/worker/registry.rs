use std::any::TypeId;
use std::collections::{BTreeSet, HashMap};
use std::iter::once;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use turno_host::{Failure, Handler, MissingState, States};

use super::CurrentJob;
use super::middleware::Middleware;
use super::on_dead::OnDead;
use crate::{Error, Job, Json, Kind, Policy};

pub(super) type Call =
    Arc<dyn Fn(CurrentJob) -> BoxFuture<'static, Result<(), Failure>> + Send + Sync>;

/// The user's code in a worker, with its types erased.
#[derive(Clone, Default)]
pub(super) struct Registry {
    handlers: HashMap<Kind, Registered>,
    pub(super) default_policy: Policy,
    pub(super) middleware: Vec<Middleware>,
    pub(super) on_dead: Vec<OnDead>,
}

#[derive(Clone)]
pub(super) struct Registered {
    pub(super) policy: Policy,
    pub(super) call: Call,
    check: fn(&States) -> Result<(), MissingState>,
}

impl Registry {
    pub(super) fn add_typed<J, Args, H>(&mut self, handler: H) -> Result<(), Error>
    where
        J: Job,
        H: Handler<J, CurrentJob, Args, Output = J::Output>,
    {
        let decode = |payload: &Json| payload.decode::<J>();
        let encode = |output: J::Output| {
            // `()` is by far the most usual output, and not worth encoding.
            if TypeId::of::<J::Output>() == TypeId::of::<()>() {
                return Ok(None);
            }
            Json::encode_as("output", &output).map(Some)
        };
        let registered =
            Registered { policy: J::POLICY, call: erase(handler, decode, encode), check: H::check };
        once(&J::KIND).chain(J::ALIASES).try_for_each(|kind| self.add(kind, registered.clone()))
    }

    pub(super) fn add_json<Args, H>(
        &mut self,
        kind: &str,
        policy: Policy,
        handler: H,
    ) -> Result<(), Error>
    where
        H: Handler<Json, CurrentJob, Args, Output = Option<Json>>,
    {
        let decode =
            |payload: &Json| payload.decode::<serde::de::IgnoredAny>().map(|_| payload.clone());
        self.add(kind, Registered { policy, call: erase(handler, decode, Ok), check: H::check })
    }

    fn add(&mut self, kind: &str, registered: Registered) -> Result<(), Error> {
        registered
            .policy
            .check()
            .map_err(|error| Error::invalid("handler", format!("for `{kind}`: {error}")))?;
        match self.handlers.insert(Kind::new(kind)?, registered) {
            Some(_) => Err(Error::invalid(
                "handler",
                format!("`{kind}` has two; give each kind and alias only one"),
            )),
            None => Ok(()),
        }
    }

    pub(super) fn check(&self, states: &States) -> Result<(), Error> {
        self.handlers.iter().try_for_each(|(kind, registered)| {
            (registered.check)(states)
                .map_err(|missing| Error::invalid("handler", format!("for `{kind}`, {missing}")))
        })
    }

    pub(super) fn get(&self, kind: &Kind) -> Option<&Registered> {
        self.handlers.get(kind)
    }

    pub(super) fn kinds(&self) -> BTreeSet<Kind> {
        self.handlers.keys().cloned().collect()
    }
}

/// A payload that does not decode, or an output that cannot be stored, would be the same on every retry.
fn erase<M: Send + 'static, Args, H: Handler<M, CurrentJob, Args>>(
    handler: H,
    decode: fn(&Json) -> Result<M, serde_json::Error>,
    encode: fn(H::Output) -> Result<Option<Json>, Error>,
) -> Call {
    let handler = Arc::new(handler);
    Arc::new(move |job: CurrentJob| {
        let handler = Arc::clone(&handler);
        Box::pin(async move {
            let message = decode(job.payload()).map_err(|error| {
                Failure::permanent(format!("the payload does not decode: {error}"))
            })?;
            let output = handler.call(message, &job).await?;
            if let Some(output) = encode(output).map_err(Failure::permanent)? {
                job.0.journal.lock().output = Some(output);
            }
            Ok(())
        })
    })
}
