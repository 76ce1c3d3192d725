//! JSON Lines: one payload on each line.

use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, Error, Result, anyhow, bail};
use serde::de::IgnoredAny;
use turno::Json;

use super::decoded;

/// Passes each line that is not blank to `accept`. An error names its place, starting with `name`.
pub(crate) fn read(
    name: &str,
    file: impl Read,
    mut accept: impl FnMut(&str) -> Result<(), turno::Error>,
) -> Result<()> {
    let mut file = BufReader::new(decoded(file));
    for number in 1_u64.. {
        let Some(bytes) = next_line(&mut file).with_context(|| format!("cannot read {name}"))?
        else {
            break;
        };
        if bytes.len() > Json::MAX_BYTES {
            bail!(
                "{name}, line {number}: the payload is over the limit of 1 MiB; \
                 keep large data elsewhere and pass a reference to it"
            );
        }
        let line = str::from_utf8(&bytes).map_err(|error| {
            let column = width(&bytes[..error.valid_up_to()]) + 1;
            anyhow!(
                "{name}, line {number}, column {column}: this is not UTF-8; save the file as UTF-8"
            )
        })?;
        // Files that were joined keep the byte-order mark of each.
        let line = line.trim_start_matches('\u{FEFF}').trim_end();
        if !line.is_empty() {
            accept(line).map_err(|error| locate(error, line, &format!("{name}, line {number}")))?;
        }
    }
    Ok(())
}

/// A line without its LF, CR LF or CR. It stops soon after the largest payload, because a line may have no end.
fn next_line(file: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = vec![];
    while line.len() <= Json::MAX_BYTES {
        let buffer = file.fill_buf()?;
        if buffer.is_empty() {
            return Ok((!line.is_empty()).then_some(line));
        }
        let length = buffer.iter().take_while(|byte| !matches!(byte, b'\n' | b'\r')).count();
        let ending = buffer.get(length).copied();
        line.extend(&buffer[..length]);
        file.consume(length + usize::from(ending.is_some()));
        if ending == Some(b'\r') && file.fill_buf()?.starts_with(b"\n") {
            file.consume(1);
        }
        if ending.is_some() {
            break;
        }
    }
    Ok(Some(line))
}

fn locate(refusal: turno::Error, line: &str, place: &str) -> Error {
    let Err(error) = serde_json::from_str::<IgnoredAny>(line) else {
        return Error::new(refusal).context(place.to_owned());
    };
    let offset = line.floor_char_boundary(error.column().saturating_sub(1));
    let (before, rest) = line.split_at(offset);
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    let (column, excerpt) = (width(before.as_bytes()) + 1, &rest[..rest.floor_char_boundary(20)]);
    anyhow!(
        "{place}, column {column}: invalid JSON at `{excerpt}`: {cause}; {}",
        remedy(before, rest)
    )
}

fn remedy(before: &str, rest: &str) -> &'static str {
    match (before.trim(), rest) {
        ("", "[") => "for a JSON array, pipe it through `jq -c '.[]'`",
        ("", "{") => "for JSON that spans lines, pipe it through `jq -c .`",
        (before, rest) if rest == "," || before.ends_with(',') && rest.starts_with(['}', ']']) => {
            "remove the comma"
        }
        _ => "write one whole JSON value on each line, and nothing else",
    }
}

/// Editors count columns in characters.
fn width(bytes: &[u8]) -> usize {
    String::from_utf8_lossy(bytes).chars().count()
}
