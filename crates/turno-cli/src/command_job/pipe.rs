use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::task::yield_now;

const CHUNK_BYTES: usize = 16 * 1024;

/// Passes all that comes through `pipe` to `accept`. Cancel safe.
pub(super) async fn read(mut pipe: impl AsyncRead + Unpin, mut accept: impl FnMut(&[u8])) {
    let mut chunk = vec![0; CHUNK_BYTES];
    // Reading a pipe fails only at its end.
    while let Ok(length @ 1..) = pipe.read(&mut chunk).await {
        accept(&chunk[..length]);
        // A pipe that is never empty would use up the task's every turn, and its timers would not fire.
        yield_now().await;
    }
}
