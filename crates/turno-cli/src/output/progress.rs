//! Progress bars. They are drawn only if standard error is a terminal, and vanish when dropped.

use std::io::{self, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// For a file of this length, if it has one.
pub(crate) fn reading(bytes: Option<u64>) -> ProgressBar {
    match bytes {
        Some(_) => start(bytes, "reading {wide_bar} {bytes}/{total_bytes}"),
        None => start(bytes, "reading {bytes}"),
    }
}

/// For jobs that end one by one. It is shorter than any log line, so one that starts on it hides it.
pub(crate) fn working() -> ProgressBar {
    start(Some(0), "{bar:16} {human_pos}/{human_len} jobs, about {eta} left")
}

/// Redraws a [`working`] bar, and leaves the cursor at its start, where the next log line will replace it.
pub(crate) fn advance(bar: &ProgressBar, done: u64, total: u64) {
    bar.update(|state| {
        state.set_len(total);
        state.set_pos(done);
    });
    drop(io::stderr().write_all(b"\r"));
}

/// For one step that cannot be measured.
pub(crate) fn waiting(message: String) -> ProgressBar {
    let bar = start(None, "{spinner} {msg} ({elapsed})").with_message(message);
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(200));
    }
    bar
}

fn start(length: Option<u64>, template: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    length
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
}
