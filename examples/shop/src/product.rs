//! What the shop sells.

use serde::Serialize;

use crate::database::Database;
use crate::money::Cents;

#[derive(Serialize)]
pub(crate) struct Product {
    pub(crate) name: String,
    pub(crate) price: Cents,
    pub(crate) stock: i64,
}

impl Product {
    pub(crate) async fn all(db: &Database) -> sqlx::Result<Vec<Self>> {
        let query = sqlx::query_as("SELECT name, price, stock FROM products ORDER BY name");
        let product = |(name, price, stock)| Self { name, price: Cents(price), stock };
        Ok(query.fetch_all(&db.pool).await?.into_iter().map(product).collect())
    }
}
