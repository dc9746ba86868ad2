//! The doors to chat: `POST /api/chat`, its stream, `GET /chat` and `/mcp`.

use std::sync::Arc;

use axum::{Router, extract::State, routing::get};
use reqwest::Method;
use serde_json::json;

use super::{
    Backend, Tools, assert_mentions, call, each, events, launch,
    mock_provider::{Act, MockProvider, Provider},
};
use crate::harness::{Reply, Site, eventually, serve_mock};

#[tokio::test]
async fn a_stream_tells_each_call_then_the_text_and_ends_with_the_reply() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::OpenAi));
    let backend = tools.backend(&model).await;
    model.script([call("add_numbers", json!({"a": 2, "b": 3})), Act::Say("It is\r\n5.")]);
    let trace = "4bf92f3577b34da6a3ce929d0e0e4736";
    let request = (backend.client.request(Method::POST, "/api/chat"))
        .header("traceparent", format!("00-{trace}-00f067aa0ba902b7-01"))
        .json(&json!({"message": "Add 2 and 3", "stream": true}));

    let (names, data): (Vec<_>, Vec<_>) = events(&Reply::to(request).await).into_iter().unzip();
    assert_eq!(names, ["tool_call", "tool_result", "text", "text", "done"]);
    assert_eq!(data[0], json!({"index": 0, "name": "add_numbers", "arguments": {"a": 2, "b": 3}}));
    assert_eq!(data[1]["result"], json!({"result": 5}));
    assert_eq!([&data[2]["text"], &data[3]["text"]], ["It is", "\r\n5."]);
    assert_eq!(data[4]["response"], "It is\r\n5.");
    assert_eq!(data[4]["trace_id"], trace);
}

#[tokio::test]
async fn hanging_up_cancels_the_model_and_frees_the_turn() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::OpenAi));
    let backend =
        Backend::start(launch(&tools.site, &model).with("TOOLYARD_CHAT_MAX_TURNS", 1)).await;
    for stream in [false, true] {
        model.script([Act::Stall("Let me")]);
        let second_caller = async {
            model.until_stalled(1).await;
            backend.post(json!({"message": "Me too"})).await
        };
        tokio::select! {
            reply = backend.ask("Hello", stream) => panic!("{reply}"),
            refused = second_caller => refused.assert_problem(503, "TOOLYARD_CHAT_MAX_TURNS"),
        }
        model.until_stalled(0).await;
        model.script([Act::Say("Free.")]);
        let request = json!({"message": "Now?", "conversation_history": []});
        eventually("a free turn", async || backend.post(request.clone()).await.status == 200).await;
    }
    assert_eq!(backend.client.get("/api/conversations").await.ok()["total"], 2);
}

#[tokio::test]
async fn hanging_up_cancels_a_tool_behind_the_gateway() {
    let site = Site::new().with("TOOLYARD_TOOL_TIMEOUT", "1h");
    let (gateway, model) = (site.serve("gateway").await, MockProvider::start(Provider::OpenAi));
    // Each open request holds a clone.
    let requests = Arc::new(());
    let hang = async |State(requests): State<std::sync::Weak<()>>| {
        let _open = requests.upgrade();
        std::future::pending::<()>().await;
    };
    let api = Router::new().route("/slow", get(hang)).with_state(Arc::downgrade(&requests));
    let spec = json!({"openapi": "3.0.3", "paths": {"/slow": {"get": {"operationId": "slow"}}}});
    let api = json!({"name": "api", "spec": spec, "base_url": serve_mock(api)});
    gateway.client().post("/apis", api).await.ok();
    let backend = Backend::start(launch(&site, &model)).await;

    let until_open = async |count: usize| {
        let are_open = async || Arc::strong_count(&requests) - 1 == count;
        eventually(&format!("{count} open requests"), are_open).await;
    };
    for stream in [false, true] {
        model.script([call("api__slow", json!({}))]);
        tokio::select! {
            reply = backend.ask("Go", stream) => panic!("{reply}"),
            () = until_open(1) => {}
        }
        until_open(0).await;
    }
    assert_eq!(model.requests().len(), 2);
}

