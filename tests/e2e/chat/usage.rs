use reqwest::Method;
use serde_json::{Value, json};

use super::{
    Backend, call, launch,
    mock_provider::{Act, MODEL, MockProvider, Provider},
};
use crate::harness::{Locked, Site, eventually};

/// Each of the mock's replies takes 9 tokens and gives 3.
async fn replicas(site: Site) -> (Locked, MockProvider, [Backend; 2]) {
    let (stack, model) = (Locked::up(site).await, MockProvider::start(Provider::OpenAi));
    let start = || Backend::start(launch(&stack, &model));
    let backends = tokio::join!(start(), start()).into();
    (stack, model, backends)
}

#[tokio::test]
async fn each_person_is_counted_and_a_budget_holds_across_replicas() {
    count_and_limit(Site::new()).await;
}

#[tokio::test]
#[ignore = "run by `make test-postgres`"]
async fn usage_is_counted_on_postgres() {
    count_and_limit(Site::new().with_postgres().await).await;
}

async fn count_and_limit(site: Site) {
    let (stack, model, backends) = replicas(site).await;
    let first = stack.add_person("first", json!({"groups": ["web"]})).await;
    let second = stack.add_person("second", json!({"groups": ["web", "docs"]})).await;
    let outsider = stack.add_person("outsider", json!({"groups": ["website"]})).await;
    let admin = backends[0].client.with_key(&stack.admin_token);
    let set = async |holder: &str, tokens: u32| {
        admin
            .send(Method::PUT, &format!("/api/budgets/{holder}"), json!({"daily_tokens": tokens}))
            .await
    };
    let ask = async |replica: usize, key: &str| {
        backends[replica].client.with_key(key).post("/api/chat", json!({"message": "Go"})).await
    };
    set("person:nobody", 1).await.assert_problem(404, "no person");
    set("web", 1).await.assert_problem(400, "group:NAME");
    set("person:first", 24).await.ok();
    set("group:web", 36).await.ok();
    set("group:website", 99).await.ok();

    model.script([
        call("add_numbers", json!({"a": 1, "b": 2})),
        Act::Say("3"),
        Act::Say("Hi"),
        Act::Say("Hi"),
    ]);
    let usage = ask(0, &first).await.ok()["usage"].take();
    assert_eq!(usage, json!({"input_tokens": 18, "output_tokens": 6, "calls": 1, "turns": 1}));
    ask(1, &first).await.assert_problem(429, "person:first, 24 tokens");
    ask(1, &second).await.ok();
    ask(0, &second).await.assert_problem(429, "group:web, 36 tokens");
    ask(0, &outsider).await.ok();
    assert_eq!(model.requests().len(), 4);

    let lines = |page: Value| -> Vec<Value> {
        let line =
            |it: &Value| json!([it["person"], it["model"], it["turns"], it["calls"], it["tokens"]]);
        page["usage"].as_array().unwrap().iter().map(line).collect()
    };
    let own = backends[1].client.with_key(&first);
    assert_eq!(lines(own.get("/api/usage?person=second").await.ok()), [Value::Null; 0]);
    assert_eq!(own.get("/api/budgets").await.ok()["total"], 2);
    let expected = [
        json!(["second", MODEL, 1, 0, 12]),
        json!(["outsider", MODEL, 1, 0, 12]),
        json!(["first", MODEL, 1, 1, 24]),
    ];
    eventually("everyone's usage", async || lines(admin.get("/api/usage").await.ok()) == expected)
        .await;
    let cursor = admin.get("/api/usage?limit=2").await.ok()["next_cursor"].take();
    let rest = admin.get(&format!("/api/usage?cursor={}", cursor.as_str().unwrap())).await.ok();
    assert_eq!(lines(rest), expected[2..]);
    admin.get("/api/usage?since=today").await.assert_problem(400, "`since`");

    admin.delete("/api/budgets/group:web").await.ok();
    model.script([Act::Say("Hi")]);
    ask(0, &second).await.ok();
}

#[tokio::test]
async fn hanging_up_before_the_count_does_not_get_round_a_budget() {
    let (stack, model, [backend, _]) = replicas(Site::new()).await;
    let own = backend.client.with_key(&stack.add_person("hasty", json!({})).await);
    model.script([Act::Stall("All that I wanted")]);
    let asking =
        own.request(Method::POST, "/api/chat").json(&json!({"message": "Go", "stream": true}));
    let stream = asking.send().await.unwrap();
    model.until_stalled(1).await;
    drop(stream);
    let spent = async || own.get("/api/usage").await.ok()["usage"][0]["input_tokens"].as_u64();
    eventually("an estimate", async || spent().await > Some(100)).await;
}
