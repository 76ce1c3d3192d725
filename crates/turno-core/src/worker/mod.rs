//! The service that claims jobs and runs them.
//!
//! The `Dispatcher` is the only part that talks to the store on the hot path. Its `Outlook` knows what is ready, the
//! `Board` chooses the lanes and the `Pace` how much to claim. The `Executor` runs each job, and the `Outbox` keeps the
//! report until the store has it.

mod audit;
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
mod outlook;
mod pace;
mod registry;
mod service;
mod vitals;

pub use builder::Worker;
pub use completion::Completion;
pub use current::CurrentJob;
pub use middleware::Next;
pub use on_dead::DeadJob;
