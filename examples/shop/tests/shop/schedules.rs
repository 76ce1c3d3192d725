//! The nightly clean-up and the monthly report.

use jiff::civil::{Weekday, time};
use jiff::{Timestamp, ToSpan, ZonedDateTime};
use turno_testbed::{TestStore, eventually, on_every_store, soon};

use crate::process::{Process, order};
use crate::site::Site;

on_every_store!(
    they_are_due_nightly_and_on_first_weekdays,
    the_clean_up_removes_only_old_notices,
    the_report_covers_exactly_last_month,
);

fn local(time: Timestamp) -> ZonedDateTime {
    time.in_tz("America/Sao_Paulo").unwrap()
}

/// A running shop with its schedules stored, and the orders `a` to `d`, of 1 to 4 mugs, all done.
async fn shop_with_orders(store: &TestStore) -> (Site, Process) {
    let site = Site::on(store).await;
    let (shop, jobs) = (Process::start(&mut site.command("serve")).await, site.jobs().await);
    for (id, quantity) in ["a", "b", "c", "d"].into_iter().zip(1..) {
        shop.post(&order(id, quantity, "mug")).await;
    }
    site.settled().await;
    for name in ["clean-up", "sales-report"] {
        eventually(async || jobs.schedule(name).await.is_ok()).await;
    }
    (site, shop)
}

async fn they_are_due_nightly_and_on_first_weekdays(store: &TestStore) {
    let (site, _shop) = shop_with_orders(store).await;
    let next = async |name| -> Vec<_> {
        site.jobs().await.schedule(name).await.unwrap().next.into_iter().map(local).collect()
    };

    let nights = next("clean-up").await;
    assert_eq!((nights[0].time(), &nights[1]), (time(3, 0, 0, 0), &(&nights[0] + 1.day())));

    let reports = next("sales-report").await;
    assert_eq!(reports.len(), 5);
    for report in reports {
        let mut days = report.date().first_of_month().series(1.day());
        let first_weekday =
            days.find(|day| !matches!(day.weekday(), Weekday::Saturday | Weekday::Sunday));
        assert_eq!(Some(report.date()), first_weekday);
    }
}

async fn the_clean_up_removes_only_old_notices(store: &TestStore) {
    let (site, _shop) = shop_with_orders(store).await;
    site.execute(
        "UPDATE notices SET posted_at = posted_at - 31 * 86400 WHERE order_id = 'a';
         UPDATE notices SET posted_at = posted_at - 29 * 86400 WHERE order_id = 'b'",
    )
    .await;

    let jobs = site.jobs().await;
    soon(jobs.wait(jobs.trigger_schedule("clean-up").await.unwrap())).await.unwrap();
    assert_eq!(site.number("SELECT count(*) FROM notices").await, 3);
    assert_eq!(site.number("SELECT count(*) FROM notices WHERE order_id = 'a'").await, 0);
}

async fn the_report_covers_exactly_last_month(store: &TestStore) {
    let (site, _shop) = shop_with_orders(store).await;
    let this_month = local(Timestamp::now()).first_of_month().unwrap().start_of_day().unwrap();
    let last_month = &this_month - 1.month();
    let (start, end) = (last_month.timestamp().as_second(), this_month.timestamp().as_second());
    for (id, time) in [("a", start - 1), ("b", start), ("c", end - 1), ("d", end)] {
        site.execute(&format!("UPDATE invoices SET issued_at = {time} WHERE order_id = '{id}'"))
            .await;
    }

    let jobs = site.jobs().await;
    soon(jobs.wait(jobs.trigger_schedule("sales-report").await.unwrap())).await.unwrap();
    let subject = format!("Subject: Sales in {}", last_month.strftime("%B %Y"));
    let report = site.emails().into_iter().find(|email| email.contains(&subject)).unwrap();
    assert!(report.contains("Invoices: 2") && report.contains("Total: $45.00"), "{report}");
}
