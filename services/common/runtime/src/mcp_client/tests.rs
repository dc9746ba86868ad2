//! The client against rmcp's own HTTP server, in both protocol eras.

use std::{borrow::Cow, net::SocketAddr};

use parking_lot::Mutex;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{self, CallToolResponse, CallToolResult, ProtocolVersion, SubscriptionFilter},
    service::{NotificationContext, RequestContext, SubscriptionContext},
    transport::streamable_http_server::{
        StreamableHttpService, session::local::LocalSessionManager,
    },
};
use serde_json::{Value, json};
use tokio::{runtime::Runtime, sync::watch, time::timeout};
use toolyard_tools::{Annotations, Content, ProgressSink};

use super::*;

const ERAS: [ProtocolVersion; 2] = [ProtocolVersion::V_2026_07_28, ProtocolVersion::V_2025_11_25];
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
struct Fixture {
    era: ProtocolVersion,
    extra_tool: watch::Sender<&'static str>,
    /// What has happened to the fixture so far, such as "listening" or "cancelled".
    log: watch::Sender<Vec<&'static str>>,
}

/// Has a runtime of its own, so that dropping it cuts every connection as a crash would.
struct Server {
    fixture: Fixture,
    address: SocketAddr,
    runtime: Option<Runtime>,
}

fn from_json<T: serde::de::DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn image() -> Value {
    json!({"type": "image", "data": "AAAA", "mimeType": "image/png"})
}

impl Fixture {
    fn note(&self, what: &'static str) {
        self.log.send_modify(|log| log.push(what));
    }

    async fn has(&self, what: &'static str) {
        let mut log = self.log.subscribe();
        timeout(PATIENCE, log.wait_for(|log| log.contains(&what))).await.expect(what).unwrap();
    }
}

impl ServerHandler for Fixture {
    fn get_info(&self) -> model::ServerConfig {
        model::ServerConfig::new(from_json(json!({"tools": {"listChanged": true}})))
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        vec![self.era.clone()].into()
    }

    async fn list_tools(
        &self,
        _: Option<model::PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<model::ListToolsResult, ErrorData> {
        let schema = json!({"type": "object"});
        Ok(model::ListToolsResult::with_all_items(from_json(json!([
            {"name": "draw", "inputSchema": schema, "annotations": {"readOnlyHint": true}},
            {"name": "fail", "inputSchema": schema},
            {"name": "hang", "inputSchema": schema},
            {"name": *self.extra_tool.borrow(), "inputSchema": schema},
        ]))))
    }

    async fn call_tool(
        &self,
        params: model::CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let result = match &*params.name {
            "draw" => {
                let token = request.meta.get_progress_token().unwrap();
                for done in 1..=3 {
                    let report = model::ProgressNotificationParam::new(token.clone(), done.into());
                    request.peer.notify_progress(report).await.unwrap();
                }
                json!({"content": [image()], "structuredContent": params.arguments})
            }
            "fail" => {
                json!({"content": [{"type": "text", "text": "No ink."}, image()], "isError": true})
            }
            "hang" => {
                self.note("hanging");
                request.ct.cancelled().await;
                self.note("cancelled");
                json!({"content": []})
            }
            _ => return Err(ErrorData::invalid_params("no such tool", None)),
        };
        Ok(from_json::<CallToolResult>(result).into())
    }

    fn accepted_subscription_filter(&self, all: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        Some(all.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = self.extra_tool.subscribe();
        self.note("listening");
        while changes.changed().await.is_ok() {
            subscription.sink().notify_tool_list_changed().await.unwrap();
        }
        Ok(())
    }

    async fn on_initialized(&self, session: NotificationContext<RoleServer>) {
        let mut changes = self.extra_tool.subscribe();
        self.note("listening");
        while changes.changed().await.is_ok() {
            session.peer.notify_tool_list_changed().await.unwrap();
        }
    }
}

impl Server {
    fn start(era: &ProtocolVersion, port: u16, extra_tool: &'static str) -> Self {
        let (extra_tool, log) = (watch::Sender::new(extra_tool), watch::Sender::default());
        let fixture = Fixture { era: era.clone(), extra_tool, log };
        let listener = std::net::TcpListener::bind(("127.0.0.1", port)).unwrap();
        listener.set_nonblocking(true).unwrap();
        let (address, handler) = (listener.local_addr().unwrap(), fixture.clone());
        let runtime = Runtime::new().unwrap();
        runtime.spawn(async move {
            let sessions = Arc::new(LocalSessionManager::default());
            let mcp = StreamableHttpService::new(
                move || Ok(handler.clone()),
                sessions,
                Default::default(),
            );
            let moved = axum::routing::any(async || axum::response::Redirect::temporary("/mcp/"));
            let router = axum::Router::new().route("/mcp", moved).route_service("/mcp/", mcp);
            axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), router).await
        });
        Self { fixture, address, runtime: Some(runtime) }
    }

