//! One module for each subcommand. Its struct is its arguments, and their doc comments are its `--help`.

pub(crate) mod bench;
pub(crate) mod cancel;
pub(crate) mod cron;
pub(crate) mod delete;
pub(crate) mod enqueue;
pub(crate) mod health;
mod ids;
pub(crate) mod init;
pub(crate) mod jobs;
pub(crate) mod migrate;
pub(crate) mod retry;
pub(crate) mod schedules;
#[cfg(unix)]
pub(crate) mod service;
pub(crate) mod show;
pub(crate) mod stats;
pub(crate) mod work;
