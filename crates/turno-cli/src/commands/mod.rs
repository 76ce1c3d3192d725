//! One module for each subcommand. Its struct is its arguments, and their doc comments are its `--help`.

pub(crate) mod bench;
pub(crate) mod cancel;
pub(crate) mod cron;
pub(crate) mod delete;
pub(crate) mod enqueue;
mod ids;
pub(crate) mod init;
pub(crate) mod jobs;
pub(crate) mod migrate;
pub(crate) mod retry;
pub(crate) mod schedules;
pub(crate) mod show;
pub(crate) mod stats;
pub(crate) mod work;
