//! Turns rows of the intake table into jobs.

use crate::job::{Draft, Options};
use crate::store::{Admission, Commit, Due, Keys, Lane, Staged, Store, StoreResult};
use crate::{JobId, Key, KeyRule, Kind, Queue};

/// Few enough to be read in time even if each has the largest payload.
const FIRST_BATCH: usize = 16;
const LARGEST_BATCH: usize = 500;
const BATCH_BYTES: usize = 4 << 20;

/// Admits one batch, and returns its size. Any number of servers may do so at once.
pub(crate) async fn admit(store: &dyn Store) -> StoreResult<usize> {
    let mut rows = store.staged(FIRST_BATCH).await?;
    if rows.len() == FIRST_BATCH {
        let largest = rows.iter().map(|row| row.payload.as_str().len()).fold(1, usize::max);
        let limit = (BATCH_BYTES / largest).min(LARGEST_BATCH);
        if limit > FIRST_BATCH {
            // Later rows may be far larger. If they are too much to read, the first ones still get in.
            rows = store.staged(limit).await.unwrap_or(rows);
        }
    }
    let admissions: Vec<_> = rows.into_iter().map(admission).collect();
    let size = admissions.len();
    if size > 0 {
        // Admissions have no guards.
        let _ = store.commit(Commit { admissions, ..Commit::default() }).await?;
    }
    Ok(size)
}

pub(crate) async fn admit_all(store: &dyn Store) -> StoreResult<()> {
    while admit(store).await? >= FIRST_BATCH {}
    Ok(())
}

/// The key under which the id of a duplicate leads to the job that was kept.
pub(crate) fn forwarding_name(id: JobId) -> String {
    format!("id\t{id}")
}

/// The row's transaction has committed, so nothing may refuse it now. A payload that is not JSON fails when it runs.
fn admission(row: Staged) -> Admission {
    let (queue, kind) =
        (Queue::from_stored(&printable(&row.queue)), Kind::from_stored(&printable(&row.kind)));
    let mut options = Options::from_stored(row.options.as_deref());
    let is_storable = |name: &String| name.len() <= Keys::MAX_NAME_BYTES && !name.contains('\0');
    if options.keys(&kind).is_some_and(|keys| !keys.names.iter().all(is_storable)) {
        // Turno did not write these options, and they would fail the whole batch.
        options = Options::default();
    }
    let once = row.once_key.map(|value| Key::from_stored(KeyRule::Once, value));
    let unique = row.unique_key.map(|value| Key::from_stored(KeyRule::Unique, value));
    options.key = options.key.or(once).or(unique);

    let forwarding = options
        .key
        .as_ref()
        .map(|_| Keys { names: vec![forwarding_name(row.id)], window: Some(Key::DEFAULT_WINDOW) });
    let draft = Draft {
        lane: Lane { queue, kind, priority: row.priority },
        due: row.run_at.map_or(Due::Now, Due::At),
        payload: row.payload,
        options,
        aliases: &[],
    };
    Admission { job: draft.into_insert(row.id), forwarding }
}

fn printable(name: &str) -> String {
    name.replace(char::is_control, "?")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Json;

    #[test]
    fn options_whose_key_no_store_could_keep_are_left_out() {
        let keys_of = |value: &str| {
            let row = Staged {
                id: JobId::generate(),
                kind: "mail".into(),
                queue: "default".into(),
                priority: 0,
                payload: Json::from_stored("{}"),
                run_at: None,
                once_key: None,
                unique_key: None,
                options: Some(format!(r#"{{"key": {{"rule": "once", "value": "{value}"}}}}"#)),
            };
            admission(row).job.keys.map(|keys| keys.names)
        };
        assert_eq!(keys_of("7"), Some(vec!["once\tmail\t7".to_owned()]));
        assert_eq!((keys_of(r"a\u0000b"), keys_of(&"x".repeat(600))), (None, None));
    }
}
