use crate::{Kind, Queue};

/// The jobs of one queue, kind and priority.
///
/// A store keeps each lane in order. Which lane is served next is the worker's choice, so jobs that a worker cannot run
/// cost its claims nothing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Lane {
    /// The queue.
    pub queue: Queue,
    /// The kind.
    pub kind: Kind,
    /// Higher runs first.
    pub priority: i16,
}
