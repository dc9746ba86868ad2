//! The config file changes while the gateway runs.

use std::{fs, path::Path};

use nix::{sys::signal::kill, unistd::Pid};
use serde_json::{Value, json};

use crate::harness::{Client, Launch, Site, eventually};

/// Writes a file, and returns the config's error once the gateway has read it.
async fn save(gateway: &Client, path: &Path, text: &str) -> Value {
    fs::write(path, text).unwrap();
    eventually("the reload", async || gateway.get("/config").await.ok()["pending"] == false).await;
    gateway.get("/config").await.ok()["error"].take()
}

/// mcp-math, which notes its process id and `$NOTE` in a file of its name.
fn program(name: &str, more: &str) -> String {
    let math = Launch::path_of("mcp-math");
    format!(
        "[[servers]]\nname = '{name}'\ncommand = '/bin/sh'\n{more}\n\
         args = ['-c', 'echo $$ $NOTE > {name}; exec \"$0\" --transport stdio', {math:?}]\n"
    )
}

#[tokio::test]
async fn only_what_changed_is_restarted_and_a_broken_file_changes_nothing() {
    let site = Site::new().with("GIVEN", "given");
    let process = site.serve("gateway").await;
    let (gateway, folder) = (process.client(), site.path().join("data"));
    let path = folder.join("toolyard.toml");
    let add = async |source: &str| {
        gateway.call(&format!("{source}__add_numbers"), json!({"a": 1, "b": 2})).await
    };
    let noted = async |source: &str| {
        eventually(source, async || add(source).await.status == 200).await;
        fs::read_to_string(folder.join(source)).unwrap()
    };
    let has_ended = |note: &str| {
        kill(Pid::from_raw(note.split_whitespace().next().unwrap().parse().unwrap()), None).is_err()
    };

    fs::write(folder.join("b.env"), "NOTE=first").unwrap();
    let steady = program("a", "env = { NOTE = '${env:GIVEN} ${env:UNSET:-usual}' }");
    let both = steady.clone()
        + &program("b", "env_file = 'b.env'")
        + &program("c", "cwd = '${env:UNSET}'");
    assert_eq!(save(&gateway, &path, &both).await, Value::Null);
    let (a, b) = (noted("a").await, noted("b").await);
    assert!(a.ends_with(" given usual\n") && b.ends_with(" first\n"), "{a} {b}");
    add("c").await.assert_problem(503, "the variable UNSET");

    save(&gateway, &folder.join("b.env"), "NOTE=second").await;
    assert!(noted("b").await.ends_with(" second\n"));
    eventually("the end of the old program", async || has_ended(&b)).await;

    let denying = steady.clone() + "[[policies]]\ntools = 'a__add*'\naction = 'deny'\n";
    assert_eq!(save(&gateway, &path, &denying).await, Value::Null);
    assert_eq!((add("a").await.status, add("b").await.status), (403, 404));

    let unimportable = program("d", "") + "[[apis]]\nname = 'x'\nspec = '{}'";
    for (broken, cause) in [("[[servers]]\nname = hunter2", "line 2"), (&unimportable, "the API x")]
    {
        assert!(save(&gateway, &path, broken).await.as_str().unwrap().contains(cause));
        let check = gateway.get("/health").await.ok()["checks"]["config"].take();
        assert!(check["status"] == "degraded" && check["detail"].as_str().unwrap().contains(cause));
        assert_eq!(add("a").await.status, 403);
    }
    let log = process.log();
    assert!(log.contains("its last good state holds") && !log.contains("hunter2"), "{log}");
    assert!(!folder.join("d").exists());

    assert_eq!(save(&gateway, &path, &steady).await, Value::Null);
    assert_eq!(gateway.get("/health").await.ok()["checks"]["config"], Value::Null);
    assert_eq!(noted("a").await, a);
    fs::remove_file(&path).unwrap();
    eventually("the end of the last program", async || has_ended(&a)).await;
}

#[tokio::test]
async fn apis_and_collections_follow_the_file_and_a_named_one_may_not_vanish() {
    let site = Site::new();
    let path = site.path().join("t.toml");
    fs::write(&path, "").unwrap();
    for name in ["one", "two"] {
        fs::create_dir(site.path().join(name)).unwrap();
        fs::write(site.path().join(name).join(format!("{name}.md")), "Otters.").unwrap();
    }
    let stack = site.with("TOOLYARD_CONFIG", "t.toml").up().await;
    let (gateway, spec_file) = (&stack.gateway, stack.path().join("p.json"));
    let config = |folder: &str| {
        format!(
            "[[apis]]\nname = 'p'\nspec_file = 'p.json'\noperations = ['!/hidden']\n\
             [[collections]]\nname = 'c'\ndescription = '{folder}'\n\
             source = {{ kind = 'folder', path = '{folder}' }}"
        )
    };
    let spec = |path: &str| {
        json!({"openapi": "3.0.3", "paths": {path: {"get": {}}, "/hidden": {"get": {}}}})
            .to_string()
    };
    let tools =
        async || super::names(&gateway.get("/tools?source=p").await.ok()["tools"]).join(" ");
    let holds = async |id: &str| {
        let list = async || stack.backend.get("/api/documents").await.text.contains(id);
        eventually(id, list).await;
    };

    assert!(save(gateway, &path, &config("one")).await.as_str().unwrap().contains("p.json"));
    assert_eq!(save(gateway, &spec_file, &spec("/a")).await, Value::Null);
    assert_eq!(tools().await, "p__get_a");
    holds("c/one.md").await;
    save(gateway, &spec_file, &spec("/b")).await;
    save(gateway, &path, &config("two")).await;
    assert_eq!(tools().await, "p__get_b");
    holds("c/two.md").await;
    assert_eq!(gateway.get("/collections/c").await.ok()["description"], "two");

    fs::remove_file(&path).unwrap();
    eventually("the error", async || gateway.get("/config").await.ok()["error"].is_string()).await;
    assert_eq!(tools().await, "p__get_b");
    assert!(stack.toolyard(&["status"]).run().await.stdout.contains("t.toml cannot be used"));
    save(gateway, &path, "").await;
    gateway.delete("/collections/c?force=true").await.ok();
}
