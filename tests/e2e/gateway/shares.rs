use std::sync::Arc;

use axum::{Router, routing::get};
use futures::{StreamExt, stream::FuturesUnordered};
use serde_json::json;
use tokio::sync::Semaphore;

use super::with_math;
use crate::harness::{Site, serve_mock};

#[tokio::test]
async fn a_slow_api_takes_only_its_share_of_the_requests() {
    let site = Site::new().capped().with("TOOLYARD_MAX_REQUESTS", 64);
    let (gateway, _processes) = with_math(&site).await;
    let gate = Arc::new(Semaphore::new(0));
    let waiting = gate.clone();
    let slow = get(async move || drop(waiting.acquire().await));
    let spec = json!({"openapi": "3.0.3", "paths": {"/": {"get": {"operationId": "wait"}}}});
    let api = json!({"name": "slow", "spec": spec, "base_url": serve_mock(Router::new().route("/", slow))});
    gateway.post("/apis", api).await.ok();

    let mut calls: FuturesUnordered<_> =
        (0..60).map(|_| gateway.call("slow__wait", json!({}))).collect();
    for _ in 0..28 {
        calls.next().await.unwrap().assert_problem(503, "slow has 32 calls running");
    }
    assert_eq!(gateway.call("add_numbers", json!({"a": 1, "b": 2})).await.ok()["result"], 3);
    gate.add_permits(1);
    assert_eq!(calls.map(|reply| reply.status).collect::<Vec<_>>().await, [200; 32]);
}
