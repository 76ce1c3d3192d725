//! A job with a typed output, which anyone who has its id can wait for.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use turno::{Failure, Job, State};

use crate::money::Cents;
use crate::shop::Shop;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "issue_invoice", output = Invoice)]
pub(crate) struct IssueInvoice {
    pub(super) order_id: String,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Invoice {
    pub(crate) number: String,
    pub(crate) total: Cents,
}

pub(super) async fn run(job: IssueInvoice, State(shop): State<Shop>) -> Result<Invoice, Failure> {
    let number = format!("INV-{}", job.order_id);
    let total = sqlx::query_scalar("SELECT total FROM orders WHERE id = $1")
        .bind(&job.order_id)
        .fetch_one(&shop.db.pool)
        .await?;
    sqlx::query(
        "INSERT INTO invoices (order_id, number, total, issued_at)
         VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
    )
    .bind(&job.order_id)
    .bind(&number)
    .bind(total)
    .bind(Timestamp::now().as_second())
    .execute(&shop.db.pool)
    .await?;
    Ok(Invoice { number, total: Cents(total) })
}
