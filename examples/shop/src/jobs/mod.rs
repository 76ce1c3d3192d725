//! The shop's background work, one job to a file.
//!
//! ```text
//! order ─┬─ send_confirmation
//!        └─ reserve_stock ─┬─ notify_seller
//!                          └─ issue_invoice
//! ```

mod alert_staff;
mod clean_up;
mod issue_invoice;
mod notify_seller;
mod report_sales;
mod reserve_stock;
mod send_confirmation;

use turno::{Cron, Worker};

use self::alert_staff::AlertStaff;
use self::clean_up::CleanUp;
pub(crate) use self::issue_invoice::IssueInvoice;
use self::report_sales::ReportSales;
pub(crate) use self::reserve_stock::ReserveStock;
pub(crate) use self::send_confirmation::SendConfirmation;
use crate::shop::Shop;

/// The time zone of the shop's nights and months.
const ZONE: &str = "America/Sao_Paulo";

/// A worker for every job and schedule of the shop. Its host must have the [`Shop`] as state.
pub(crate) fn worker(shop: &Shop) -> Result<Worker, turno::Error> {
    Ok(Worker::new(&shop.jobs)
        .handle(send_confirmation::run)
        .handle(reserve_stock::run)
        .handle(notify_seller::run)
        .handle(issue_invoice::run)
        .handle(alert_staff::run)
        .handle(clean_up::run)
        .handle(report_sales::run)
        .on_dead(|dead| AlertStaff { dead: dead.clone() })
        .schedule("clean-up", Cron::new("0 3 * * *", ZONE)?, CleanUp)
        // `1W` is the first weekday of the month.
        .schedule("sales-report", Cron::new("0 8 1W * *", ZONE)?, ReportSales))
}
