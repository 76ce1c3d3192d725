use parking_lot::Mutex;

use crate::health::{Condition, Health};
use crate::ledger::Ledger;
use crate::{HostError, Lifetime, States};

/// What all the parts of one running host have in common.
#[derive(Debug)]
pub(crate) struct Shared {
    pub(crate) states: States,
    pub(crate) lifetime: Lifetime,
    pub(crate) health: Health,
    pub(crate) until_empty: bool,
    /// The names of the hooks and services that have not ended.
    pub(crate) unfinished: Ledger<String>,
    /// What a host that runs until empty still waits for.
    pub(crate) backlog: Ledger<()>,
    /// The notes of services that have failed for good.
    pub(crate) lasting_notes: Mutex<Vec<Condition>>,
    pub(crate) first_error: Mutex<Option<HostError>>,
}

impl Shared {
    pub(crate) fn new(
        states: States,
        lifetime: Lifetime,
        health: Health,
        until_empty: bool,
    ) -> Self {
        Self {
            states,
            lifetime,
            health,
            until_empty,
            unfinished: Ledger::default(),
            backlog: Ledger::default(),
            lasting_notes: Mutex::default(),
            first_error: Mutex::default(),
        }
    }

    /// Logs `error`, and makes it the host's result unless an earlier one is.
    pub(crate) fn fail(&self, error: HostError) {
        tracing::error!("{error}");
        self.first_error.lock().get_or_insert(error);
    }
}
