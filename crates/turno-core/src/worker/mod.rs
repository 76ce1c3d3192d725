//! The service that claims jobs and runs them.
//!
//! The `Dispatcher` is the only part that talks to the store on the hot path. It asks the `Board` which lanes to claim
//! from and the `Pace` how much, hands the jobs to the `Executor`, and sends back their reports.

mod board;
mod builder;
mod completion;
mod current;
mod dispatcher;
mod executor;
mod housekeeping;
mod in_flight;
mod journal;
mod middleware;
mod on_dead;
mod outbox;
mod pace;
mod registry;
mod service;

pub use builder::Worker;
pub use completion::Completion;
pub use current::CurrentJob;
pub use middleware::Next;
pub use on_dead::DeadJob;
