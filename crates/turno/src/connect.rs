use turno_core::{Client, Error};

/// Opens the store at `url`, and creates or migrates its schema if it needs that.
///
/// | URL | Store |
/// |---|---|
/// | `sqlite://jobs.db`, `sqlite:///var/lib/app/jobs.db` | A SQLite file, by a relative or an absolute path |
/// | `sqlite::memory:` | SQLite in memory, for tests. Each call makes a new one |
/// | `postgres://user:password@host/database`, `postgresql://…` | PostgreSQL, with the `postgres` feature |
///
/// # Errors
///
/// If the URL is invalid, the store cannot be reached, or its schema is from a later version of Turno.
pub async fn connect(url: &str) -> Result<Client, Error> {
    let url = url.trim();
    // Only the scheme may appear in a message, because the rest may hold a password.
    let is_scheme = |scheme: &&str| {
        scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '+')
    };
    let scheme = url
        .split_once(':')
        .map(|(scheme, _)| scheme)
        .filter(is_scheme)
        .map(str::to_ascii_lowercase);
    let reason = match scheme.as_deref() {
        #[cfg(feature = "sqlite")]
        Some("sqlite") => return turno_sqlite::SqliteStore::open(url).await.map(Client::new),
        #[cfg(not(feature = "sqlite"))]
        Some("sqlite") => "this program was built without Turno's `sqlite` feature".to_owned(),
        #[cfg(feature = "postgres")]
        Some("postgres" | "postgresql") => {
            return turno_postgres::PostgresStore::open(url).await.map(Client::new);
        }
        #[cfg(not(feature = "postgres"))]
        Some("postgres" | "postgresql") => {
            "this program was built without Turno's `postgres` feature".to_owned()
        }
        Some(other) => format!(
            "`{other}:` is not a store that Turno knows; write one such as `sqlite://jobs.db`"
        ),
        None => "it has no scheme; write one such as `sqlite://jobs.db`".to_owned(),
    };
    Err(Error::invalid("store URL", reason))
}
