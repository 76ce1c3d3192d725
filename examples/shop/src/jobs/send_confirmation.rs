//! An effect outside the database: one job for each order, and one Message-ID however often it runs.

use serde::{Deserialize, Serialize};
use turno::{Context, Failure, Job, State};

use crate::mailer::Email;
use crate::order::Order;
use crate::shop::Shop;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "send_confirmation", queue = "mail", once = order_id, timeout = "1m")]
pub(crate) struct SendConfirmation {
    pub(crate) order_id: String,
}

pub(super) async fn run(
    job: SendConfirmation,
    State(shop): State<Shop>,
    ctx: Context,
) -> Result<(), Failure> {
    let order = Order::find(&shop.db.pool, &job.order_id).await?;
    let email = Email {
        to: order.customer,
        subject: format!("Your order {}", order.id),
        body: format!("Thank you. We have your order of {} x {}.", order.quantity, order.product),
    };
    Ok(shop.mailer.send(email, ctx.idempotency_key()).await?)
}
