use std::collections::{BTreeMap, BTreeSet};
use std::future::pending;

use futures_util::future::select_all;
use turno_host::service::{Child, ServiceFn};
use turno_host::{Failure, Partition, ServiceContext};

/// The partitions of one service that this process has started.
pub(super) struct Instances<'a> {
    host: &'a ServiceContext,
    function: &'a ServiceFn,
    count: u32,
    running: BTreeMap<u32, Instance>,
    /// Those that returned unasked. They keep their partition and do not start again, as any service would not.
    finished: BTreeSet<u32>,
}

struct Instance {
    child: Child,
    was_told_to_stop: bool,
}

impl<'a> Instances<'a> {
    pub(super) fn new(host: &'a ServiceContext, function: &'a ServiceFn, count: u32) -> Self {
        Self { host, function, count, running: BTreeMap::new(), finished: BTreeSet::new() }
    }

    pub(super) fn running(&self) -> BTreeSet<u32> {
        self.running.keys().copied().collect()
    }

    /// Stops what is not wanted, and starts what is. One that is still stopping starts again only once it has ended.
    pub(super) fn conform(&mut self, wanted: &BTreeSet<u32>) {
        self.finished.retain(|index| wanted.contains(index));
        for (_, instance) in self.running.iter_mut().filter(|(index, _)| !wanted.contains(index)) {
            instance.was_told_to_stop = true;
            instance.child.stop();
        }
        for &index in wanted.difference(&self.finished) {
            self.running.entry(index).or_insert_with(|| {
                tracing::info!(partition = index, "starting on this server");
                let child = self
                    .host
                    .spawn_partition(Partition { index, count: self.count }, self.function.clone());
                Instance { child, was_told_to_stop: false }
            });
        }
    }

    pub(super) fn interrupt(&mut self) {
        for instance in self.running.values_mut() {
            instance.was_told_to_stop = true;
            instance.child.interrupt();
        }
    }

    /// Waits until one has really ended. It fails if that one failed for good while it was wanted. Cancel safe.
    pub(super) async fn one_ended(&mut self) -> Result<(), Failure> {
        if self.running.is_empty() {
            return pending().await;
        }
        let endings = self.running.iter_mut().map(|(&index, instance)| {
            Box::pin(
                async move { (index, instance.was_told_to_stop, instance.child.ended().await) },
            )
        });
        let ((index, was_told_to_stop, result), ..) = select_all(endings).await;
        self.running.remove(&index);
        if was_told_to_stop {
            return Ok(());
        }
        self.finished.insert(index);
        result
    }
}
