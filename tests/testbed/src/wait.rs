use std::panic::Location;
use std::time::Duration;

/// Long enough for a machine under heavy load. Only a failing test waits for all of it.
const PATIENCE: Duration = Duration::from_secs(90);

/// Awaits something that must happen, and fails the test if it does not.
#[track_caller]
pub fn soon<T>(event: impl IntoFuture<Output = T>) -> impl Future<Output = T> {
    let place = Location::caller();
    async move {
        tokio::time::timeout(PATIENCE, event)
            .await
            .unwrap_or_else(|_| panic!("waited in vain at {place}"))
    }
}

/// Looks again and again until `holds` does, for what announces itself in no other way.
#[track_caller]
pub fn eventually(mut holds: impl AsyncFnMut() -> bool) -> impl Future<Output = ()> {
    soon(async move {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
}
