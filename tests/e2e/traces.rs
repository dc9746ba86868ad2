//! One request is one trace, across processes.

use axum::{Router, http::HeaderMap, routing::get};
use nix::sys::signal::Signal;
use reqwest::Method;
use serde_json::json;
use tokio::net::TcpListener;

use crate::harness::{Collector, Reply, Site, serve_mock};

#[tokio::test]
async fn a_chat_continues_its_callers_trace_through_three_processes_down_to_sql() {
    let collector = Collector::default();
    let site = collector.site().with("TOOLYARD_SAMPLES", true);
    let _processes =
        [site.serve("mcp-users").await, site.serve("gateway").await, site.serve("backend").await];
    let backend = site.client("backend");

    backend.get("/health").await.ok();
    let reply = backend.post_traced("/api/chat", json!({"message": "Get user 2"})).await.ok();
    assert_eq!(reply["trace_id"], Collector::TRACE);
    assert_eq!(
        collector.path_to("mcp-users: SELECT users").await,
        [
            "backend: POST /api/chat",
            "backend: chat tool call",
            "backend: execute_tool get_user",
            "backend: toolyard.v1.ToolService/CallTool",
            "gateway: toolyard.v1.ToolService/CallTool",
            "gateway: execute_tool get_user",
            "gateway: toolyard.v1.ToolService/CallTool",
            "mcp-users: toolyard.v1.ToolService/CallTool",
            "mcp-users: execute_tool get_user",
            "mcp-users: SELECT users",
        ]
    );
    let request = collector.span("backend: POST /api/chat").await;
    request.assert_has(&[("http.route", "/api/chat"), ("http.response.status_code", "200")]);
    let call = collector.span("backend: toolyard.v1.ToolService/CallTool").await;
    call.assert_has(&[("rpc.system.name", "grpc"), ("rpc.response.status_code", "OK")]);
    collector.span("mcp-users: SELECT users").await.assert_has(&[("db.system.name", "sqlite")]);

    let everything = format!("{:?}", collector.spans());
    for unwanted in ["Get user 2", "Bob", "/health", "ListTools", "WatchTools"] {
        assert!(!everything.contains(unwanted), "{unwanted} in {everything}");
    }
}

#[tokio::test]
async fn a_traceparent_in_meta_wins_over_the_header_and_a_failure_is_marked() {
    let collector = Collector::default();
    let site = collector.site();
    let math = site.serve("mcp-math").await;
    let meta = json!({"traceparent": Collector::traceparent()});
    let call = json!({"name": "square_root", "arguments": {"number": -1}, "_meta": meta});
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call});
    let request = math.client().request(Method::POST, "/mcp").json(&message);
    let other_trace = format!("00-{}-{}-01", "1".repeat(32), "2".repeat(16));
    Reply::to(request.header("traceparent", other_trace)).await.ok();

    assert_eq!(
        collector.path_to("mcp-math: execute_tool square_root").await,
        ["mcp-math: tools/call square_root", "mcp-math: execute_tool square_root"]
    );
    let span = collector.span("mcp-math: tools/call square_root").await;
    span.assert_has(&[("mcp.method.name", "tools/call"), ("error.type", "tool_error")]);
    assert!(span.has_failed);
}

#[tokio::test]
async fn the_trace_goes_on_to_imported_apis_and_servers() {
    let collector = Collector::default();
    let site = collector.site();
    let (math, process) = (site.serve("mcp-math").await, site.serve("gateway").await);
    let gateway = process.client();
    let echo = async |headers: HeaderMap| headers["traceparent"].to_str().unwrap().to_owned();
    let base_url = serve_mock(Router::new().route("/echo", get(echo)));
    let paths = json!({"/echo": {"get": {"operationId": "echo"}}});
    let spec = json!({"openapi": "3.1.0", "info": {"title": "Echo"}, "paths": paths});
    gateway.post("/apis", json!({"name": "api", "spec": spec, "base_url": base_url})).await.ok();
    gateway.post("/servers", json!({"name": "far", "url": math.client().url + "/mcp"})).await.ok();

    let echoed = gateway.post_traced("/mcp/call/api__echo", json!({})).await;
    assert!(echoed.text.contains(Collector::TRACE), "{}", echoed.text);
    collector.span("gateway: GET /echo").await.assert_has(&[("http.response.status_code", "200")]);

    let call = json!({"name": "far__is_prime", "arguments": {"number": 7}});
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call});
    gateway.post_traced("/mcp/all", message).await.ok();
    assert_eq!(
        collector.path_to("mcp-math: execute_tool is_prime").await,
        [
            "gateway: POST /mcp/all",
            "gateway: tools/call far__is_prime",
            "gateway: execute_tool far__is_prime",
            "gateway: tools/call is_prime",
            "mcp-math: tools/call is_prime",
            "mcp-math: execute_tool is_prime",
        ]
    );
}

