use std::iter::once;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::store::Keys;
use crate::{JobId, Key, KeyRule, Kind, Policy, Tick};

const IDEMPOTENCY_NAMESPACE: Uuid = Uuid::from_u128(0x6b1f_0c57_93a2_4e0d_8d36_54c1_7ae9_b2f8);

/// What a job's producer set, beyond its lane and time. Stores keep it as opaque text, and most jobs have none.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Options {
    #[serde(skip_serializing_if = "Policy::is_empty")]
    pub(crate) policy: Policy,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<Key>,
    /// The former kinds under which the key is taken too, so that it holds across a rename.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) aliases: Vec<String>,
    /// Whether `on_dead` made this job.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) follows_death: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tick: Option<Tick>,
}

impl Options {
    /// Text that cannot be read counts as no options, so that its job can still run and be operated on.
    pub(crate) fn from_stored(text: Option<&str>) -> Self {
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    pub(crate) fn to_stored(&self) -> Option<String> {
        (*self != Self::default()).then(|| serde_json::to_string(self).ok()).flatten()
    }

    pub(crate) fn keys(&self, kind: &Kind) -> Option<Keys> {
        let key = self.key.as_ref()?;
        let kinds = once(kind.as_str()).chain(self.aliases.iter().map(String::as_str));
        Some(Keys {
            names: kinds.map(|kind| key.stored_name(kind)).collect(),
            window: key.holds_for(),
        })
    }

    /// The names that the job gives up when it ends.
    pub(crate) fn keys_to_release(&self, kind: &Kind) -> Vec<String> {
        self.keys(kind)
            .filter(|keys| keys.window.is_none())
            .map(|keys| keys.names)
            .unwrap_or_default()
    }

    /// Always a UUID, because outside services limit the length and the characters of such keys.
    pub(crate) fn idempotency_key(&self, id: JobId, kind: &Kind) -> String {
        match &self.key {
            Some(key) if key.rule() == KeyRule::Once => {
                Uuid::new_v5(&IDEMPOTENCY_NAMESPACE, key.stored_name(kind.as_str()).as_bytes())
                    .to_string()
            }
            _ => id.to_string(),
        }
    }
}
