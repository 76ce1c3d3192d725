use std::error::Error;
use std::fmt;
use std::time::Duration;

type BoxError = Box<dyn Error + Send + Sync>;

/// Why a handler or a service did not succeed, and what should happen next.
///
/// Every error converts into a `Failure` with `?`, and then means "retry". That conversion is the reason why `Failure`
/// does not itself implement [`Error`]. It prints as the whole chain of causes.
///
/// ```
/// use turno_host::Failure;
///
/// fn quantity(text: &str) -> Result<u32, Failure> {
///     // No number of retries will make this text a number.
///     text.parse().map_err(Failure::permanent)
/// }
/// assert_eq!(quantity("many").unwrap_err().to_string(), "invalid digit found in string");
/// ```
pub struct Failure {
    error: BoxError,
    remedy: Remedy,
}

/// What a [`Failure`] asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// Spend an attempt, and try again after the usual backoff.
    Retry,
    /// Spend an attempt, and try again after this long.
    RetryAfter(Duration),
    /// Spend no attempt, and run again after this long.
    Snooze(Duration),
    /// Do not try again.
    GiveUp,
}

impl Failure {
    /// A failure that no retry would mend.
    pub fn permanent(error: impl Into<BoxError>) -> Self {
        Self { error: error.into(), remedy: Remedy::GiveUp }
    }

    /// A failure that is retried after `delay` in place of the usual backoff, as a `Retry-After` header asks.
    pub fn retry_after(delay: Duration, error: impl Into<BoxError>) -> Self {
        Self { error: error.into(), remedy: Remedy::RetryAfter(delay) }
    }

    /// Not a fault: the work should run again after `delay`, and spends no attempt.
    pub fn snooze(delay: Duration) -> Self {
        Self { error: "snoozed".into(), remedy: Remedy::Snooze(delay) }
    }

    /// What this failure asks for.
    pub fn remedy(&self) -> Remedy {
        self.remedy
    }

    /// The error that this failure was made from.
    pub fn error(&self) -> &(dyn Error + Send + Sync + 'static) {
        &*self.error
    }
}

impl<E: Into<BoxError>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { error: error.into(), remedy: Remedy::Retry }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut previous = self.error.to_string();
        f.write_str(&previous)?;
        for cause in std::iter::successors(self.error.source(), |&cause| cause.source()) {
            let message = cause.to_string();
            // Many errors already end with their cause's message.
            if !previous.ends_with(&message) {
                write!(f, ": {message}")?;
            }
            previous = message;
        }
        Ok(())
    }
}

/// The same as `Display`, because this is what `main` prints when it returns a failure.
impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