#[tokio::test]
async fn an_outside_request_is_recorded_without_its_query() {
    let collector = Collector::default();
    let site = collector.site();
    let utility = site.serve("mcp-utility").await;
    let place = json!({"location": "Paris"});
    utility.client().post_traced("/mcp/call/get_current_weather", place).await;
    collector.span("mcp-utility: GET").await.assert_has(&[("http.response.status_code", "200")]);
    assert!(!format!("{:?}", collector.spans()).contains("Paris"));
}

#[tokio::test]
#[ignore = "needs Neo4j"]
async fn a_write_to_neo4j_shows_its_cypher_but_not_its_values() {
    let collector = Collector::default();
    let settings = std::env::vars().filter(|(name, _)| name.starts_with("NEO4J_"));
    let site = settings.fold(collector.site(), |site, (name, value)| site.with(&name, value));
    let knowledge = site.serve("mcp-knowledge").await;
    let document = json!({"title": "Traced", "text": "A marked sentence."});
    let added = knowledge.client().post_traced("/mcp/call/add_document", document).await.ok();
    let id = json!({"document_id": added["document_id"]});
    knowledge.client().call("delete_document", id).await.ok();

    collector.span("mcp-knowledge: MATCH").await.assert_has(&[("db.system.name", "neo4j")]);
    assert!(!format!("{:?}", collector.spans()).contains("marked"));
}

#[tokio::test]
async fn log_lines_carry_the_trace_id_with_no_collector() {
    let trace = Collector::TRACE;
    for (format, ending) in
        [("json", format!(r#","trace_id":"{trace}"}}"#)), ("text", format!(" trace_id={trace}"))]
    {
        let site = Site::new().with("RUST_LOG", "toolyard=debug");
        let launch = site.program("mcp-math", &[]).with("TOOLYARD_LOG_FORMAT", format);
        let math = launch.start_until("listening").await;
        site.client("mcp-math").post_traced("/mcp/call/is_prime", json!({"number": 7})).await.ok();
        let log = math.log();
        assert!(log.lines().any(|line| line.ends_with(&ending)), "{log}");
    }
}

/// An export may take an hour here, so anything that waited for one would hang the test.
#[tokio::test]
async fn a_collector_that_never_answers_holds_up_neither_calls_nor_the_exit() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let site = Site::new()
        .with("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{}", silent.local_addr().unwrap()))
        .with("OTEL_EXPORTER_OTLP_TIMEOUT", 3_600_000)
        .with("OTEL_BSP_MAX_QUEUE_SIZE", 8);
    let mut math = site.serve("mcp-math").await;
    let client = math.client();
    let calls = async || {
        for number in 0..50 {
            client.call("is_prime", json!({"number": number})).await.ok();
        }
    };
    calls().await;
    let _stuck_export = silent.accept().await.unwrap();
    calls().await;
    assert!(math.stop(Signal::SIGTERM).await.success());
}

#[tokio::test]
async fn spans_are_compressed_on_request() {
    let collector = Collector::default();
    let keeper = collector.clone();
    let export = async move |headers: HeaderMap, body: axum::body::Bytes| {
        assert_eq!(headers["content-encoding"], "gzip");
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, body).unwrap();
        let mut gunzip = tokio::process::Command::new("gzip");
        keeper.keep(gunzip.arg("-dc").arg(file.path()).output().await.unwrap().stdout.into());
    };
    let url = serve_mock(Router::new().route("/v1/traces", axum::routing::post(export)));
    let site = (collector.site().with("OTEL_EXPORTER_OTLP_ENDPOINT", url))
        .with("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip");
    let math = site.serve("mcp-math").await;
    math.client().post_traced("/mcp/call/square_root", json!({"number": 49})).await.ok();
    let call = collector.span("mcp-math: execute_tool square_root").await;
    call.assert_has(&[("gen_ai.tool.name", "square_root")]);
}
