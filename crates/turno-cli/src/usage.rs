//! clap repeats the arguments that it refuses, and they may hold a password or act on the terminal.

use std::process::ExitCode;

use crate::output;

const WRONG_USAGE: u8 = 2;

pub(crate) fn refuse(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() {
        // What `--help` and `--version` print is our own text.
        error.exit();
    }
    let message = error.render().to_string();
    let words = message.trim_end().split_inclusive(char::is_whitespace);
    output::remark(&words.map(without_password).collect::<String>());
    ExitCode::from(WRONG_USAGE)
}

fn without_password(word: &str) -> String {
    match word.split_once("://") {
        Some((scheme, rest)) if rest.contains('@') || rest.contains("password=") => {
            let closing = &rest[rest
                .trim_end_matches(|letter: char| letter == '\'' || letter.is_whitespace())
                .len()..];
            format!("{scheme}://…{closing}")
        }
        _ => word.to_owned(),
    }
}
