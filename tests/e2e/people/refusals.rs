use serde_json::{Value, json};

use crate::harness::{Locked, Site, eventually};

#[tokio::test]
async fn refusals_at_the_door_are_summed_in_the_audit_trail() {
    let stack = Locked::up(Site::new()).await;
    let key = stack.add_person("curious", json!({})).await;
    for attempt in 0..100 {
        for door in [&stack.backend, &stack.gateway] {
            door.with_key(&format!("tyk_{attempt}")).get(&format!("/{attempt}")).await;
        }
    }
    stack.gateway.with_key(&key).get("/people").await.assert_problem(403, "admin");

    let sums = async || {
        let page = stack.admin.get("/audit?action=refuse*").await.ok();
        let sum = |it: &Value| json!([it["action"], it["caller"], it["outcome"], it["count"]]);
        let mut sums: Vec<_> = page["records"].as_array().unwrap().iter().map(sum).collect();
        sums.sort_by_key(Value::to_string);
        sums
    };
    let unknown = json!(["refuse 401", null, "denied", 100]);
    let expected = [unknown.clone(), unknown, json!(["refuse 403", "person:curious", "denied", 1])];
    eventually("the sums", async || sums().await == expected).await;
}
