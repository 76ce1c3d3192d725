use std::any::Any;
use std::time::Duration;

use crate::Failure;

/// How a run ended.
#[derive(Debug)]
pub enum Ending<T> {
    /// The handler returned a value.
    Succeeded(T),
    /// The handler returned a failure.
    Failed(Failure),
    /// The handler panicked, with this message.
    Panicked(String),
    /// The handler had not succeeded when this timeout passed.
    TimedOut(Duration),
    /// The handler had not succeeded when someone raised [`Control::out_of_time`](super::Control::out_of_time).
    Interrupted,
}

impl<T> Ending<T> {
    /// The handler's value.
    ///
    /// # Errors
    ///
    /// For every ending but success, a failure that describes it.
    pub fn into_result(self) -> Result<T, Failure> {
        match self {
            Self::Succeeded(output) => Ok(output),
            Self::Failed(failure) => Err(failure),
            Self::Panicked(message) => Err(format!("panicked: {message}").into()),
            Self::TimedOut(timeout) => Err(format!("timed out after {timeout:?}").into()),
            Self::Interrupted => Err("interrupted before it had finished".into()),
        }
    }
}

/// The message of a caught panic.
pub fn panic_message(panic: &(dyn Any + Send)) -> String {
    let text = panic
        .downcast_ref::<&str>()
        .copied()
        .or_else(|| panic.downcast_ref::<String>().map(String::as_str));
    text.unwrap_or("a panic without a message").to_owned()
}