#[tokio::test]
async fn a_turn_keeps_its_limits() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::OpenAi));
    let backend = tools.backend(&model).await;
    model.script(vec![call("list_users", json!({})); 20]);
    assert_mentions(&backend.ask("Loop", false).await["response"], "limit of 12 steps");
    assert_eq!(model.requests().len(), 12);

    let long = json!({"text": "é".repeat(40_000), "operation": "upper"});
    model.script([call("process_text", long), Act::Say("Long.")]);
    let reply = backend.ask("Shout", false).await;
    assert_eq!(reply["tool_calls"][0]["result"]["result"], "É".repeat(40_000));
    let shown = &model.last_request().results[0];
    assert!(shown.len() <= 32 << 10 && shown.ends_with("the limit is 32768. Ask for less.]"));

    let hasty =
        Backend::start(launch(&tools.site, &model).with("TOOLYARD_CHAT_TIMEOUT", "2s")).await;
    model.script([Act::Stall("")]);
    hasty.post(json!({"message": "Hello"})).await.assert_problem(504, "time limit");
}

#[tokio::test]
async fn get_chat_cannot_write_and_keeps_nothing() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::OpenAi));
    let backend = tools.backend(&model).await;
    let bob = json!({"user_id": "2"});
    model.script([
        Act::Call(["delete_user", "DeleteUser", "get_user"].map(|tool| (tool, bob.clone())).into()),
        Act::Say("I may only read."),
    ]);
    let reply = backend.client.get("/chat?message=Delete+user+2").await.ok();
    assert_eq!(each(&reply["tool_calls"], "is_error"), [true, true, false]);
    assert_eq!(reply.get("conversation_id"), None);

    let seen = model.last_request();
    assert_eq!(seen.texts, ["Delete user 2"]);
    assert!(!seen.tools.iter().any(|tool| tool == "delete_user" || tool == "create_user"));
    assert_eq!(tools.gateway.call("get_user", bob).await.ok()["name"], "Bob");
    assert_eq!(backend.client.get("/api/conversations").await.ok()["total"], 0);
}

#[tokio::test]
async fn mcp_has_one_tool_and_rest_has_the_whole_catalogue() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::OpenAi));
    let Backend { client, process: _process } = tools.backend(&model).await;
    assert_eq!(client.tool_names("/mcp").await, ["chat"]);
    model.script([call("is_prime", json!({"number": 7})), Act::Say("It is.")]);
    let chat = json!({"name": "chat", "arguments": {"message": "Is 7 prime?"}});
    let reply = &client.rpc("/mcp", "tools/call", chat).await["result"]["structuredContent"];
    assert_eq!(reply["response"], "It is.");

    let catalogue = tools.gateway.get("/mcp/tools").await.ok();
    assert_eq!(client.get("/mcp/tools").await.ok(), catalogue);
    assert_eq!(client.call("AddNumbers", json!({"a": 1, "b": 2})).await.ok()["result"], 3);
}

#[tokio::test]
async fn bad_requests_are_refused_before_any_model_is_asked() {
    let (site, model) = (Site::new(), MockProvider::start(Provider::OpenAi));
    let backend = Backend::start(launch(&site, &model)).await;
    let history = json!([{"role": "robot", "content": "Beep"}]);
    for (request, status, cause) in [
        (json!({}), 400, "message"),
        (json!({"message": " \n"}), 400, "`message` is empty"),
        (json!({"message": 5}), 400, "message"),
        (
            json!({"message": "Hi", "conversation_history": history}),
            400,
            "conversation_history[0].role",
        ),
        (
            json!({"message": "Hi", "conversation_history": [], "conversation_id": "a"}),
            400,
            "not both",
        ),
        (
            json!({"message": "Hi", "conversation_id": "gone", "stream": true}),
            404,
            "no conversation",
        ),
        (json!({"message": "x".repeat(5 << 20)}), 413, "TOOLYARD_MAX_REQUEST_SIZE"),
        (json!({"message": "Hi"}), 503, "gateway is unavailable"),
    ] {
        backend.post(request).await.assert_problem(status, cause);
    }
    backend.client.get("/chat").await.assert_problem(400, "message");
    assert!(model.requests().is_empty());
    let health = backend.client.get("/health").await.ok();
    assert_eq!(health["checks"]["gateway"]["status"], "degraded");
    assert_eq!(health["checks"]["database"]["status"], "healthy");
}
