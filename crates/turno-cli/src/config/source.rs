use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, ensure};
use serde::de::DeserializeOwned;

use crate::input::decoded;

const MAX_BYTES: usize = 16 << 20;

/// The text of a configuration file, kept so that a fault found later can still name its line.
pub(crate) struct Source {
    path: PathBuf,
    text: String,
}

impl Source {
    pub(super) fn read(path: &Path) -> Result<Self> {
        let mut text = String::new();
        File::open(path)
            .and_then(|file| decoded(file).take(MAX_BYTES as u64 + 1).read_to_string(&mut text))
            .with_context(|| format!("cannot read {}", path.display()))?;
        ensure!(text.len() <= MAX_BYTES, "{} is larger than the limit of 16 MiB", path.display());
        Ok(Self { path: path.to_owned(), text })
    }

    pub(super) fn empty(path: &Path) -> Self {
        Self { path: path.to_owned(), text: String::new() }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        // The error's own `Display` would quote the line, which may hold a password.
        toml::from_str(&self.text).map_err(|error| {
            let (offset, message) = (error.span().map_or(0, |span| span.start), error.message());
            let cause = explain_unknown_key(message).or_else(|| self.explain_lookalike(offset));
            self.fault(offset, cause.as_deref().unwrap_or(message))
        })
    }

    /// Text that was pasted from a page or a chat brings characters that only look like TOML's.
    fn explain_lookalike(&self, offset: usize) -> Option<String> {
        let letter = self.text.get(offset..)?.chars().next()?;
        let plain = match letter {
            '“' | '”' | '‘' | '’' => "quotation mark",
            '\u{80}'.. if letter.is_whitespace() => "space",
            _ => return None,
        };
        Some(format!("U+{:04X} is not a plain {plain}; type it again", u32::from(letter)))
    }

    /// An error about what stands at byte `offset`.
    pub(crate) fn fault(&self, offset: usize, cause: impl Display) -> Error {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let line = before.split('\n').count();
        let column = before.chars().rev().take_while(|&letter| letter != '\n').count() + 1;
        anyhow!("{}, line {line}, column {column}: {cause}", self.path.display())
    }
}

/// Rewords serde's "unknown field `a`, expected one of `b`, `c`".
fn explain_unknown_key(message: &str) -> Option<String> {
    let (key, expected) = message.strip_prefix("unknown field `")?.rsplit_once("`, expected ")?;
    Some(match nearest(key, expected.split('`').skip(1).step_by(2)) {
        Some(near) => format!("unknown key `{key}`; did you mean `{near}`?"),
        None => format!("unknown key `{key}`; expected {expected}"),
    })
}

/// The known name that `name` is most like, if it is enough like one to be a slip.
pub(super) fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |known: &str| {
        let similarity = strsim::normalized_damerau_levenshtein;
        similarity(name, known).max(similarity(&name.to_lowercase(), known))
    };
    let (likeness, nearest) =
        known.map(|known| (likeness(known), known)).max_by(|a, b| a.0.total_cmp(&b.0))?;
    (likeness >= 0.6).then_some(nearest)
}
