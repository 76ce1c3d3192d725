use serde::{Deserialize, Serialize};
use turno::Job;

/// The job of every workload: about 100 bytes as JSON.
#[derive(Serialize, Deserialize, Job)]
#[job(kind = "bench_order")]
pub(super) struct Order {
    pub(super) id: usize,
    customer: String,
    sku: String,
    quantity: u32,
    cents: u64,
}

impl Order {
    pub(super) fn new(id: usize) -> Self {
        Self {
            id,
            customer: "customer-0042@example.com".into(),
            sku: "SKU-12345-XL".into(),
            quantity: 3,
            cents: 129_900,
        }
    }
}
