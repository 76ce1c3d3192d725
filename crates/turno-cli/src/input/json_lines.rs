//! JSON Lines: one payload on each line.

use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Error, Result, anyhow, bail};
use serde::de::IgnoredAny;
use turno::Json;

use super::decoded;

/// The largest payload, and CR LF.
const MAX_LINE_BYTES: usize = Json::MAX_BYTES + 2;

/// Passes each line that is not blank to `accept`. An error names its place, starting with `name`.
pub(crate) fn read(
    name: &str,
    file: impl Read,
    mut accept: impl FnMut(&str) -> Result<(), turno::Error>,
) -> Result<()> {
    let (mut file, mut bytes) = (BufReader::new(decoded(file)), vec![]);
    for number in 1_u64.. {
        bytes.clear();
        let length = (&mut file)
            .take(MAX_LINE_BYTES as u64 + 1)
            .read_until(b'\n', &mut bytes)
            .with_context(|| format!("cannot read {name}"))?;
        if length == 0 {
            break;
        }
        if length > MAX_LINE_BYTES {
            bail!(
                "{name}, line {number}: the payload is over the limit of 1 MiB; \
                 keep large data elsewhere and pass a reference to it"
            );
        }
        let line = str::from_utf8(&bytes).map_err(|error| {
            let column = column_after(&bytes[..error.valid_up_to()]) + 1;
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

fn locate(refusal: turno::Error, line: &str, place: &str) -> Error {
    let Err(error) = serde_json::from_str::<IgnoredAny>(line) else {
        return Error::new(refusal).context(place.to_owned());
    };
    let column = column_after(&line.as_bytes()[..error.column().min(line.len())]);
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
    anyhow!(
        "{place}, column {column}: invalid JSON: {cause}; write one whole JSON value on each line"
    )
}

/// Editors count columns in characters.
fn column_after(bytes: &[u8]) -> usize {
    String::from_utf8_lossy(bytes).chars().count()
}
