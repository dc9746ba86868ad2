//! What would take more memory than there is, tried under a cap of 1 GiB.

use futures::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use toolyard_proto::v1::{
    CallToolRequest, call_tool_event::Event, tool_service_client::ToolServiceClient,
};

use crate::harness::{Reply, Site, Stack, eventually};

const SETTING: &str = "TOOLYARD_MAX_REQUEST_MEMORY";
/// Each door's service, path and body, with `LIST` for the list.
const DOORS: [(&str, &str, &str); 10] = [
    ("mcp-math", "/mcp/call/add_numbers", ARGUMENTS),
    ("gateway", "/mcp/call/add_numbers", ARGUMENTS),
    ("backend", "/mcp/call/add_numbers", ARGUMENTS),
    ("backend", "/api/gateway/mcp/call/add_numbers", ARGUMENTS),
    ("gateway", "/mcp", EXECUTE),
    ("backend", "/api/gateway/mcp", EXECUTE),
    ("backend", "/api/chat", r#"{"message":"Hello","conversation_history":LIST}"#),
    ("backend", "/api/documents", r#"{"documents":LIST}"#),
    ("gateway", "/apis", r#"{"name":"numbers","spec":{"x":LIST}}"#),
    ("gateway", "/skills", r#"{"name":"numbers","tools":LIST}"#),
];
const ARGUMENTS: &str = r#"{"a":LIST,"b":1}"#;
const EXECUTE: &str = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"execute",
    "arguments":{"name":"add_numbers","params":{"a":LIST,"b":1}}}}"#;

/// Four megabytes of `item`.
fn list_of(item: &str) -> String {
    format!("[{}{item}]", format!("{item},").repeat(4_000_000 / (item.len() + 1)))
}

async fn eight_at_once(site: &Site, door: (&str, &str, &str), list: &str) -> Vec<Reply> {
    let (service, path, body) = door;
    let (client, body) = (site.client(service), body.replace("LIST", list));
    join_all((0..8).map(|_| Reply::to(client.request(Method::POST, path).body(body.clone())))).await
}

/// The error of each call.
async fn eight_over_grpc(site: &Site, list: &str) -> Vec<String> {
    let address = format!("http://127.0.0.1:{}", site.port("gateway") + 10_000);
    let client =
        ToolServiceClient::connect(address).await.unwrap().max_decoding_message_size(usize::MAX);
    let call = CallToolRequest {
        name: "add_numbers".into(),
        arguments_json: ARGUMENTS.replace("LIST", list).into(),
        ..Default::default()
    };
    let calls = (0..8).map(async |_| {
        let mut events = client.clone().call_tool(call.clone()).await.unwrap().into_inner();
        match events.message().await.unwrap().unwrap().event.unwrap() {
            Event::Error(error) => error.message,
            other => panic!("{other:?}"),
        }
    });
    join_all(calls).await
}

/// Also with a request that needs most of the budget, which must all have come back.
async fn assert_serves(stack: &Stack) {
    let padded = json!({"a": 1, "b": 2}).to_string() + &" ".repeat(4_000_000);
    eventually("room for a large request", async || {
        let request = stack.backend.request(Method::POST, "/mcp/call/add_numbers");
        Reply::to(request.body(padded.clone())).await.json["result"].as_f64() == Some(3.0)
    })
    .await;
}

#[tokio::test]
async fn a_list_too_heavy_to_parse_is_refused_at_every_door() {
    let (stack, list) = (Site::new().capped().up().await, list_of("1"));
    for door in DOORS {
        let mut replies = eight_at_once(&stack, door, &list).await;
        // Uploads have a limit of their own on how many run at once.
        replies.retain(|reply| !(reply.status == 503 && reply.text.contains("uploads")));
        let is_refused = |reply: &Reply| reply.status == 413 && reply.text.contains(SETTING);
        assert!(!replies.is_empty() && replies.iter().all(is_refused), "{door:?}: {replies:?}");
    }
    assert!(eight_over_grpc(&stack, &list).await.iter().all(|error| error.contains(SETTING)));
    assert_serves(&stack).await;

    let line = EXECUTE.replace('\n', "").replace("LIST", &list) + "\n";
    let piped = stack.program("mcp-math", &["--transport", "stdio"]).run_with_input(line).await;
    assert!(piped.success().contains(SETTING));
}

#[tokio::test]
async fn the_heaviest_lists_that_pass_take_turns() {
    let (stack, list) = (Site::new().capped().up().await, list_of("123456"));
    let mut turned_away = 0;
    for door in DOORS {
        let replies = eight_at_once(&stack, door, &list).await;
        assert!(replies.iter().any(|reply| !reply.text.contains(SETTING)), "{door:?}");
        for reply in replies.iter().filter(|reply| reply.text.contains(SETTING)) {
            // An MCP call that a service behind refuses is a tool's error.
            assert!(
                reply.status == 503 && reply.headers.contains_key("retry-after")
                    || reply.json["result"]["isError"] == Value::Bool(true),
                "{door:?}: {reply:?}"
            );
            turned_away += 1;
        }
    }
    assert!(turned_away > 0);
    assert!(eight_over_grpc(&stack, &list).await.iter().any(|error| !error.contains(SETTING)));
    assert_serves(&stack).await;
}
