//! What the driver's errors mean for the caller.

use std::error::Error as _;
use std::io;
use std::time::Duration;

use tokio_postgres::error::SqlState;
use turno_core::store::StoreError;

#[derive(Debug)]
pub(crate) enum Fault {
    Driver(tokio_postgres::Error),
    Closed,
    Unanswered(Duration),
}

impl Fault {
    /// Whether the statement lost a race, wrote nothing, and can be sent again at once.
    pub(crate) fn is_race(&self) -> bool {
        matches!(
            self.code(),
            Some(&SqlState::T_R_DEADLOCK_DETECTED | &SqlState::T_R_SERIALIZATION_FAILURE)
        )
    }

    /// Whether the server is gone, or is no longer the one to write to.
    pub(crate) fn ends_connection(&self) -> bool {
        self.code().is_none_or(|code| {
            *code == SqlState::READ_ONLY_SQL_TRANSACTION
                || matches!(code.code().as_bytes(), [b'0', b'8', ..] | [b'5', b'7', b'P', ..])
        })
    }

    /// Whether TLS itself failed, or the server does not let this client in with it.
    pub(crate) fn may_be_due_to_tls(&self) -> bool {
        self.is_tls() || self.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
    }

    pub(crate) fn code(&self) -> Option<&SqlState> {
        match self {
            Self::Driver(error) => error.code(),
            _ => None,
        }
    }

    fn io(&self) -> Option<&io::Error> {
        match self {
            Self::Driver(error) => error.source()?.downcast_ref(),
            _ => None,
        }
    }

    fn is_tls(&self) -> bool {
        self.io().and_then(io::Error::get_ref).is_some_and(|cause| cause.is::<rustls::Error>())
    }

    fn is_transient(&self) -> bool {
        match (self, self.code()) {
            (
                _,
                Some(
                    &SqlState::TOO_MANY_CONNECTIONS
                    | &SqlState::LOCK_NOT_AVAILABLE
                    | &SqlState::QUERY_CANCELED,
                ),
            ) => true,
            (_, Some(_)) => self.is_race() || self.ends_connection(),
            (Self::Driver(error), None) => {
                error.is_closed() || self.io().is_some() && !self.is_tls()
            }
            (Self::Closed | Self::Unanswered(_), None) => true,
        }
    }

    /// `context` says what failed, such as "cannot connect to …".
    pub(crate) fn explain(self, context: &str) -> StoreError {
        let make = if self.is_transient() { StoreError::transient } else { StoreError::lasting };
        match self {
            Self::Closed => make(format!("{context}: the connection was closed")),
            Self::Unanswered(wait) => make(format!("{context}: no answer came within {wait:.1?}")),
            // A database error's detail may quote a payload.
            Self::Driver(error) => match error.as_db_error() {
                Some(error) => make(format!(
                    "{context}: {} (SQLSTATE {})",
                    error.message(),
                    error.code().code()
                )),
                None => make(context.to_owned()).caused_by(error),
            },
        }
    }
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Driver(error)
    }
}

/// A reply that this version's own SQL would never give.
pub(crate) fn garbled(error: impl std::error::Error + Send + Sync + 'static) -> StoreError {
    StoreError::lasting("cannot read PostgreSQL's reply; has Turno's schema been altered?")
        .caused_by(error)
}
