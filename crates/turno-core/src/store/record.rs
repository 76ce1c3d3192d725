use super::Token;
use crate::Timestamp;

/// An opaque value that the core shares among servers, under a name that is unique within its space.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Its name, at most 600 bytes.
    pub name: String,
    /// Chosen afresh by each writer, who can therefore tell whether a write without a reply was applied.
    pub version: Token,
    /// Its value.
    pub value: String,
    /// When it next needs attention.
    pub due: Option<Timestamp>,
}

/// Which records to read.
#[derive(Clone, Debug)]
pub enum Records {
    /// Those of these names that exist, in any order.
    Named(Vec<String>),
    /// The first ones whose names are greater than `name`, in the order of their bytes.
    After {
        /// The last name of the page before, or the empty string.
        name: String,
        /// At most this many.
        limit: usize,
    },
    /// The first ones that have a due time, by that time, whether or not it has come.
    Soonest {
        /// At most this many.
        limit: usize,
    },
}

/// A guarded write to a record.
#[derive(Clone, Debug)]
pub enum RecordWrite {
    /// Creates or replaces a record.
    Put {
        /// Its space.
        space: &'static str,
        /// A guard: the record has this version or, if `None`, does not exist.
        expected: Option<Token>,
        /// The new record.
        record: Record,
    },
    /// Removes a record.
    Delete {
        /// Its space.
        space: &'static str,
        /// A guard: the record has this version.
        expected: Token,
        /// Its name.
        name: String,
    },
}
