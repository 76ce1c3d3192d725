use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use crate::Error;
use crate::finite::check_finite;

/// A payload or an output: JSON text that is stored exactly as it was given. Cheap to clone.
#[derive(Clone, PartialEq, Eq)]
pub struct Json(Arc<str>);

impl Json {
    /// The greatest size, in bytes.
    pub const MAX_BYTES: usize = 1 << 20;

    /// The deepest nesting of arrays and objects.
    pub const MAX_DEPTH: usize = 100;

    /// Checks JSON text. White space around it is dropped.
    ///
    /// # Errors
    ///
    /// If it is not JSON, or is too large or too deep.
    pub fn parse(text: &str) -> Result<Self, Error> {
        Self::check("JSON", text)
    }

    /// Encodes a value.
    ///
    /// # Errors
    ///
    /// If it has no JSON form, as NaN has not, or is too large or too deep.
    pub fn encode(value: &(impl Serialize + ?Sized)) -> Result<Self, Error> {
        Self::encode_as("JSON", value)
    }

    /// Text that a store has read back, taken as it is.
    pub fn from_stored(text: &str) -> Self {
        Self(text.into())
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Decodes the text.
    ///
    /// # Errors
    ///
    /// If it is not a `T`.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        serde_json::from_str(&self.0)
    }

    pub(crate) fn check(what: &'static str, text: &str) -> Result<Self, Error> {
        check_limits(what, text)?;
        let value: &RawValue =
            serde_json::from_str(text).map_err(|error| Error::invalid(what, error))?;
        Ok(Self(value.get().into()))
    }

    pub(crate) fn encode_as(
        what: &'static str,
        value: &(impl Serialize + ?Sized),
    ) -> Result<Self, Error> {
        let text = serde_json::to_string(value).map_err(|error| Error::invalid(what, error))?;
        check_limits(what, &text)?;
        if text.contains("null") {
            check_finite(value).map_err(|error| Error::invalid(what, error))?;
        }
        Ok(Self(text.into()))
    }
}

fn check_limits(what: &'static str, text: &str) -> Result<(), Error> {
    if text.len() > Json::MAX_BYTES {
        let reason = format!(
            "it is {} bytes, and the limit is 1 MiB; keep large data elsewhere and pass a reference to it",
            text.len()
        );
        return Err(Error::invalid(what, reason));
    }
    if is_too_deep(text) {
        return Err(Error::invalid(
            what,
            format!("it is nested more than {} deep; flatten it", Json::MAX_DEPTH),
        ));
    }
    Ok(())
}

fn is_too_deep(text: &str) -> bool {
    // Counting is vectorised, and settles nearly every case.
    if text.bytes().filter(|byte| matches!(byte, b'[' | b'{')).count() <= Json::MAX_DEPTH {
        return false;
    }
    let (mut depth, mut in_string, mut bytes) = (0_usize, false, text.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => drop(bytes.next()),
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > Json::MAX_DEPTH {
            return true;
        }
    }
    false
}

/// Embeds the JSON, on one line. Stored text that is no longer JSON appears as a string.
impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serde_json::from_str::<&RawValue>(&self.0).is_err() {
            return serializer.serialize_str(&self.0);
        }
        // In valid JSON a line break can only be white space.
        RawValue::from_string(self.0.replace(['\n', '\r'], " "))
            .map_err(serde::ser::Error::custom)?
            .serialize(serializer)
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn nested(depth: usize) -> String {
        "[".repeat(depth) + &"]".repeat(depth)
    }

    #[test]
    fn keeps_the_text_as_given() {
        let text = r#"{"b": 12345678901234567890123, "a": 1.10, "a": "\u0000"}"#;
        assert_eq!(Json::parse(&format!(" {text}\n")).unwrap().as_str(), text);
    }

    #[test]
    fn refuses_what_is_past_a_limit() {
        assert!(Json::parse(&nested(100)).is_ok());
        assert!(
            Json::parse(&nested(101)).unwrap_err().to_string().contains("nested more than 100")
        );
        assert!(Json::encode(&"x".repeat(Json::MAX_BYTES - 2)).is_ok());
        assert!(
            Json::encode(&"x".repeat(Json::MAX_BYTES - 1))
                .unwrap_err()
                .to_string()
                .contains("1048577 bytes")
        );
    }

    #[test]
    fn refuses_floats_that_would_turn_into_null() {
        assert_eq!(Json::encode(&[Some(1.5), None]).unwrap().as_str(), "[1.5,null]");
        let nested = std::collections::BTreeMap::from([("rates", (1, vec![Some(f32::NAN)]))]);
        assert!(Json::encode(&nested).unwrap_err().to_string().contains("the number NaN"));
    }

    #[test]
    fn brackets_in_strings_and_siblings_are_not_depth() {
        assert!(Json::encode(&format!("\\\"{}", "[".repeat(500))).is_ok());
        assert!(Json::encode(&vec![[0]; 500]).is_ok());
    }

    #[test]
    fn serialises_on_one_line_even_when_damaged() {
        assert_eq!(serde_json::to_string(&Json::parse("[1,\n2]").unwrap()).unwrap(), "[1, 2]");
        assert_eq!(serde_json::to_string(&Json::from_stored("{oops\n")).unwrap(), r#""{oops\n""#);
    }
}
