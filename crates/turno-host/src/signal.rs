use tokio_util::sync::CancellationToken;

/// A flag that is raised once and can be awaited. Clones share the flag.
#[derive(Clone, Debug, Default)]
pub struct Signal(CancellationToken);

impl Signal {
    /// A signal that has not been raised.
    pub fn new() -> Self {
        Self::default()
    }

    /// Raises the signal. Raising it again does nothing.
    pub fn raise(&self) {
        self.0.cancel();
    }

    /// Whether the signal has been raised.
    pub fn is_raised(&self) -> bool {
        self.0.is_cancelled()
    }

    /// Waits until the signal is raised. Cancel safe.
    pub async fn raised(&self) {
        self.0.cancelled().await;
    }
}
