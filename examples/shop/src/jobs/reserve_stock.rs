//! A write that must not repeat. It commits together with the job's completion, so it happens exactly once.

use serde::{Deserialize, Serialize};
use turno::{Completion, Failure, Job, State};

use super::issue_invoice::IssueInvoice;
use super::notify_seller::NotifySeller;
use crate::order::Order;
use crate::shop::Shop;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "reserve_stock")]
pub(crate) struct ReserveStock {
    pub(crate) order_id: String,
}

pub(super) async fn run(
    ReserveStock { order_id }: ReserveStock,
    State(shop): State<Shop>,
    completion: Completion,
) -> Result<(), Failure> {
    let mut tx = shop.db.begin().await?;
    let Order { product, quantity, .. } = Order::find(&mut *tx, &order_id).await?;
    shop.jobs.enqueue(NotifySeller { order_id: order_id.clone() }).in_transaction(&mut tx).await?;
    shop.jobs.enqueue(IssueInvoice { order_id }).in_transaction(&mut tx).await?;

    // This comes late, because every other order of the product waits from here until the commit.
    let taken =
        sqlx::query("UPDATE products SET stock = stock - $1 WHERE name = $2 AND stock >= $1")
            .bind(quantity)
            .bind(&product)
            .execute(&mut *tx)
            .await?;
    if taken.rows_affected() == 0 {
        // Trying again will not help. The staff are told, and retry the job when they have restocked.
        return Err(Failure::permanent(format!("no stock for {quantity} x {product}")));
    }

    completion.in_transaction(&mut tx).await?;
    Ok(tx.commit().await?)
}
