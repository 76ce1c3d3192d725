//! Turns rows of the intake table into jobs.

use crate::job::{Draft, Options};
use crate::store::{Admission, Commit, Due, Keys, Lane, Staged, Store, StoreResult};
use crate::{JobId, Key, KeyRule, Kind, Queue};

const BATCH: usize = 500;

/// Admits one batch, and returns its size. Any number of servers may do so at once.
pub(crate) async fn admit(store: &dyn Store) -> StoreResult<usize> {
    let admissions: Vec<_> = store.staged(BATCH).await?.into_iter().map(admission).collect();
    let size = admissions.len();
    if size > 0 {
        // Admissions have no guards.
        let _ = store.commit(Commit { admissions, ..Commit::default() }).await?;
    }
    Ok(size)
}

pub(crate) async fn admit_all(store: &dyn Store) -> StoreResult<()> {
    while admit(store).await? == BATCH {}
    Ok(())
}

/// The key under which the id of a duplicate leads to the job that was kept.
pub(crate) fn forwarding_name(id: JobId) -> String {
    format!("id\t{id}")
}

/// The row's transaction has committed, so nothing may refuse it now. A payload that is not JSON fails when it runs.
fn admission(row: Staged) -> Admission {
    let mut options = Options::from_stored(row.options.as_deref());
    let once = row.once_key.map(|value| Key::from_stored(KeyRule::Once, value));
    let unique = row.unique_key.map(|value| Key::from_stored(KeyRule::Unique, value));
    options.key = options.key.or(once).or(unique);

    let forwarding = options
        .key
        .as_ref()
        .map(|_| Keys { names: vec![forwarding_name(row.id)], window: Some(Key::DEFAULT_WINDOW) });
    let (queue, kind) =
        (Queue::from_stored(&printable(&row.queue)), Kind::from_stored(&printable(&row.kind)));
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
