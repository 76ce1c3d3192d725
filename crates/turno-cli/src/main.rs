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
mod usage;

use std::process::ExitCode;

use clap::Parser;

fn main() -> ExitCode {
    match cli::Cli::try_parse().map(cli::Cli::run) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            output::report(error);
            ExitCode::FAILURE
        }
        Err(error) => usage::refuse(&error),
    }
}
