//! Places an order and its jobs in one transaction: there is never the one without the others.

use jiff::Timestamp;

use crate::jobs::{ReserveStock, SendConfirmation};
use crate::order::Order;
use crate::shop::Shop;

pub(crate) enum Placed {
    Now,
    /// This very order was placed before, so nothing has changed.
    Already,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum CheckoutError {
    #[error("`id` must be 1 to 64 letters, digits or hyphens")]
    BadId,
    #[error("`quantity` is {0}; order from 1 to 100")]
    BadQuantity(i64),
    #[error("`product` is not one of those that /products lists")]
    UnknownProduct,
    #[error("a different order has this `id`; choose another")]
    IdTaken,
    #[error(transparent)]
    Database(#[from] sqlx::Error),
    #[error(transparent)]
    Jobs(#[from] turno::Error),
}

pub(crate) async fn place(shop: &Shop, order: &Order) -> Result<Placed, CheckoutError> {
    check(order)?;
    let mut tx = shop.db.begin().await?;

    let price: i64 = sqlx::query_scalar("SELECT price FROM products WHERE name = $1")
        .bind(&order.product)
        .fetch_optional(&mut *tx)
        .await?
        .ok_or(CheckoutError::UnknownProduct)?;
    let inserted = sqlx::query(
        "INSERT INTO orders (id, customer, product, quantity, total, placed_at)
         VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING",
    )
    .bind(&order.id)
    .bind(order.customer.to_string())
    .bind(&order.product)
    .bind(order.quantity)
    .bind(order.quantity * price)
    .bind(Timestamp::now().as_second())
    .execute(&mut *tx)
    .await?;
    if inserted.rows_affected() == 0 {
        let is_same = Order::find(&mut *tx, &order.id).await? == *order;
        return if is_same { Ok(Placed::Already) } else { Err(CheckoutError::IdTaken) };
    }

    let order_id = || order.id.clone();
    shop.jobs.enqueue(SendConfirmation { order_id: order_id() }).in_transaction(&mut tx).await?;
    shop.jobs.enqueue(ReserveStock { order_id: order_id() }).in_transaction(&mut tx).await?;
    tx.commit().await?;
    Ok(Placed::Now)
}

fn check(order: &Order) -> Result<(), CheckoutError> {
    if !is_name(&order.id) {
        Err(CheckoutError::BadId)
    } else if !is_name(&order.product) {
        Err(CheckoutError::UnknownProduct)
    } else if !(1..=100).contains(&order.quantity) {
        Err(CheckoutError::BadQuantity(order.quantity))
    } else {
        Ok(())
    }
}

/// Whether `text` could be the name of an order, a product or a seller.
pub(crate) fn is_name(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}
