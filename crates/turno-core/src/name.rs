use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::Error;

const MAX_NAME_BYTES: usize = 255;

/// Checks the rule that kinds, queues, keys and server names share.
pub(crate) fn check_name(what: &'static str, name: &str) -> Result<(), Error> {
    let fault = if name.is_empty() {
        "it is empty".to_owned()
    } else if name.len() > MAX_NAME_BYTES {
        format!("{:?}… is {} bytes long", &name[..name.floor_char_boundary(40)], name.len())
    } else if name.chars().any(char::is_control) {
        format!("{name:?} contains a control character")
    } else {
        return Ok(());
    };
    Err(Error::invalid(what, format!("{fault}; use 1 to {MAX_NAME_BYTES} bytes of printable text")))
}

macro_rules! name_type {
    ($(#[$doc:meta])* $Name:ident, $what:literal) => {
        $(#[$doc])*
        #[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $Name(SmolStr);

        impl $Name {
            /// Checks a name.
            ///
            /// # Errors
            ///
            /// Unless it is 1 to 255 bytes long and free of control characters.
            pub fn new(name: &str) -> Result<Self, Error> {
                check_name($what, name).map(|()| Self(name.into()))
            }

            /// A name that a store has read back, taken as it is.
            pub fn from_stored(name: &str) -> Self {
                Self(name.into())
            }

            /// The name as text.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $Name {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self, Error> {
                Self::new(name)
            }
        }

        impl TryFrom<String> for $Name {
            type Error = Error;

            fn try_from(name: String) -> Result<Self, Error> {
                Self::new(&name)
            }
        }

        impl PartialEq<&str> for $Name {
            fn eq(&self, other: &&str) -> bool {
                self.0 == *other
            }
        }

        impl fmt::Display for $Name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl fmt::Debug for $Name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Debug::fmt(&self.0, f)
            }
        }
    };
}

name_type!(
    /// The stored name of a type of job, such as `send_confirmation`.
    Kind,
    "kind"
);

name_type!(
    /// The name of a queue.
    Queue,
    "queue"
);

impl Queue {
    /// The queue of jobs that name none.
    pub const DEFAULT: &'static str = "default";
}
