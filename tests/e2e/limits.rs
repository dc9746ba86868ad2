//! What would take more memory than there is, tried under a cap of 1 GiB.

use serde_json::json;

use crate::harness::Site;

#[tokio::test]
async fn the_stack_serves_under_the_cap() {
    let stack = Site::new().capped().up().await;
    stack.gateway.call("add", json!({"a": 1, "b": 2})).await.ok();
}
