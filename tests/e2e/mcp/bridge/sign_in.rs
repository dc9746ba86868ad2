use std::fs;

use serde_json::{Value, json};

use super::pipe::{Pipe, call};
use crate::{
    harness::{Locked, Site, eventually, people::open},
    mcp::wire::initialize,
};

async fn adds(pipe: &mut Pipe) {
    pipe.send(&call(2, "execute", json!({"name": "add_numbers", "params": {"a": 1, "b": 2}})))
        .await;
    let answer = pipe.answer().await;
    assert_eq!(answer["result"]["structuredContent"]["result"], 3, "{answer}");
}

#[tokio::test]
async fn a_person_signs_in_once_and_stays_so_and_a_key_needs_no_browser() {
    let stack = Locked::up(Site::new().with("TOOLYARD_ACCESS_TOKEN_LIFETIME", "6s")).await;
    stack.add_person("editor", json!({})).await;
    let browser = stack.sign_in("editor").await;
    let url = format!("http://localhost:{}", stack.port("gateway"));
    let bridge = || stack.toolyard(&["connect", &url, "--no-browser"]);
    let consent = async |pipe: &mut Pipe, allow: bool| {
        let link = pipe.logged("/oauth/authorize").await;
        open(browser.consent(link.trim(), json!({"allow": allow})).await.as_str()).await;
        pipe.answer().await
    };

    let mut pipe = Pipe::to(bridge());
    pipe.send(&initialize("2025-11-25")).await;
    assert!(consent(&mut pipe, true).await["result"].is_object());
    let saved = || -> Value {
        serde_json::from_slice(&fs::read(stack.path().join(".config/toolyard/login.json")).unwrap())
            .unwrap()
    };
    let first = saved();
    eventually("a renewed token", async || {
        adds(&mut pipe).await;
        saved()["access_token"] != first["access_token"]
    })
    .await;
    let mut second = Pipe::to(bridge());
    second.initialize().await;
    adds(&mut second).await;

    stack.toolyard(&["logout"]).run().await.success();
    pipe.send(&call(3, "list_agents", json!({}))).await;
    let declined = consent(&mut pipe, false).await["error"].take();
    assert!(declined["message"].as_str().unwrap().contains("toolyard login"), "{declined}");
    pipe.send(&call(4, "list_agents", json!({}))).await;
    assert_eq!(pipe.answer().await["error"], declined);

    let mut keyed = Pipe::to(bridge().with("TOOLYARD_API_KEY", stack.key(&["read"]).await));
    keyed.initialize().await;
    adds(&mut keyed).await;
    let mut refused = Pipe::to(bridge().with("TOOLYARD_API_KEY", "tyk_wrong"));
    refused.send(&initialize("2025-11-25")).await;
    assert!(refused.next().await["error"]["message"].as_str().unwrap().contains("refused the key"));
}
