//! `toolyard connect`, as a stdio client meets it.

mod pipe;
mod sign_in;

use std::sync::Arc;

use axum::{Router, routing::post};
use nix::sys::signal::Signal;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock},
    service::RequestContext,
};
use serde_json::json;
use tokio::sync::Semaphore;
use toolyard_runtime::{App, Host, Service, Settings};

use self::pipe::{Pipe, call};
use super::{
    wire::{initialize, with_stateless_meta},
    workshop::{Workshop, until_waiting},
};
use crate::harness::{Embedded, Site, eventually, serve_mock};

/// Its every tool asks the client a question, and returns the answer.
struct Asker;

impl Service for Asker {
    const NAME: &str = "asker";
    const ABOUT: &str = "Asks.";
    const PORT: u16 = 0;

    fn configure(_: &Settings) -> Self {
        Self
    }

    async fn start(self, _: &Host) -> anyhow::Result<App> {
        Ok(App::new(Arc::new(Workshop::default())).with_mcp_handler(self))
    }
}

impl ServerHandler for Asker {
    async fn call_tool(
        &self,
        _: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let form =
            json!({"message": "Which?", "requestedSchema": {"type": "object", "properties": {}}});
        let question =
            serde_json::from_value(json!({"method": "elicitation/create", "params": form}));
        let answer = request.peer.send_request(question.unwrap()).await.unwrap();
        Ok(CallToolResult::success(vec![ContentBlock::text(json!(answer).to_string())]).into())
    }
}

#[tokio::test]
async fn progress_cancellation_and_changes_pass_in_both_eras() {
    let (workshop, site) = (Embedded::start::<Workshop>(&[]).await, Site::new());
    for is_stateless in [false, true] {
        let mut pipe = Pipe::to(site.toolyard(&["connect", &workshop.client.url]));
        let message = |id: u32, method: &str, params| {
            let mut message = with_stateless_meta(method, params);
            if !is_stateless {
                let meta = message["params"]["_meta"].as_object_mut().unwrap();
                meta.retain(|key, _| key == "progressToken");
            }
            message["id"] = json!(id);
            message
        };
        if !is_stateless {
            pipe.initialize().await;
        }
        pipe.send(&message(
            2,
            "tools/call",
            json!({"name": "report", "_meta": {"progressToken": "p"}}),
        ))
        .await;
        let mut heard = vec![pipe.next().await];
        while heard.last().unwrap()["id"] != 2 {
            heard.push(pipe.next().await);
        }
        assert_eq!(heard[0]["params"]["progressToken"], "p");
        let result = &heard.last().unwrap()["result"];
        assert_eq!(
            (&result["content"][0]["text"], result["resultType"].is_string()),
            (&json!("done"), is_stateless)
        );

        pipe.send(&message(3, "tools/call", json!({"name": "wait"}))).await;
        until_waiting(&workshop.client, 1).await;
        pipe.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 3}})).await;
        until_waiting(&workshop.client, 0).await;

        pipe.send(&message(4, "tools/call", json!({"name": "größe"}))).await;
        // A header that did not match would be a JSON-RPC error, and the tool would not be reached.
        assert_eq!(pipe.next().await["result"]["isError"], true);

        if is_stateless {
            pipe.send(&message(
                5,
                "subscriptions/listen",
                json!({"notifications": {"toolsListChanged": true}}),
            ))
            .await;
        }
        let changing = eventually("a notification", async || {
            workshop.client.call("change", json!({})).await.ok();
            false
        });
        let hearing =
            async { while pipe.next().await["method"] != "notifications/tools/list_changed" {} };
        tokio::select! {
            () = changing => {}
            () = hearing => {}
        }
        pipe.close().await;
    }
}

#[tokio::test]
async fn a_question_reaches_the_client_and_its_answer_the_server() {
    let (asker, site) = (Embedded::start::<Asker>(&[]).await, Site::new());
    let mut pipe = Pipe::to(site.toolyard(&["connect", &asker.client.url]));
    pipe.initialize().await;
    pipe.send(&call(2, "any", json!({}))).await;
    let question = pipe.next().await;
    assert_eq!(question["params"]["message"], "Which?");
    let answer = json!({"action": "accept", "content": {"colour": "teal"}});
    pipe.send(&json!({"jsonrpc": "2.0", "id": question["id"], "result": answer})).await;
    assert!(pipe.next().await["result"]["content"][0]["text"].as_str().unwrap().contains("teal"));
}

#[tokio::test]
async fn an_outage_gives_errors_repeats_no_write_and_is_recovered_from() {
    let writes = Arc::new(Semaphore::new(0));
    let counted = writes.clone();
    let api = serve_mock(Router::new().route(
        "/pay",
        post(async move || {
            counted.add_permits(1);
            std::future::pending::<()>().await;
        }),
    ));
    let site = Site::new();
    let mut pipe = Pipe::to(site.toolyard(&["connect"]));
    pipe.send(&initialize("2025-11-25")).await;
    assert!(pipe.next().await["error"]["message"].as_str().unwrap().contains("cannot be reached"));

    let mut gateway = site.serve("gateway").await;
    let spec = json!({"openapi": "3.0.3", "paths": {"/pay": {"post": {"operationId": "pay"}}}});
    gateway
        .client()
        .post("/apis", json!({"name": "bank", "spec": spec, "base_url": api}))
        .await
        .ok();
    pipe.initialize().await;
    let pay = |id| call(id, "execute", json!({"name": "bank__pay"}));
    pipe.send(&pay(2)).await;
    eventually("the write", async || writes.available_permits() == 1).await;
    gateway.stop(Signal::SIGKILL).await;
    let cut = pipe.answer().await;
    assert_eq!(
        (&cut["id"], &cut["error"]["data"]["toolyard/effect"]),
        (&json!(2), &json!("unknown"))
    );
    pipe.send(&pay(3)).await;
    let unsent = pipe.answer().await["error"].take();
    assert!(
        unsent["message"].as_str().unwrap().contains("cannot be reached")
            && unsent["data"].is_null()
    );

    // With another secret it knows none of the old sessions.
    let _gateway = site
        .program("gateway", &[])
        .with("TOOLYARD_SECRET", "another secret, long enough")
        .start("gateway")
        .await;
    pipe.send(&call(4, "list_tools", json!({"source": "bank"}))).await;
    assert_eq!(pipe.answer().await["result"]["structuredContent"]["tools"][0]["name"], "bank__pay");
    assert_eq!(writes.available_permits(), 1);
}

#[tokio::test]
async fn bad_lines_and_a_wrong_address_get_errors_and_piped_requests_their_answers() {
    let (workshop, site) = (Embedded::start::<Workshop>(&[]).await, Site::new());
    let input =
        format!("{{\n\n[1]\n{}\r\n{}", initialize("2024-11-05"), call(2, "waiting", json!({})));
    let run = async |path: &str| -> Vec<serde_json::Value> {
        let bridge = site.toolyard(&["connect", &format!("{}{path}", workshop.client.url)]);
        let output = bridge.with("RUST_LOG", "debug").run_with_input(&input).await.success();
        output.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let replies = run("/mcp").await;
    let codes: Vec<_> = replies.iter().map(|reply| reply["error"]["code"].as_i64()).collect();
    assert_eq!(codes, [Some(-32700), Some(-32600), None, None]);
    assert_eq!(replies[3]["result"]["structuredContent"], json!({"count": 0}));
    assert!(run("/nowhere").await[3]["error"]["message"].as_str().unwrap().contains("404"));
}
