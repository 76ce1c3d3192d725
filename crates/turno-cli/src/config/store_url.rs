use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, percent_encode};

/// What would be misread in the path of a URL.
const RESERVED: &AsciiSet = &CONTROLS.add(b'%').add(b'?').add(b' ');

/// The address of a store, which means the same in any working directory.
///
/// It may hold a password, so it has neither `Display` nor `Debug`.
pub(crate) enum StoreUrl {
    /// A SQLite file by its absolute path, with the URL's query.
    File { path: PathBuf, options: String },
    /// Any other URL, as it was given.
    Other(String),
}

impl StoreUrl {
    /// Takes a relative path in `url` to start from `folder`. Connecting is what checks the URL.
    pub(crate) fn new(url: &str, folder: &Path) -> Self {
        let as_file = || {
            let (scheme, rest) = url.trim().split_once(':')?;
            let rest = rest.strip_prefix("//").unwrap_or(rest);
            let (path, options) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
            let path = percent_decode_str(path).decode_utf8().ok()?;
            let is_file =
                scheme.eq_ignore_ascii_case("sqlite") && !matches!(&*path, "" | ":memory:");
            is_file.then(|| Self::File { path: folder.join(&*path), options: options.to_owned() })
        };
        as_file().unwrap_or_else(|| Self::Other(url.to_owned()))
    }

    /// The folder of a SQLite file.
    #[cfg(unix)]
    pub(crate) fn folder(&self) -> Option<&Path> {
        match self {
            Self::File { path, .. } => path.parent(),
            Self::Other(_) => None,
        }
    }

    /// The whole URL, for connecting and never for printing.
    pub(crate) fn reveal(&self) -> String {
        match self {
            Self::File { path, options } => {
                let path = percent_encode(path.as_os_str().as_encoded_bytes(), RESERVED);
                format!("sqlite://{path}{options}")
            }
            Self::Other(url) => url.clone(),
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_a_relative_file_is_moved() {
        let resolved = |url| StoreUrl::new(url, Path::new("/srv/100%?")).reveal();
        assert_eq!(
            resolved("sqlite:a%20b.db?synchronous=normal"),
            "sqlite:///srv/100%25%3F/a%20b.db?synchronous=normal"
        );
        for url in ["sqlite:///var/a.db", "sqlite::memory:", "sqlite://", "postgres://u:p@db/app"] {
            assert_eq!(resolved(url), url);
        }
    }
}
