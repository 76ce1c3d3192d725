//! A scheduled job that goes by its tick and not by the clock, so that a late run still reports the right month.

use jiff::ToSpan;
use serde::{Deserialize, Serialize};
use turno::{CurrentJob, Failure, Job, State};

use super::ZONE;
use crate::mailer::Email;
use crate::money::Cents;
use crate::shop::Shop;

#[derive(Serialize, Deserialize, Job)]
#[job(kind = "report_sales", queue = "mail", timeout = "10m")]
pub(super) struct ReportSales;

pub(super) async fn run(
    _: ReportSales,
    State(shop): State<Shop>,
    job: CurrentJob,
) -> Result<(), Failure> {
    let occasion = job.tick().map_or(job.created_at(), |tick| tick.at);
    let end = occasion.in_tz(ZONE)?.first_of_month()?.start_of_day()?;
    let start = end.checked_sub(1.month())?;

    let (invoices, total): (i64, i64) = sqlx::query_as(
        "SELECT count(*), CAST(coalesce(sum(total), 0) AS BIGINT) FROM invoices
         WHERE issued_at >= $1 AND issued_at < $2",
    )
    .bind(start.timestamp().as_second())
    .bind(end.timestamp().as_second())
    .fetch_one(&shop.db.pool)
    .await?;

    let email = Email {
        to: shop.mailer.staff.clone(),
        subject: format!("Sales in {}", start.strftime("%B %Y")),
        body: format!("Invoices: {invoices}\nTotal: {}", Cents(total)),
    };
    Ok(shop.mailer.send(email, job.context().idempotency_key()).await?)
}
