//! Progress bars. They are drawn only if standard error is a terminal, and vanish when dropped.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// For a file of this length, if it has one.
pub(crate) fn reading(bytes: Option<u64>) -> ProgressBar {
    match bytes {
        Some(_) => start(bytes, "reading {wide_bar} {bytes}/{total_bytes}"),
        None => start(bytes, "reading {bytes}"),
    }
}

/// For jobs that end one by one.
pub(crate) fn working() -> ProgressBar {
    start(Some(0), "{wide_bar} {human_pos}/{human_len} jobs, about {eta} left")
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
