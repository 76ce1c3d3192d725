//! Reads what people type and save.

mod address;
pub(crate) mod json_lines;
pub(crate) mod schedule;
pub(crate) mod time;

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

pub(crate) use address::address;

/// The bytes of a text file as UTF-8, if they are that already or have a byte-order mark. Others pass unchanged.
pub(crate) fn decoded(file: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file)
}
