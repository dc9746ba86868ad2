//! `toolyard server import` into a running stack. How files are read is tested with the command.

use std::{fs, os::unix::fs::PermissionsExt};

use serde_json::{Value, json};

use super::{execute, with_math};
use crate::harness::{Launch, Site, eventually};

/// Each server's name and outcome.
fn outcomes(printed: &str) -> String {
    let report: Value = serde_json::from_str(printed).unwrap();
    let rows = report["servers"].as_array().unwrap().iter();
    rows.map(|row| format!("{}={}", row["name"], row["outcome"]))
        .collect::<Vec<_>>()
        .join(" ")
        .replace('"', "")
}

#[tokio::test]
async fn urls_are_registered_programs_are_declared_and_a_second_import_changes_nothing() {
    let site = Site::new().with("TOKEN", "hunter2");
    let (gateway, _running) = with_math(&site).await;
    let math = format!("{}/mcp?key=${{TOKEN}}", site.client("mcp-math").url);
    let mut file = json!({"servers": {
        "far_math": {"type": "http", "url": math, "headers": {"X-Key": "${env:TOKEN}"}},
        "near": {"command": Launch::path_of("mcp-math"), "args": ["--transport", "stdio"], "env": {"K": "${env:TOKEN}"}},
        "off": {"command": "x", "disabled": true},
        "toolyard": {"url": format!("{}/mcp", gateway.url)},
    }});
    let config = site.path().join("data/toolyard.toml");
    let import = async |file: &Value, flags: &[&str]| {
        fs::write(site.path().join("mcp.json"), file.to_string()).unwrap();
        site.toolyard(&[&["server", "import", "mcp.json", "--json"], flags].concat()).run().await
    };
    let all =
        |outcome: &str| format!("far-math={outcome} near={outcome} off=skipped toolyard=skipped");

    assert_eq!(outcomes(&import(&file, &["--dry-run"]).await.success()), all("added"));
    assert!(!config.exists() && gateway.get("/servers").await.ok()["total"] == 0);
    assert_eq!(outcomes(&import(&file, &[]).await.success()), all("added"));
    for tool in ["far-math__add_numbers", "near__add_numbers"] {
        assert_eq!(gateway.call(tool, json!({"a": 1, "b": 2})).await.ok()["result"], 3);
    }
    let written = fs::read_to_string(&config).unwrap();
    assert!(written.contains("${env:TOKEN}") && !written.contains("hunter2"), "{written}");
    assert_eq!(fs::metadata(&config).unwrap().permissions().mode() & 0o777, 0o600);

    assert_eq!(outcomes(&import(&file, &[]).await.success()), all("unchanged"));
    file["servers"]["far_math"]["url"] = json!(format!("{math}&v=2"));
    file["servers"]["near"]["env"] = json!({"K": "${LACKING}"});
    let refused = import(&file, &[]).await;
    assert_eq!(outcomes(&refused.stdout), all("failed"));
    assert!(refused.failure().contains("2 of the 4"));
    assert_eq!(fs::read_to_string(&config).unwrap(), written);

    let replaced = import(&file, &["--replace"]).await.success();
    assert_eq!(outcomes(&replaced), all("replaced"));
    assert!(
        replaced.contains("the variable LACKING") && replaced.contains("--copy-env"),
        "{replaced}"
    );
    let copying = site.toolyard(&[
        "server",
        "import",
        "mcp.json",
        "--only",
        "near",
        "--copy-env",
        "--replace",
    ]);
    copying.with("LACKING", "here").run().await.success();
    gateway.call("near__add_numbers", json!({"a": 1, "b": 2})).await.ok();
}

#[tokio::test]
async fn a_program_that_cannot_run_is_not_reported_as_just_added() {
    let site = Site::new();
    let (_gateway, _running) = with_math(&site).await;
    let file = json!({"servers": {
        "absent": {"command": site.path().join("no-such-program")},
        "near": {"command": Launch::path_of("mcp-math"), "args": ["--transport", "stdio"]},
    }});
    fs::write(site.path().join("mcp.json"), file.to_string()).unwrap();

    let table = site.toolyard(&["server", "import", "mcp.json"]).run().await.success();
    let row = |name: &str| table.lines().find(|line| line.starts_with(name)).unwrap();
    assert!(row("absent ").contains("added, but not working"), "{table}");
    assert!(row("near ").contains("added") && !row("near ").contains("not working"), "{table}");

    let again = site.toolyard(&["server", "import", "mcp.json", "--json"]).run().await.success();
    let report: Value = serde_json::from_str(&again).unwrap();
    assert_eq!([0, 1].map(|at| report["servers"][at]["working"].clone()), [false, true]);
}

#[tokio::test]
#[ignore = "needs Node and the reference servers"]
async fn three_third_party_servers_are_imported_in_one_command() {
    let stack = Site::new().with("PATH", std::env::var("PATH").unwrap()).up().await;
    let project = stack.path().join("project");
    fs::create_dir_all(project.join(".vscode")).unwrap();
    fs::write(project.join("note.txt"), "Herons wade.").unwrap();
    let file = r#"{
        // As VS Code saves it.
        "servers": {
            "everything": {"type": "stdio", "command": "mcp-server-everything", "args": ["stdio"]},
            "filesystem": {"command": "mcp-server-filesystem", "args": ["${workspaceFolder}"]},
            "memory": {
                "command": "mcp-server-memory",
                "env": {"MEMORY_FILE_PATH": "${env:HOME}/memory.jsonl"},
            },
        },
    }"#;
    fs::write(project.join(".vscode/mcp.json"), file).unwrap();

    let printed =
        stack.toolyard(&["server", "import", "project/.vscode/mcp.json", "--json"]).run().await;
    assert_eq!(outcomes(&printed.success()), "everything=added filesystem=added memory=added");
    let entity = json!({"name": "Otter", "entityType": "animal", "observations": ["swims"]});
    for (tool, arguments, mention) in [
        ("everything__echo", json!({"message": "Hello"}), "Hello"),
        ("filesystem__read_text_file", json!({"path": project.join("note.txt")}), "Herons wade."),
        ("memory__create_entities", json!({"entities": [entity]}), "Otter"),
    ] {
        eventually(tool, async || {
            stack.gateway.tool_names("/mcp/all").await.contains(&tool.into())
        })
        .await;
        let result = execute(&stack.gateway, tool, arguments).await;
        assert!(result["isError"] == false && result.to_string().contains(mention), "{result}");
    }
    assert!(fs::read_to_string(stack.path().join("memory.jsonl")).unwrap().contains("swims"));
}
