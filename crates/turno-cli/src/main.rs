//! The `turno` program: durable background jobs for any language.
//!
//! Each subcommand is one file in [`commands`]. They read [`config`] and [`input`], act through the `turno` library,
//! and print through [`output`]. The handler that `turno work` registers is a [`command_job`], which runs a
//! [`process`].

mod cli;
mod command_job;
mod commands;
mod config;
mod input;
mod output;
mod process;
mod session;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    match cli::Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            output::report(error);
            ExitCode::FAILURE
        }
    }
}
