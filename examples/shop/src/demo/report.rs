//! Prints what the store, the mail folder and the shop's tables now hold.

use std::fs;
use std::path::Path;

use jiff::Timestamp;
use serde::Deserialize;
use turno::{Job, JobFilter, JobInfo, JobState};

use crate::jobs::IssueInvoice;
use crate::product::Product;
use crate::shop::Shop;

pub(super) async fn jobs(shop: &Shop, since: Timestamp) -> anyhow::Result<()> {
    let filter = JobFilter { since: Some(since), ..JobFilter::default() };
    let mut jobs = shop.jobs.list(&filter).await?.jobs;
    jobs.sort_by_key(|job| (order_of(job).is_none(), order_of(job), job.id));

    println!("\nJobs");
    for job in jobs {
        let order = order_of(&job).unwrap_or_default();
        println!("  {order:<8} {:<17} {} on attempt {}", job.kind, job.state, job.attempts);
        for run in shop.jobs.details(job.id).await?.history {
            if let Some(remark) = run.error.or(run.log) {
                println!("{:31}attempt {}: {}", "", run.attempt, remark.trim_end());
            }
        }
        if job.kind == IssueInvoice::KIND && job.state == JobState::Succeeded {
            let invoice = shop.jobs.output::<IssueInvoice>(job.id).await?;
            println!("{:31}output: {} for {}", "", invoice.number, invoice.total);
        }
    }
    Ok(())
}

fn order_of(job: &JobInfo) -> Option<String> {
    #[derive(Deserialize)]
    struct Payload {
        order_id: String,
    }
    job.payload.decode().ok().map(|Payload { order_id }| order_id)
}

pub(super) fn emails(folder: &Path) -> anyhow::Result<()> {
    let mut lines = vec![];
    for file in fs::read_dir(folder)? {
        let email = fs::read_to_string(file?.path())?;
        let header = |name| email.lines().find_map(|line| line.strip_prefix(name)).unwrap_or("");
        lines.push(format!("  {:<26} {}", header("To: "), header("Subject: ")));
    }
    lines.sort();
    println!("\nEmails\n{}", lines.join("\n"));
    Ok(())
}

pub(super) async fn stock(shop: &Shop) -> anyhow::Result<()> {
    println!("\nStock");
    for product in Product::all(&shop.db).await? {
        println!("  {:<8} {}", product.name, product.stock);
    }
    Ok(())
}
