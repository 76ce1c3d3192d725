use std::error::Error;
use std::fmt;
use std::sync::Arc;

/// A store failed, or could not be reached. Cheap to clone, because one merged write has many callers.
#[derive(Clone, Debug)]
pub struct StoreError {
    message: Arc<str>,
    transient: bool,
    source: Option<Arc<dyn Error + Send + Sync>>,
}

impl StoreError {
    /// A fault that may pass by itself, such as a lost connection. A write may or may not have happened.
    pub fn transient(message: impl fmt::Display) -> Self {
        Self { transient: true, ..Self::lasting(message) }
    }

    /// A fault that needs someone to act, such as a wrong password or a full disk.
    pub fn lasting(message: impl fmt::Display) -> Self {
        Self { message: message.to_string().into(), transient: false, source: None }
    }

    /// Adds the driver's own error as the cause.
    #[must_use]
    pub fn caused_by(self, source: impl Error + Send + Sync + 'static) -> Self {
        Self { source: Some(Arc::new(source)), ..self }
    }

    /// Whether the same call may succeed if it is sent again soon.
    pub fn is_transient(&self) -> bool {
        self.transient
    }
}

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for StoreError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}
