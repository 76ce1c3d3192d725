//! Lets jobs be [enqueued](crate::Enqueue::in_transaction) and [completed](crate::Completion) in a transaction of the
//! application's own database driver.
//!
//! | Feature | Pass |
//! |---|---|
//! | `sqlx-postgres`, `sqlx-sqlite`, `sqlx-any` | `&mut tx`, or the connection within it, `&mut *tx` |
//! | `tokio-postgres` | `&mut tx` |
//! | `sea-orm` | `&mut tx`, where `tx` is a `DatabaseTransaction` or a reference to one |
//! | `diesel-async` | The `&mut AsyncPgConnection` that `transaction` lends to its closure |
//! | `rusqlite` | `&tx`, to `in_blocking_transaction` |
//!
//! The types here are the markers of those implementations. The compiler infers them, so only generic code names one.

#[cfg(feature = "diesel-async")]
mod diesel_async;
#[cfg(feature = "rusqlite")]
mod rusqlite;
#[cfg(feature = "sea-orm")]
mod sea_orm;
#[cfg(any(feature = "sqlx-any", feature = "sqlx-postgres", feature = "sqlx-sqlite"))]
mod sqlx;
#[cfg(feature = "tokio-postgres")]
mod tokio_postgres;

#[cfg(feature = "diesel-async")]
pub use self::diesel_async::DieselAsync;
#[cfg(feature = "rusqlite")]
pub use self::rusqlite::Rusqlite;
#[cfg(feature = "sea-orm")]
pub use self::sea_orm::SeaOrm;
#[cfg(any(feature = "sqlx-any", feature = "sqlx-postgres", feature = "sqlx-sqlite"))]
pub use self::sqlx::Sqlx;
#[cfg(feature = "tokio-postgres")]
pub use self::tokio_postgres::TokioPostgres;
