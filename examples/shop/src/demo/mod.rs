//! Places a few orders, runs their jobs through some simulated faults, and tells what happened.

mod faults;
mod report;

use std::time::Duration;

use anyhow::ensure;
use jiff::Timestamp;
use turno::{Backoff, Host, Policy};

use crate::checkout::{self, Placed};
use crate::jobs;
use crate::order::Order;
use crate::settings::{MailSettings, Settings};
use crate::shop::Shop;

/// Each order's number, quantity and product. The first arrives twice, and the last is out of stock.
const ORDERS: [(i64, i64, &str); 4] =
    [(1, 2, "coffee"), (1, 2, "coffee"), (2, 3, "mug"), (3, 1, "grinder")];

pub(crate) async fn run(mut settings: Settings) -> anyhow::Result<()> {
    // Email always goes into this folder, and so does the database unless one was named.
    let folder = tempfile::tempdir()?;
    settings.mail = MailSettings { folder: folder.path().join("mail"), ..MailSettings::default() };
    settings.database.get_or_insert(format!("sqlite:{}/shop.db", folder.path().display()));
    let (shop, start) = (Shop::open(&settings).await?, Timestamp::now());

    place_orders(&shop).await?;

    let impatient = Policy::new().backoff(Backoff::exponential(Duration::from_millis(100)));
    let worker = jobs::worker(&shop)?.policy(impatient).around(faults::simulate);
    Host::new("shop").state(shop.clone()).service(worker).run_until_empty().await?;

    report::jobs(&shop, start).await?;
    report::emails(&settings.mail.folder)?;
    report::stock(&shop).await?;
    println!("\nOnly this demo simulates faults. For the shop itself: cargo run -p shop -- serve");
    Ok(())
}

async fn place_orders(shop: &Shop) -> anyhow::Result<()> {
    let (earlier, real): (i64, i64) =
        sqlx::query_as("SELECT count(*), count(*) FILTER (WHERE id NOT LIKE 'demo-%') FROM orders")
            .fetch_one(&shop.db.pool)
            .await?;
    ensure!(
        real == 0,
        "`database` holds real orders, whose jobs the demo must not run; name another"
    );

    println!("Orders");
    for (number, quantity, product) in ORDERS {
        let order = Order {
            id: format!("demo-{}", earlier + number),
            customer: format!("customer{number}@example.com").parse()?,
            product: product.to_owned(),
            quantity,
        };
        let outcome = match checkout::place(shop, &order).await? {
            Placed::Now => "placed together with its jobs",
            Placed::Already => "sent again, which changes nothing",
        };
        println!("  {:<8} {quantity} x {product:<13} {outcome}", order.id);
    }
    Ok(())
}
