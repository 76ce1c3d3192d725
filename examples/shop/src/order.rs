//! An order, and how it is stored.

use lettre::Address;
use serde::{Deserialize, Serialize};
use sqlx::{Any, Executor};

/// What a customer asks for.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Order {
    /// Chosen by the caller, so that an order that is sent twice is still one order.
    pub(crate) id: String,
    pub(crate) customer: Address,
    pub(crate) product: String,
    pub(crate) quantity: i64,
}

impl Order {
    pub(crate) async fn find(
        db: impl Executor<'_, Database = Any>,
        id: &str,
    ) -> sqlx::Result<Self> {
        let (customer, product, quantity): (String, _, _) =
            sqlx::query_as("SELECT customer, product, quantity FROM orders WHERE id = $1")
                .bind(id)
                .fetch_one(db)
                .await?;
        let customer = customer.parse().map_err(sqlx::Error::decode)?;
        Ok(Self { id: id.to_owned(), customer, product, quantity })
    }
}
