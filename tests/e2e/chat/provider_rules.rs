//! What single providers refuse: that their mocks refuse it too, and that the backend avoids it.

use reqwest::Method;
use serde_json::{Value, json};

use super::{
    Backend, Tools, assert_mentions, call, launch,
    mock_provider::{Act, KEY, MODEL, MockProvider, Provider},
};
use crate::harness::{Client, Reply};

/// Asks a mock directly, as a careless client would.
async fn send(model: &MockProvider, path: &str, mut body: Value) -> Reply {
    body["model"] = MODEL.into();
    let request = Client::new(model.url.clone())
        .request(Method::POST, path)
        .bearer_auth(KEY)
        .header("x-goog-api-key", KEY)
        .header("x-api-key", KEY)
        .header("anthropic-version", "2023-06-01");
    Reply::to(request.json(&body)).await
}

#[track_caller]
fn assert_refused(reply: &Reply, cause: &str) {
    assert!(reply.status == 400 && reply.text.contains(cause), "{cause:?} not in {}", reply.text);
}

/// The tests of the backend mean something only if the mocks refuse a careless client.
#[tokio::test]
async fn the_mocks_of_chat_completions_refuse_what_their_servers_refuse() {
    let function = json!({"name": "f", "arguments": "{}"});
    let asks = json!({"role": "assistant", "tool_calls": [{"id": "1", "function": function}]});
    let answers = |content| json!({"role": "tool", "tool_call_id": "1", "content": content});
    let tool = |schema: Value| json!([{"function": {"name": "f", "parameters": schema}}]);
    let with_property = |schema| tool(json!({"type": "object", "properties": {"a": schema}}));
    let with_ref = answers(r##"{"items": [{"$ref": "#/a"}]}"##);
    for (provider, field, value, cause) in [
        (Provider::DeepSeek, "messages", json!([asks, answers("5")]), "reasoning_content"),
        (Provider::OpenAi, "messages", json!([asks]), "followed by tool messages"),
        (Provider::OpenAi, "tools", tool(json!({"type": "object"})), "missing properties"),
        (Provider::OpenAi, "tools", with_property(json!({"type": "array"})), "missing items"),
        (Provider::Responses, "tools", with_property(json!({})), "use /v1/responses"),
        (Provider::Router, "messages", json!([asks, answers("5")]), "reasoning_details"),
        (Provider::Router, "messages", json!([asks, with_ref]), "display_name"),
        (Provider::Homemade, "stream_options", json!({}), "not permitted"),
    ] {
        let model = MockProvider::start(provider);
        assert_refused(&send(&model, "/chat/completions", json!({field: value})).await, cause);
    }

    let router = MockProvider::start(Provider::Router);
    router.script([call("f", json!({}))]);
    let mut reply = send(&router, "/chat/completions", json!({})).await.ok();
    let mut asks = reply["choices"][0]["message"].take();
    asks["tool_calls"][0]["extra_content"].take();
    let answers = json!({"role": "tool", "tool_call_id": asks["tool_calls"][0]["id"]});
    let reply = send(&router, "/chat/completions", json!({"messages": [asks, answers]})).await;
    assert_refused(&reply, "thought_signature");
}

#[tokio::test]
async fn the_other_mocks_refuse_what_their_providers_refuse() {
    let exchange = |signature: Value, response: Value| {
        let call =
            json!({"functionCall": {"name": "f", "args": {}}, "thoughtSignature": signature});
        json!({"contents": [
            {"role": "model", "parts": [call]},
            {"role": "user", "parts": [{"functionResponse": {"name": "f", "response": response}}]},
        ]})
    };
    let with_ref = exchange("skip_thought_signature_validator".into(), json!({"a": {"$ref": "#"}}));
    let with_key = |key: &str| {
        let schema = json!({"type": "object", "properties": {key: {}}});
        json!({"max_tokens": 1, "tools": [{"name": "f", "input_schema": schema}]})
    };
    let call = json!({"type": "function_call", "call_id": "1", "name": "f", "arguments": "{}"});
    let garbled = json!({"tool_calls": [{"function": {"arguments": "{}"}}]});
    let generate = "/models/mock-model:generateContent";
    for (provider, path, body, cause) in [
        (Provider::Gemini, generate, exchange(json!(null), json!({})), "thought_signature"),
        (Provider::Gemini, generate, with_ref, "display_name"),
        (Provider::Anthropic, "/messages", with_key("page[size]"), "Property keys"),
        (Provider::Anthropic, "/messages", with_key("$filter"), "Property keys"),
        (Provider::Responses, "/responses", json!({"input": [call]}), "required 'reasoning'"),
        (Provider::Responses, "/responses", json!({"input": [{"id": "msg_1"}]}), "not persisted"),
        (Provider::Ollama, "/api/chat", json!({"messages": [garbled]}), "cannot unmarshal"),
    ] {
        assert_refused(&send(&MockProvider::start(provider), path, body).await, cause);
    }
}

#[tokio::test]
async fn anthropic_gets_its_thinking_back_only_while_it_would_take_it() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::Anthropic));
    // Past this budget, the tools on offer depend on the message.
    let launch = launch(&tools.site, &model).with("TOOLYARD_CHAT_MAX_TOOLS", 7);
    let backend = Backend::start(launch).await;
    let blocks = |body: &Value| body.to_string().matches(r#""type":"thinking""#).count();
    let seven = || call("is_prime", json!({"number": 7}));
    model.script([seven(), seven(), seven(), Act::Say("It is.")]);
    let id = backend.ask("Is 7 prime?", true).await["conversation_id"].take();
    let first = model.last_request();
    assert_eq!(blocks(&first.body), 3);

    model.script([call("list_users", json!({})), Act::Say("Three.")]);
    let message = "List all the users, with each user's name and email";
    backend.post(json!({"message": message, "conversation_id": id})).await.ok();
    let second = model.last_request();
    assert_ne!(second.tools, first.tools);
    assert_eq!((blocks(&second.body), second.results.len(), model.refused()), (1, 4, 0));

    let changes: [(fn(&mut Value), _); 4] = [
        (|body| body["tools"][0]["description"] = "Other".into(), "different conversation"),
        (|body| body["messages"][0]["content"] = "Other".into(), "different conversation"),
        (
            |body| _ = body["messages"][3]["content"].as_array_mut().unwrap().drain(..2),
            "different conversation",
        ),
        (|body| body["messages"][1]["content"][0]["thinking"] = "".into(), "cannot be modified"),
    ];
    for (change, cause) in changes {
        let mut body = first.body.clone();
        change(&mut body);
        assert_refused(&send(&model, "/messages", body).await, cause);
    }
}

#[tokio::test]
async fn ollama_is_asked_for_a_context_that_holds_the_question() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::Ollama));
    let (prose, digits) = ("Why so? ".repeat(3000), "7".repeat(40_000));
    model.script([Act::Say("What question?")]);
    let careless = json!({"messages": [{"role": "user", "content": prose}], "stream": false});
    send(&model, "/api/chat", careless).await.ok();
    assert!(model.last_request().texts.is_empty());

    let backend = tools.backend(&model).await;
    let mut contexts = Vec::new();
    for (question, fits) in
        [("Hi", true), (&prose, true), (&digits, true), (&digits.repeat(9), false), ("Hi", true)]
    {
        model.script([Act::Say("Because.")]);
        let reply = backend.ask(question.trim(), false).await;
        if fits {
            let seen = model.last_request();
            assert!(seen.texts == [question.trim()], "{reply}");
            contexts.push(seen.body["options"]["num_ctx"].as_u64().unwrap());
        } else {
            assert_mentions(&reply["detail"], "does not fit the context");
        }
    }
    assert_eq!(contexts, [16_384, 32_768, 65_536, 65_536]);
}
