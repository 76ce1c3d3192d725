//! The HTTP API, as a service of the host.

use std::net::SocketAddr;

use anyhow::Context;
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use tokio::net::TcpListener;
use turno::{Failure, Service, ServiceContext};

use crate::checkout::{self, CheckoutError, Placed};
use crate::order::Order;
use crate::product::Product;
use crate::shop::Shop;

pub(crate) struct Api {
    address: SocketAddr,
    routes: Router,
    listener: Option<TcpListener>,
}

impl Api {
    pub(crate) fn new(shop: &Shop, address: SocketAddr) -> Self {
        let routes = Router::new()
            .route("/orders", post(place_order))
            .route("/products", get(products))
            .route("/sellers/{seller}/notices", get(notices))
            .with_state(shop.clone());
        Self { address, routes, listener: None }
    }
}

impl Service for Api {
    fn name(&self) -> &str {
        "api"
    }

    async fn start(&mut self, _: &ServiceContext) -> Result<(), Failure> {
        let failed =
            || format!("cannot listen on {}; set `listen` to another address", self.address);
        let listener = TcpListener::bind(self.address).await.with_context(failed)?;
        tracing::info!(address = %listener.local_addr()?, "taking orders");
        self.listener = Some(listener);
        Ok(())
    }

    async fn run(&mut self, ctx: &ServiceContext) -> Result<(), Failure> {
        let listener = self.listener.take().ok_or("the API cannot run twice")?;
        let host = ctx.clone();
        let serving = axum::serve(listener, self.routes.clone())
            .with_graceful_shutdown(async move { host.stopping().await });
        tokio::select! {
            served = serving => Ok(served?),
            () = ctx.out_of_time() => Ok(()),
        }
    }

    fn is_critical(&self) -> bool {
        true
    }

    fn is_endless(&self) -> bool {
        true
    }
}

async fn place_order(
    State(shop): State<Shop>,
    Json(order): Json<Order>,
) -> Result<(StatusCode, Json<Order>), Response> {
    match checkout::place(&shop, &order).await {
        Ok(Placed::Now) => Ok((StatusCode::CREATED, Json(order))),
        Ok(Placed::Already) => Ok((StatusCode::OK, Json(order))),
        Err(error @ (CheckoutError::Database(_) | CheckoutError::Jobs(_))) => Err(outage(error)),
        Err(error @ CheckoutError::IdTaken) => Err(refusal(StatusCode::CONFLICT, &error)),
        Err(error) => Err(refusal(StatusCode::UNPROCESSABLE_ENTITY, &error)),
    }
}

async fn products(State(shop): State<Shop>) -> Result<Json<Vec<Product>>, Response> {
    Product::all(&shop.db).await.map(Json).map_err(outage)
}

async fn notices(
    State(shop): State<Shop>,
    Path(seller): Path<String>,
) -> Result<Json<Vec<String>>, Response> {
    if !checkout::is_name(&seller) {
        return Err((StatusCode::NOT_FOUND, "there is no such seller").into_response());
    }
    let latest = "SELECT message FROM notices WHERE seller = $1 ORDER BY posted_at DESC LIMIT 100";
    sqlx::query_scalar(latest).bind(seller).fetch_all(&shop.db.pool).await.map(Json).map_err(outage)
}

fn refusal(status: StatusCode, error: &CheckoutError) -> Response {
    (status, error.to_string()).into_response()
}

fn outage(error: impl Into<Failure>) -> Response {
    tracing::error!(error = %error.into(), "a request failed");
    (StatusCode::SERVICE_UNAVAILABLE, "the shop is unavailable; try again").into_response()
}
