use std::path::PathBuf;
use std::time::Duration;

use jiff::SignedDuration;
use percent_encoding::percent_decode_str;
use turno_core::Error;

/// What a `sqlite:` URL says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Location {
    /// `None` for a database in memory.
    pub(crate) path: Option<PathBuf>,
    pub(crate) flush_each_commit: bool,
    pub(crate) busy_timeout: Duration,
}

impl Location {
    pub(crate) fn parse(url: &str) -> Result<Self, Error> {
        let rest = url.split_once(':').filter(|(scheme, _)| scheme.eq_ignore_ascii_case("sqlite"));
        let (_, rest) = rest.ok_or_else(|| refusal("it does not start with `sqlite:`"))?;
        // The slashes do not start a host: `sqlite://jobs.db` is a relative path, as it is for sqlx.
        let rest = rest.strip_prefix("//").unwrap_or(rest);
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let path = match &*percent_decode_str(path).decode_utf8().map_err(refusal)? {
            "" => {
                return Err(refusal(
                    "it names no file; write `sqlite://jobs.db` or `sqlite::memory:`",
                ));
            }
            ":memory:" => None,
            path => Some(path.into()),
        };

        let mut location =
            Self { path, flush_each_commit: true, busy_timeout: Duration::from_secs(30) };
        for (name, value) in form_urlencoded::parse(query.as_bytes()) {
            location.set(&name.to_lowercase(), &value.to_lowercase())?;
        }
        Ok(location)
    }

    fn set(&mut self, name: &str, value: &str) -> Result<(), Error> {
        match (name, value) {
            ("synchronous", "full" | "normal") => self.flush_each_commit = value == "full",
            ("synchronous", _) => {
                return Err(refusal(format!("`synchronous` is {value:?}; use `full` or `normal`")));
            }
            ("busy_timeout", _) => {
                let timeout = value
                    .parse::<SignedDuration>()
                    .ok()
                    .and_then(|timeout| timeout.try_into().ok());
                self.busy_timeout = timeout.ok_or_else(|| {
                    refusal(format!("`busy_timeout` is {value:?}; use a time such as `30s`"))
                })?;
            }
            // What sqlx needs in order to create the file, so that both can be given one URL.
            ("mode", "rwc") => {}
            _ => {
                return Err(refusal(format!(
                    "`{name}` is not an option; use `synchronous` or `busy_timeout`"
                )));
            }
        }
        Ok(())
    }
}

fn refusal(reason: impl std::fmt::Display) -> Error {
    Error::invalid("store URL", reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_paths_and_options() {
        let path = |url| Location::parse(url).unwrap().path;
        assert_eq!(path("sqlite://jobs.db"), Some("jobs.db".into()));
        assert_eq!(path("SQLite:jobs.db?mode=rwc"), Some("jobs.db".into()));
        assert_eq!(path("sqlite:///var/my%20app/jobs.db"), Some("/var/my app/jobs.db".into()));
        assert_eq!(path("sqlite::memory:"), None);

        assert!(Location::parse("sqlite://a").unwrap().flush_each_commit);
        let relaxed = Location::parse("sqlite://a?synchronous=NORMAL&busy_timeout=2m").unwrap();
        assert_eq!(
            (relaxed.flush_each_commit, relaxed.busy_timeout),
            (false, Duration::from_secs(120))
        );
    }

    #[test]
    fn names_what_it_refuses() {
        let refusal = |url| Location::parse(url).unwrap_err().to_string();
        assert!(refusal("sqlite://").contains("names no file"));
        assert!(refusal("sqlite://a?synchronous=off").contains("`synchronous` is \"off\""));
        assert!(refusal("sqlite://a?synchronus=normal").contains("`synchronus` is not an option"));
        assert!(refusal("sqlite://a?busy_timeout=5000").contains("such as `30s`"));
    }
}
