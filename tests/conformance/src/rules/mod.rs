//! The rules, by topic. A new topic must also be named in [`suite!`](crate::suite).

pub mod attachments;
pub mod backlog;
pub mod change;
pub mod claim;
pub mod commit;
pub mod completion;
pub mod counts;
pub mod insert;
pub mod intake;
pub mod keys;
pub mod listing;
pub mod promote;
pub mod prune;
pub mod races;
pub mod random_walk;
pub mod records;
pub mod servers;
pub mod values;
pub mod wakeups;
pub mod without_sql;
