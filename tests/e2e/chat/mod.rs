//! The backend, with a mock provider as its model and real services as its tools.

mod api;
mod approvals;
mod conversations;
mod cut_writes;
mod decisions;
mod documents;
mod exact_results;
mod mcp_server;
mod mock_provider;
mod openai_route;
mod provider_limits;
mod provider_rules;
mod providers;
mod retries;
mod scripts;
mod secrets;
mod telemetry;
mod terminal;
mod tool_budget;
mod usage;

use std::collections::VecDeque;

use serde_json::{Value, json};

use self::mock_provider::{Act, MockProvider};
use crate::harness::{Client, Launch, Process, Reply, Site};

/// A gateway in front of mcp-math and of mcp-users with its samples.
struct Tools {
    site: Site,
    gateway: Client,
    _processes: [Process; 3],
}

struct Backend {
    client: Client,
    process: Process,
}

impl Tools {
    async fn start() -> Self {
        Self::on(Site::new()).await
    }

    async fn on(site: Site) -> Self {
        let site = site.with("TOOLYARD_SAMPLES", true);
        let (math, users) = tokio::join!(site.serve("mcp-math"), site.serve("mcp-users"));
        let gateway = site.serve("gateway").await;
        Self { gateway: gateway.client(), _processes: [math, users, gateway], site }
    }

    async fn backend(&self, model: &MockProvider) -> Backend {
        Backend::start(launch(&self.site, model)).await
    }
}

impl Backend {
    async fn start(launch: Launch) -> Self {
        let process = launch.start("backend").await;
        Self { client: process.client(), process }
    }

    async fn post(&self, request: Value) -> Reply {
        self.client.post("/api/chat", request).await
    }

    /// The reply, or the problem, whether it comes whole or as the last of a stream's events.
    async fn ask(&self, message: &str, stream: bool) -> Value {
        let reply = self.post(json!({"message": message, "stream": stream})).await;
        if stream { events(&reply).pop_back().unwrap().1 } else { reply.json }
    }
}

/// A backend on a port of its own, so that a site may have several.
fn launch(site: &Site, model: &MockProvider) -> Launch {
    let launch = site.program("backend", &["--port", "0"]);
    model.settings().into_iter().fold(launch, |launch, (name, value)| launch.with(name, value))
}

fn call(tool: &'static str, arguments: Value) -> Act {
    Act::Call(vec![(tool, arguments)])
}

/// The name and data of each server-sent event.
fn events(reply: &Reply) -> VecDeque<(String, Value)> {
    assert_eq!(reply.headers["content-type"], "text/event-stream", "{}", reply.text);
    let event = |frame: &str| {
        let (name, data) = frame.strip_prefix("event: ")?.split_once("\ndata: ")?;
        Some((name.to_owned(), serde_json::from_str(data).unwrap()))
    };
    reply.text.split("\n\n").filter_map(event).collect()
}

/// One field of each item of a list.
fn each(list: &Value, field: &str) -> Vec<Value> {
    let items = list.as_array().unwrap_or_else(|| panic!("not a list: {list}"));
    items.iter().map(|item| item[field].clone()).collect()
}

#[track_caller]
fn assert_mentions(text: &Value, expected: &str) {
    assert!(
        text.as_str().is_some_and(|text| text.contains(expected)),
        "{expected:?} not in {text}"
    );
}
