//! A nightly chore. It fires once however many replicas there are, and after downtime it makes up the missed night.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use turno::{Failure, Job, State};

use crate::shop::Shop;

const NOTICES_KEPT_FOR: SignedDuration = SignedDuration::from_hours(30 * 24);

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "clean_up", output = u64)]
pub(super) struct CleanUp;

/// Removes sellers' old notices, and returns how many there were.
pub(super) async fn run(_: CleanUp, State(shop): State<Shop>) -> Result<u64, Failure> {
    let removed = sqlx::query("DELETE FROM notices WHERE posted_at < $1")
        .bind((Timestamp::now() - NOTICES_KEPT_FOR).as_second())
        .execute(&shop.db.pool)
        .await?;
    Ok(removed.rows_affected())
}
