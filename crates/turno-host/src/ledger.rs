use std::collections::BTreeMap;

use tokio::sync::watch;

/// A shared list in which each item stays for as long as its [`Entry`] is held. Panics and cancellations therefore
/// leave nothing stale in it.
#[derive(Clone, Debug)]
pub(crate) struct Ledger<T>(watch::Sender<BTreeMap<u64, T>>);

#[derive(Debug)]
pub(crate) struct Entry<T> {
    ledger: Ledger<T>,
    key: u64,
}

impl<T: Clone> Ledger<T> {
    pub(crate) fn enter(&self, item: T) -> Entry<T> {
        let mut key = 0;
        self.0.send_modify(|items| {
            key = items.last_key_value().map_or(0, |(last, _)| last + 1);
            items.insert(key, item);
        });
        Entry { ledger: self.clone(), key }
    }

    /// Oldest first.
    pub(crate) fn items(&self) -> Vec<T> {
        self.0.borrow().values().cloned().collect()
    }

    pub(crate) async fn emptied(&self) {
        self.until(BTreeMap::is_empty).await;
    }

    pub(crate) async fn until(&self, reached: impl FnMut(&BTreeMap<u64, T>) -> bool) {
        // It fails only without a sender, and `self` is one.
        let _ = self.0.subscribe().wait_for(reached).await;
    }
}

impl<T> Default for Ledger<T> {
    fn default() -> Self {
        Self(watch::Sender::default())
    }
}

impl<T> Drop for Entry<T> {
    fn drop(&mut self) {
        self.ledger.0.send_modify(|items| drop(items.remove(&self.key)));
    }
}
