//! Background work for Rust: durable jobs, and a host that runs them.
//!
//! Define a [`Job`](trait@Job), enqueue it through the [`Client`] that [`connect`] returns, and give its handler to a
//! [`Worker`] under a [`Host`].
//!
//! ```
//! use serde::{Deserialize, Serialize};
//! use turno::{Failure, Host, Job, Worker};
//!
//! #[derive(Serialize, Deserialize, Job)]
//! #[job(kind = "send_confirmation", once = order_id)]
//! struct SendConfirmation {
//!     order_id: i64,
//! }
//!
//! async fn send_confirmation(job: SendConfirmation) -> Result<(), Failure> {
//!     println!("confirming order {}", job.order_id);
//!     Ok(())
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), turno::Error> {
//!     let jobs = turno::connect("sqlite::memory:").await?;
//!     jobs.enqueue(SendConfirmation { order_id: 1 }).await?;
//!
//!     let worker = Worker::new(&jobs).handle(send_confirmation);
//!     Ok(Host::new("shop").service(worker).run_until_empty().await?)
//! }
//! ```

pub mod adapters;
mod connect;

pub use connect::connect;
pub use turno_core::*;
pub use turno_host::*;
#[cfg(feature = "postgres")]
pub use turno_postgres::TemporarySchema;

/// Implements [`Job`](trait@Job).
///
/// ```
/// # use serde::{Deserialize, Serialize};
/// #[derive(Serialize, Deserialize, turno::Job)]
/// #[job(kind = "issue_invoice", aliases = ["invoice"], queue = "billing", output = String)]
/// #[job(attempts = 8, backoff = "10s", timeout = "2m", once = (shop, order_id))]
/// struct IssueInvoice {
///     shop: String,
///     order_id: i64,
/// }
/// ```
///
/// | Option | Default | Meaning |
/// |---|---|---|
/// | `kind = "name"` | required | The name under which these jobs are stored |
/// | `aliases = ["old"]` | none | Former kinds, whose jobs still run and whose keys still hold |
/// | `queue = "name"` | `"default"` | The queue |
/// | `priority = 5` | 0 | Higher runs first |
/// | `attempts = 8` | 20 | Attempts in all, the first included |
/// | `backoff = "10s"` | 1 s | The first delay between attempts, which then doubles |
/// | `max_backoff = "1h"` | 6 h | The longest delay |
/// | `timeout = "2m"` | none | How long one attempt may take |
/// | `once = field` | none | A [`Key::once`] from one field, or from several: `(a, b)` |
/// | `window = "30d"` | 7 days | How long the `once` key holds |
/// | `unique = field` | none | A [`Key::unique`], likewise |
/// | `output = Type` | `()` | What the handler returns |
pub use turno_macros::Job;
