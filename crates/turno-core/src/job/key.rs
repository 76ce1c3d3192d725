use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Error;
use crate::name::check_name;

/// Makes equal jobs of one kind count as one. While a job holds a key, enqueueing another with the same key stores
/// nothing and returns the holder's id.
///
/// A key is made from any value: a string as it is, anything else as its JSON. `None` means no key.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key {
    rule: KeyRule,
    value: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    window: Option<Duration>,
}

/// For how long a job holds its [`Key`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum KeyRule {
    /// For a window of time from when the job is first due, even after the job has ended and been removed.
    Once,
    /// Until the job ends.
    Unique,
}

impl Key {
    /// How long a `once` key holds, unless [`window`](Self::window) says otherwise.
    pub const DEFAULT_WINDOW: Duration = Duration::from_hours(7 * 24);

    /// A key that holds for seven days, whatever becomes of its job.
    ///
    /// # Errors
    ///
    /// Unless the value comes to between 1 and 255 bytes, without control characters.
    pub fn once(value: impl Serialize) -> Result<Option<Self>, Error> {
        Self::new(KeyRule::Once, value)
    }

    /// A key that holds until its job ends.
    ///
    /// # Errors
    ///
    /// As for [`once`](Self::once).
    pub fn unique(value: impl Serialize) -> Result<Option<Self>, Error> {
        Self::new(KeyRule::Unique, value)
    }

    /// Sets how long a `once` key holds. It has no effect on a `unique` key.
    #[must_use]
    pub fn window(self, window: Duration) -> Self {
        Self { window: Some(window), ..self }
    }

    /// The rule.
    pub fn rule(&self) -> KeyRule {
        self.rule
    }

    /// The value, as text.
    pub fn value(&self) -> &str {
        &self.value
    }

    fn new(rule: KeyRule, value: impl Serialize) -> Result<Option<Self>, Error> {
        let value =
            match serde_json::to_value(value).map_err(|error| Error::invalid("key", error))? {
                Value::Null => return Ok(None),
                Value::String(text) => text,
                other => other.to_string(),
            };
        check_name("key", &value)?;
        Ok(Some(Self::from_stored(rule, value)))
    }

    /// Taken as it is, because cleaning it could make two keys equal.
    pub(crate) fn from_stored(rule: KeyRule, value: String) -> Self {
        Self { rule, value, window: None }
    }

    pub(crate) fn holds_for(&self) -> Option<Duration> {
        (self.rule == KeyRule::Once).then(|| self.window.unwrap_or(Self::DEFAULT_WINDOW))
    }

    /// The name under which a store keeps this key for jobs of `kind`. No kind contains a tab, so no two keys collide.
    pub(crate) fn stored_name(&self, kind: &str) -> String {
        let rule = match self.rule {
            KeyRule::Once => "once",
            KeyRule::Unique => "unique",
        };
        format!("{rule}\t{kind}\t{}", self.value)
    }
}
