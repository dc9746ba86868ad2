//! The reference server, whole, through the gateway. `scripts/with-clients.sh` puts it on the path.

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use serde_json::{Value, json};

use super::execute;
use crate::{
    harness::{Client, Site, eventually},
    third_party::program,
};

async fn assert_works_whole(site: &Site, gateway: &Client, mode: &str, revision: &str) {
    let url = format!("{}/mcp", gateway.url);
    let output = program(site, "python", &["python_relay.py", mode, &url]).run().await.success();
    let seen: Value = output.parse().unwrap();
    for (part, text) in [
        ("revision", revision),
        ("resource", "# Everything Server"),
        ("templates", "demo://resource/dynamic/text/{resourceId}"),
        ("link", "Resource 2: This is a plaintext resource"),
        ("prompts", "all__simple-prompt"),
        ("prompt", "Oslo"),
        ("completion", "Engineering"),
        ("question", "Name: Ada"),
        ("task", "python (snake)"),
    ] {
        assert!(seen[part].to_string().contains(text), "{part}: {}", seen[part]);
    }
}

#[tokio::test]
#[ignore = "needs the MCP clients and server-everything"]
async fn third_party_program_works_whole_in_both_eras_and_rests_when_idle() {
    let site = Site::new().with("PATH", std::env::var("PATH").unwrap());
    let config = r#"
        [[servers]]
        name = "all"
        command = "sh"
        args = ["-c", "echo $$ >> runs; exec mcp-server-everything stdio"]
        idle_timeout = "2s"
    "#;
    std::fs::write(site.path().join("t.toml"), config).unwrap();
    let start = || site.program("gateway", &["--config", "t.toml"]).start("gateway");
    let mut process = start().await;
    let gateway = process.client();
    eventually("its tools", async || {
        gateway.tool_names("/mcp/all").await.contains(&"all__echo".into())
    })
    .await;
    assert_works_whole(&site, &gateway, "auto", "2026-07-28").await;
    assert_works_whole(&site, &gateway, "legacy", "2025-11-25").await;

    let runs = || -> Vec<i32> {
        std::fs::read_to_string(site.path().join("runs"))
            .unwrap()
            .lines()
            .map(|it| it.parse().unwrap())
            .collect()
    };
    eventually("its end", async || {
        runs().iter().all(|&pid| kill(Pid::from_raw(pid), None).is_err())
    })
    .await;
    let before = runs().len();
    process.stop(Signal::SIGTERM).await;
    let _process = start().await;
    assert!(gateway.tool_names("/mcp/all").await.contains(&"all__echo".into()));
    assert!(
        gateway
            .rpc("/mcp", "prompts/list", json!({}))
            .await
            .to_string()
            .contains("all__simple-prompt")
    );
    assert_eq!(gateway.get("/health").await.json["checks"]["server:all"]["status"], "healthy");
    assert_eq!(runs().len(), before);
    assert_eq!(execute(&gateway, "all__echo", json!({"message": "Hi"})).await["isError"], false);
    assert_eq!(runs().len(), before + 1);
}

#[tokio::test]
#[ignore = "needs the MCP clients and server-everything"]
async fn third_party_server_works_whole_over_streamable_http_and_the_older_sse() {
    for (transport, path) in [("streamableHttp", "mcp"), ("sse", "sse")] {
        let site = Site::new();
        let port = site.port("mcp-utility");
        let server = program(&site, "mcp-server-everything", &[transport]).with("PORT", port);
        let (_server, process) = (server.start_until("on port").await, site.serve("gateway").await);
        let definition = json!({"name": "all", "url": format!("http://127.0.0.1:{port}/{path}")});
        assert_eq!(process.client().post("/servers", definition).await.ok()["error"], Value::Null);
        assert_works_whole(&site, &process.client(), "auto", "2026-07-28").await;
    }
}
