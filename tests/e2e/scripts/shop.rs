//! An API that lists any number of items, and notes each order that it gets.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Path, State},
    http::StatusCode,
    response::IntoResponse,
    routing::{get, post},
};
use serde_json::{Value, json};
use tokio::sync::{Barrier, watch};

use crate::harness::{Client, serve_mock};

#[derive(Clone, Default)]
pub(crate) struct Shop {
    pub(crate) orders: watch::Sender<Vec<Value>>,
}

impl Shop {
    /// Adds it as the API `shop`.
    pub(crate) async fn open(gateway: &Client) -> Self {
        let (shop, meeting) = (Self::default(), Arc::new(Barrier::new(3)));
        let meet =
            |meeting: Arc<Barrier>| async move { Json(json!(meeting.wait().await.is_leader())) };
        let router = Router::new()
            .route("/items/{count}", get(items))
            .route("/meeting", get(move || meet(meeting.clone())))
            .route("/orders", post(order));
        let item = json!({"properties": {"id": {"type": "integer", "readOnly": true}, "name": {"type": "string"}}});
        let list =
            json!({"content": {"application/json": {"schema": {"type": "array", "items": item}}}});
        let count =
            json!({"name": "count", "in": "path", "required": true, "schema": {"type": "integer"}});
        let body = json!({"content": {"application/json": {"schema": {"type": "object"}}}});
        let paths = json!({
            "/items/{count}": {"get": {"operationId": "items", "parameters": [count], "responses": {"200": list}}},
            "/meeting": {"get": {"operationId": "meet"}},
            "/orders": {"post": {"operationId": "order", "requestBody": body}},
        });
        let url = serve_mock(router.with_state(shop.clone()));
        gateway.post("/apis", json!({"name": "shop", "spec": {"openapi": "3.0.3", "paths": paths}, "base_url": url})).await.ok();
        shop
    }

    pub(crate) fn orders(&self) -> Vec<Value> {
        self.orders.borrow().clone()
    }
}

async fn items(Path(count): Path<u64>) -> impl IntoResponse {
    let item = |id| json!({"id": id, "name": format!("Item {id}"), "about": "x".repeat(70)});
    ([("x-total-count", count.to_string())], Json(Value::from_iter((0..count).map(item))))
}

/// An order may ask never to be answered, or for a status.
async fn order(State(shop): State<Shop>, Json(order): Json<Value>) -> (StatusCode, Json<Value>) {
    shop.orders.send_modify(|orders| orders.push(order.clone()));
    if order["hang"] == true {
        std::future::pending::<()>().await;
    }
    (StatusCode::from_u16(order["status"].as_u64().unwrap_or(200) as u16).unwrap(), Json(order))
}
