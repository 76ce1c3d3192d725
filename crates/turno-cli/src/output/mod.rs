//! Results go to standard output; errors, notes and progress go to standard error.

mod fields;
pub(crate) mod progress;
mod table;
pub(crate) mod text;

use std::cell::Cell;
use std::io::{self, BufWriter, ErrorKind, Write};

use anyhow::{Context, Result};
use serde::Serialize;
use turno::Failure;

pub(crate) use fields::fields;
pub(crate) use table::Table;

/// Standard output, for people or as JSON Lines.
///
/// A reader that leaves early, as `head` does, is no error: the rest is dropped, and the command finishes its work.
pub(crate) struct Output {
    is_json: bool,
    is_closed: Cell<bool>,
}

impl Output {
    pub(crate) fn new(is_json: bool) -> Self {
        Self { is_json, is_closed: Cell::new(false) }
    }

    pub(crate) fn is_json(&self) -> bool {
        self.is_json
    }

    pub(crate) fn is_closed(&self) -> bool {
        self.is_closed.get()
    }

    /// Prints `value` as JSON or, for people, as `describe` has it.
    pub(crate) fn print<T: Serialize>(
        &self,
        value: &T,
        describe: impl Fn(&T) -> String,
    ) -> Result<()> {
        self.print_each(std::slice::from_ref(value), describe)
    }

    /// As [`print`](Self::print), for each of `values`.
    pub(crate) fn print_each<T: Serialize>(
        &self,
        values: &[T],
        describe: impl Fn(&T) -> String,
    ) -> Result<()> {
        if self.is_json { self.json(values) } else { self.text(values.iter().map(describe)) }
    }

    pub(crate) fn json(&self, values: &[impl Serialize]) -> Result<()> {
        self.write(values.iter().map(|value| Ok(text::inert_json(&serde_json::to_string(value)?))))
    }

    pub(crate) fn text(&self, passages: impl IntoIterator<Item = String>) -> Result<()> {
        self.write(passages.into_iter().map(|passage| Ok(text::inert_lines(&passage))))
    }

    fn write(&self, mut lines: impl Iterator<Item = io::Result<String>>) -> Result<()> {
        let mut stdout = BufWriter::new(io::stdout().lock());
        match lines.try_for_each(|line| writeln!(stdout, "{}", line?)).and_then(|()| stdout.flush())
        {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                self.is_closed.set(true);
                Ok(())
            }
            written => written.context("cannot write to standard output"),
        }
    }
}

/// Prints an error with all its causes.
pub(crate) fn report(error: impl Into<Failure>) {
    remark(&format!("error: {}", error.into()));
}

/// Tells the person something that is no part of the result.
pub(crate) fn note(message: &str) {
    remark(&format!("note: {message}"));
}

pub(crate) fn remark(message: &str) {
    // If standard error fails too, there is nowhere left to say so.
    drop(writeln!(io::stderr(), "{}", text::inert_lines(message)));
}
