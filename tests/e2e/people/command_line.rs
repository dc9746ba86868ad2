use std::{os::unix::fs::PermissionsExt, process::Stdio};

use futures::future::join_all;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::harness::{
    Locked, Site,
    people::{Browser, open},
};

/// With `pastes`, the browser cannot reach the command, as when that runs on another computer.
async fn log_in(stack: &Locked, browser: &Browser, pastes: bool) {
    let mut command = stack.toolyard(&["login", "--no-browser"]).0;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut login = command.spawn().unwrap();
    let mut lines = BufReader::new(login.stderr.take().unwrap()).lines();
    let mut line = String::new();
    while !line.contains("/oauth/authorize") {
        line = lines.next_line().await.unwrap().unwrap_or_else(|| panic!("{line}"));
    }
    let back = browser.consent(line.trim(), json!({"allow": true})).await;
    if pastes {
        login.stdin.as_mut().unwrap().write_all(format!("{back}\n").as_bytes()).await.unwrap();
    } else {
        assert_eq!(open(back.as_str()).await.status, 200);
    }
    let said = String::from_utf8(login.wait_with_output().await.unwrap().stdout).unwrap();
    assert!(said.ends_with("as editor.\n"), "{said} {:?}", lines.next_line().await);
}

#[tokio::test]
async fn a_person_logs_in_works_through_refreshes_and_logs_out() {
    let stack = Locked::up(Site::new().with("TOOLYARD_ACCESS_TOKEN_LIFETIME", "6s")).await;
    let as_admin = async |args: &[&str]| {
        stack.toolyard(args).with("TOOLYARD_API_KEY", &stack.admin_token).run().await.success()
    };
    as_admin(&["person", "add", "editor", "--groups", "web,docs"]).await;
    assert!(
        as_admin(&["person", "set", "editor", "--email", "e@example.com"])
            .await
            .contains("docs, web")
    );
    let link = as_admin(&["person", "invite", "editor"]).await;
    let browser = Browser::of(&stack.backend, &stack.accept(link.trim()).await);
    let run = async |args: &[&str]| stack.toolyard(args).run().await;
    let json = async |args: &[&str]| -> Value {
        serde_json::from_str(&run(&[args, &["--json"]].concat()).await.success()).unwrap()
    };
    assert!(run(&["tools"]).await.failure().contains("toolyard login"));

    log_in(&stack, &browser, true).await;
    log_in(&stack, &browser, false).await;
    let file = std::fs::metadata(stack.path().join(".config/toolyard/login.json")).unwrap();
    assert_eq!(file.permissions().mode() & 0o777, 0o600);
    tokio::time::sleep(std::time::Duration::from_secs(3)).await;
    for sum in join_all((0..4).map(|_| json(&["call", "add_numbers", r#"{"a": 1, "b": 2}"#]))).await
    {
        assert_eq!(sum["result"], 3);
    }
    json(&["ask", "Add 1 and 2"]).await;
    assert_eq!(json(&["usage"]).await["usage"][0]["person"], "editor");
    let key = json(&["key", "create", "laptop"]).await;
    assert_eq!(json(&["key", "rotate", key["id"].as_str().unwrap()]).await["person"], "editor");
    assert_eq!(json(&["client", "list"]).await["clients"].as_array().unwrap().len(), 2);
    assert!(run(&["person", "list"]).await.failure().contains("admin"));
    assert!(run(&["tools", "--url", &stack.gateway.url]).await.failure().contains("needs a key"));

    run(&["logout"]).await.success();
    assert_eq!(browser.page.get("/api/gateway/clients").await.ok()["total"], 1);
    assert!(run(&["tools"]).await.failure().contains("toolyard login"));
}
