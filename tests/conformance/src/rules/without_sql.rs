//! What stands in for the intake table in a store that is not a SQL database.

use crate::fixture::Fixture;

pub async fn there_are_no_statements(store: &Fixture) {
    assert!(store.raw.statements().is_none(), "a SQL store must run the whole suite");
}
