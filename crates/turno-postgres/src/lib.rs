//! Turno's PostgreSQL store. Applications reach it through `turno::connect("postgres://…")`.
//!
//! Every call is one statement, which commits before it answers and leaves nothing in its session. The tables, and the
//! procedures that write them, are in `src/sql`; `tables.sql` there is the place to start.

mod backlog;
mod change;
mod connection;
mod fault;
mod insert;
mod intake;
mod location;
mod lookout;
mod news;
mod pool;
mod read;
mod request;
mod row;
mod schema;
mod servers;
mod store;
mod temporary;
mod tls;
mod warnings;

pub use store::PostgresStore;
pub use temporary::TemporarySchema;
