//! Values as text for a terminal. Users' text must never act on it.

use std::fmt::Write;
use std::time::Duration;

use jiff::SignedDuration;
use turno::{Timestamp, Zone};

/// Text on one line, with what a terminal would obey spelt out, as `\n` or `\u{1b}`.
pub(crate) fn inert(text: &str) -> String {
    escape(text, |_| false)
}

/// As [`inert`], but with its line breaks and tabs.
pub(super) fn inert_lines(text: &str) -> String {
    escape(text, |letter| matches!(letter, '\n' | '\t'))
}

/// The same JSON value, with the escapes that JSON allows but does not require.
pub(super) fn inert_json(json: &str) -> String {
    json.chars().fold(String::with_capacity(json.len()), |mut inert, letter| {
        match letter {
            // In JSON, these can only be inside a string.
            '\x7f'.. if is_active(letter) => drop(write!(inert, "\\u{:04x}", u32::from(letter))),
            _ => inert.push(letter),
        }
        inert
    })
}

fn escape(text: &str, is_allowed: impl Fn(char) -> bool) -> String {
    text.chars().fold(String::with_capacity(text.len()), |mut inert, letter| {
        if is_active(letter) && !is_allowed(letter) {
            inert.extend(letter.escape_default());
        } else {
            inert.push(letter);
        }
        inert
    })
}

/// Control characters, line separators, and the marks that reorder the text around them.
fn is_active(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// To the second, in a form that `--at` and `--since` read.
pub(crate) fn time(time: Timestamp) -> String {
    format!("{time:.0}")
}

/// As RFC 3339, with the offset that `zone` has then.
pub(crate) fn local_time(time: Timestamp, zone: &Zone) -> String {
    format!("{:.0}", time.display_with_offset(zone.rules().to_offset(time)))
}

/// To the millisecond if it is short, and otherwise to the second.
pub(crate) fn length(length: Duration) -> String {
    let length = SignedDuration::try_from(length).unwrap_or(SignedDuration::MAX);
    let millis = if length.as_mins() == 0 { length.subsec_millis() } else { 0 };
    format!("{:#}", SignedDuration::new(length.as_secs(), millis * 1_000_000))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spells_out_what_a_terminal_would_obey() {
        assert_eq!(inert("é\x1b[2J\u{9b}\u{202e}\r\n"), r"é\u{1b}[2J\u{9b}\u{202e}\r\n");
        assert_eq!(inert_lines("a\tb\r\n"), "a\tb\\r\n");
    }

    #[test]
    fn json_keeps_its_meaning() {
        assert_eq!(inert_json("[\t\"é\u{9b}\x7f\"]"), "[\t\"é\\u009b\\u007f\"]");
    }
}