    fn client(&self) -> McpToolset {
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let url = format!("http://{}/mcp?key=hunter2", self.address).parse().unwrap();
        McpToolset::over_http("paint", &url).unwrap()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let runtime = self.runtime.take();
        std::thread::spawn(move || drop(runtime)).join().unwrap();
    }
}

async fn call(client: &McpToolset, name: &str) -> Result<ToolOutput, ToolError> {
    client.call(name, JsonObject::new(), &CallContext::new(PATIENCE)).await
}

async fn until_listed(client: &McpToolset, name: &str) {
    let (mut changes, context) = (client.changes().unwrap(), CallContext::new(PATIENCE));
    while !client.list(&context).await.is_ok_and(|tools| tools[3].name == name) {
        timeout(PATIENCE, changes.changed()).await.expect(name).unwrap();
    }
}

#[tokio::test]
async fn results_progress_and_errors_arrive_intact() {
    for era in &ERAS {
        let server = Server::start(era, 0, "old");
        let client = server.client();
        let reports = Arc::new(Mutex::new(Vec::new()));
        let (mut context, heard) = (CallContext::new(PATIENCE), reports.clone());
        context.progress = ProgressSink::new(move |progress| heard.lock().push(progress.done));

        let tools = client.list(&context).await.unwrap();
        assert!(tools[0].annotations.read_only);
        assert_eq!(
            tools[1].annotations,
            Annotations { open_world: true, ..Annotations::DESTRUCTIVE }
        );

        let arguments = json!({"id": u64::MAX});
        let output = client.call("draw", from_json(arguments.clone()), &context).await.unwrap();
        assert_eq!(output.structured, Some(arguments));
        assert_eq!(output.content, [Content::Block(image())]);
        assert_eq!(*reports.lock(), [1.0, 2.0, 3.0], "{era}");

        let error = call(&client, "fail").await.unwrap_err();
        assert_eq!(error.message, "No ink.");
        assert_eq!(error.output.unwrap().content[1], Content::Block(image()));
        let error = call(&client, "drawn").await.unwrap_err();
        assert!(error.message.ends_with("The nearest names are: draw."), "{error}");
    }
}

#[tokio::test]
async fn dropping_a_call_cancels_it_on_the_server() {
    for era in &ERAS {
        let server = Server::start(era, 0, "old");
        let client = server.client();
        tokio::select! {
            outcome = call(&client, "hang") => panic!("{outcome:?}"),
            () = server.fixture.has("hanging") => {}
        }
        server.fixture.has("cancelled").await;
    }
}

#[tokio::test]
async fn the_servers_notice_of_a_new_list_is_heard() {
    for era in &ERAS {
        let server = Server::start(era, 0, "old");
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        // With no upkeep behind it, only the notification can wake this.
        let ears = Ears::of("paint");
        let url = format!("http://{}/mcp/", server.address);
        let open = || Ok(StreamableHttpClientTransport::from_uri(url.as_str()));
        let _open = Connection::open(&ears, open).await.unwrap();
        server.fixture.has("listening").await;
        server.fixture.extra_tool.send_replace("new");
        timeout(PATIENCE, ears.tools_changed.notified()).await.unwrap();
    }
}

#[tokio::test]
async fn a_dead_server_is_named_and_works_again_after_a_restart_in_either_era() {
    let mut server = Server::start(&ERAS[0], 0, "old");
    let (client, port) = (server.client(), server.address.port());
    until_listed(&client, "old").await;
    for (era, new_tool) in [(&ERAS[1], "newer"), (&ERAS[1], "newer_yet"), (&ERAS[0], "newest")] {
        drop(server);
        let error = call(&client, "draw").await.unwrap_err();
        assert_eq!(error.kind, ErrorKind::Unavailable);
        assert!(
            error.message.starts_with("The MCP server paint cannot be reached: Connection refused"),
            "{error}"
        );

        server = Server::start(era, port, new_tool);
        call(&client, "draw").await.unwrap();
        until_listed(&client, new_tool).await;
    }
}

#[tokio::test]
async fn a_restart_that_no_call_noticed_is_found() {
    let server = Server::start(&ERAS[1], 0, "old");
    let (client, port) = (server.client(), server.address.port());
    until_listed(&client, "old").await;
    drop(server);
    let _server = Server::start(&ERAS[1], port, "new");
    until_listed(&client, "new").await;
}
