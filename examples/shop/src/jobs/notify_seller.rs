//! A write that is harmless to repeat, and so needs nothing special.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use turno::{Failure, Job, State};

use crate::order::Order;
use crate::shop::Shop;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "notify_seller")]
pub(super) struct NotifySeller {
    pub(super) order_id: String,
}

pub(super) async fn run(job: NotifySeller, State(shop): State<Shop>) -> Result<(), Failure> {
    let Order { id, product, quantity, .. } = Order::find(&shop.db.pool, &job.order_id).await?;
    sqlx::query(
        "INSERT INTO notices (order_id, seller, message, posted_at)
         SELECT $1, seller, $2, $3 FROM products WHERE name = $4 ON CONFLICT DO NOTHING",
    )
    .bind(&id)
    .bind(format!("Please ship {quantity} x {product} for order {id}."))
    .bind(Timestamp::now().as_second())
    .bind(&product)
    .execute(&shop.db.pool)
    .await?;
    Ok(())
}
