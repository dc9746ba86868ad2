use serde_json::{Value, json};

use super::{
    Tools, assert_mentions, call,
    mock_provider::{Act, MockProvider, Provider},
};
use crate::harness::{Locked, Reply, Site};

const ROUTE: &str = "/v1/chat/completions";

fn asking(text: &str) -> Value {
    json!({"model": "toolyard", "messages": [{"role": "user", "content": text}]})
}

fn with(mut request: Value, field: &str, value: Value) -> Value {
    request[field] = value;
    request
}

fn chunks(reply: &Reply) -> Vec<Value> {
    let data = reply.text.lines().filter_map(|line| line.strip_prefix("data: "));
    data.map(|data| serde_json::from_str(data).unwrap_or(data.into())).collect()
}

fn content(reply: &Reply) -> String {
    let pieces = chunks(reply)
        .into_iter()
        .map(|mut it| it.pointer_mut("/choices/0/delta/content").map(Value::take));
    let whole = reply.json["choices"][0]["message"]["content"].clone();
    pieces.flatten().chain([whole]).filter_map(|piece| piece.as_str().map(str::to_owned)).collect()
}

#[tokio::test]
async fn system_messages_parts_and_history_reach_the_model() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::OpenAi));
    let backend = tools.backend(&model).await;
    let messages = json!([
        {"role": "system", "content": "Answer like a sailor."},
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": [{"type": "text", "text": "Ahoy"}]},
        {"role": "user", "content": [{"type": "text", "text": "Add"}, {"type": "text", "text": "1 and 2"}]},
    ]);
    let request = json!({"model": "toolyard", "messages": messages, "temperature": 0, "tools": []});
    model.script([call("add_numbers", json!({"a": 1, "b": 2})), Act::Say("Three, matey")]);
    let whole = backend.client.post(ROUTE, request.clone()).await;
    assert_eq!(
        (content(&whole).as_str(), &whole.json["usage"]["total_tokens"]),
        ("Three, matey", &json!(24))
    );
    let seen = model.last_request();
    assert_eq!(seen.texts[..3], ["Hello", "Ahoy", "Add\n1 and 2"]);
    assert_mentions(&seen.body["messages"][0]["content"], "\n\nAnswer like a sailor.");

    let streamed = with(
        with(request, "stream", true.into()),
        "stream_options",
        json!({"include_usage": true}),
    );
    model.script([Act::Say("Three, matey"), Act::BreakOff("Thr"), Act::Fail(400)]);
    let reply = backend.client.post(ROUTE, streamed.clone()).await;
    let [.., stop, counts, done] = &chunks(&reply)[..] else { panic!("{}", reply.text) };
    assert_eq!((content(&reply).as_str(), done), ("Three, matey", &json!("[DONE]")));
    assert!(
        stop["choices"][0]["finish_reason"] == "stop"
            && counts["usage"]["total_tokens"].as_u64() > Some(0)
    );
    let broken = backend.client.post(ROUTE, streamed.clone()).await;
    assert_eq!(chunks(&broken).pop().unwrap()["error"]["type"], "server_error");
    assert_eq!(backend.client.post(ROUTE, streamed).await.status, 502);
}

#[tokio::test]
async fn every_failure_has_openais_shape_and_names_its_cause() {
    let stack = Locked::up(Site::new()).await;
    let backend = stack.backend.with_key(&stack.key(&["read"]).await);
    let image =
        json!([{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "x"}}]}]);
    for (field, value, status, cause) in [
        ("tools", json!([{"type": "function"}]), 400, "takes none from a client"),
        ("messages", json!([{"role": "tool", "content": "3"}]), 400, "takes none from a client"),
        ("messages", image, 400, "image_url"),
        ("messages", json!([]), 400, "must end with"),
        ("messages", json!("Hi"), 400, "messages"),
        ("n", json!(2), 400, "`n`"),
        ("model", json!("gpt"), 404, "no model"),
        ("model", json!("toolyard/nobody"), 404, "no agent"),
    ] {
        for stream in [false, true] {
            let request = with(with(asking("Hi"), field, value.clone()), "stream", stream.into());
            let reply = backend.post(ROUTE, request).await;
            assert_eq!(reply.status, status, "{}", reply.text);
            assert_mentions(&reply.json["error"]["message"], cause);
        }
    }
    assert_eq!(stack.backend.get("/v1/models").await.json["error"]["code"], "invalid_api_key");
    assert_eq!(backend.get("/v1/embeddings").await.json["error"]["type"], "invalid_request_error");
}

#[tokio::test]
async fn an_answer_ends_with_its_sources_or_with_a_link_that_alone_approves() {
    let stack = Locked::up(Site::new()).await;
    let backend = stack.backend.with_key(&stack.add_person("editor", json!({})).await);
    for stream in [false, true] {
        let request = with(asking("How long is an on-call shift?"), "stream", stream.into());
        let answer = content(&backend.post(ROUTE, request).await);
        assert!(answer.contains("\n\nSources:\n1. On-call handbook"), "{answer}");
    }

    let held = content(&backend.post(ROUTE, asking("Delete user 1")).await);
    let id = held.split_once(&format!("{}/#/approvals/", backend.url)).unwrap().1;
    for words in ["yes".to_owned(), format!("approve {id}")] {
        let said = [("user", "Delete user 1"), ("assistant", &held), ("user", &words)];
        let messages = said.map(|(role, content)| json!({"role": role, "content": content}));
        backend.post(ROUTE, with(asking(""), "messages", json!(messages))).await.ok();
    }
    let read = async || backend.call("get_user", json!({"user_id": "1"})).await.status;
    assert_eq!(read().await, 200);
    backend.post(&format!("/api/approvals/{id}"), json!({"approve": true})).await.ok();
    assert_eq!(read().await, 404);
}

#[tokio::test]
async fn an_sdks_own_retry_repeats_no_write() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::OpenAi));
    let backend = tools.backend(&model).await;
    let create = || call("create_user", json!({"name": "Once", "email": "once@example.com"}));
    model.script([create(), Act::Say("Done"), create(), Act::Say("Done")]);
    let mut statuses = Vec::new();
    for count in ["0", "1"] {
        let request =
            backend.client.request(reqwest::Method::POST, ROUTE).json(&asking("Add a user"));
        statuses.push(Reply::to(request.header("x-stainless-retry-count", count)).await.status);
    }
    assert_eq!((statuses, model.requests().len()), (vec![200, 409], 2));
}
