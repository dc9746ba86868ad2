//! Adding, changing and removing collections.

use std::time::Duration;

use reqwest::{Method, multipart::Form, multipart::Part};
use serde_json::json;

use super::ids;
use crate::harness::{Client, Locked, Reply, Site};

async fn upload(backend: &Client, collection: &str) -> Reply {
    let file = Part::text(format!("# Read me\nThis is for {collection}.")).file_name("README.md");
    let form = Form::new().part("file", file).text("collection", collection.to_owned());
    Reply::to(backend.request(Method::POST, "/api/documents").multipart(form)).await
}

#[tokio::test]
async fn two_teams_each_upload_a_readme_and_a_removal_loses_nothing_unasked() {
    let stack = Site::new().up().await;
    let backend = &stack.backend;
    for name in ["hr", "ops"] {
        assert_eq!(backend.post("/api/collections", json!({"name": name})).await.status, 201);
        assert_eq!(
            ids(&upload(backend, name).await.ok()["documents"]),
            [format!("{name}/README.md")]
        );
    }
    upload(backend, "typo").await.assert_problem(400, "no collection named \"typo\"");
    for id in ["hr/README.md", "hr/unused.md"] {
        let squatter =
            json!({"documents": [{"document_id": id, "title": "Mine", "text": "Mine."}]});
        backend.post("/api/documents", squatter).await.assert_problem(409, "belongs to another");
    }
    let recent = backend.get("/api/documents?collections=hr,ops&updated_since=1h").await.ok();
    assert_eq!(ids(&recent["documents"]), ["hr/README.md", "ops/README.md"]);
    assert_eq!(backend.get("/api/documents?updated_since=2999-01-01").await.ok()["total"], 0);
    backend.get("/api/documents?updated_since=soon").await.assert_problem(400, "must be a date");

    backend.delete("/api/collections/hr").await.assert_problem(409, "people added (1)");
    assert_eq!(backend.delete("/api/collections/hr?force=true").await.status, 204);
    let again = backend.post("/api/collections", json!({"name": "hr"})).await.ok();
    assert_eq!(again["documents"], 0);
    assert_eq!(backend.get("/api/collections").await.ok()["total"], 3);
}

#[tokio::test]
async fn bad_definitions_are_refused_by_cause() {
    let stack = Site::new().with("TOOLYARD_DENIED_NETWORKS", "127.0.0.2").up().await;
    let tools = |list| json!({"kind": "tools", "list": list});
    for (field, value, status, cause) in [
        ("name", json!("default"), 400, "built in"),
        ("name", json!("H R"), 400, "lower-case letters"),
        ("readers", json!(["hr"]), 400, "group:NAME"),
        ("source", json!({"kind": "ftp"}), 400, "expected git, web"),
        ("source", json!({"kind": "folder", "path": "."}), 400, "only in the config file"),
        ("source", json!({"kind": "git", "url": "file:///repository"}), 400, "starts with http"),
        ("source", json!({"kind": "git", "url": "ext::true"}), 400, "starts with http"),
        ("source", json!({"kind": "git", "url": "http://127.0.0.2/a.git"}), 403, "DENIED_NETWORKS"),
        (
            "source",
            json!({"kind": "web", "url": "http://127.0.0.1/", "every": "often"}),
            400,
            "`every`",
        ),
        (
            "source",
            tools(json!({"tool": "create_user", "id": ".a", "text": ".b"})),
            400,
            "must be read-only",
        ),
        (
            "source",
            tools(json!({"tool": "list_users", "id": ".a |", "text": ".b"})),
            400,
            "`list.id`",
        ),
        ("source", tools(json!({"tool": "list_users", "id": ".a"})), 400, "give `read`"),
    ] {
        let mut definition = json!({"name": "docs"});
        definition[field] = value;
        stack.backend.post("/api/collections", definition).await.assert_problem(status, cause);
    }
    assert_eq!(stack.backend.get("/api/collections").await.ok()["total"], 1);
}

#[tokio::test]
async fn a_right_ends_with_its_entry_its_group_or_its_person() {
    let stack = Locked::up(Site::new()).await;
    let admin = stack.clients(&stack.admin_token).0;
    let ana = stack.clients(&stack.add_person("ana", json!({"groups": ["hr"]})).await).0;
    admin.post("/api/collections", json!({"name": "hr", "readers": ["group:hr"]})).await.ok();
    upload(&admin, "hr").await.ok();
    let reads = async |person: &Client| {
        // The time within which a change is promised to hold.
        tokio::time::sleep(Duration::from_secs(2)).await;
        person.get("/api/documents/hr/README.md").await.status == 200
    };
    assert!(reads(&ana).await);
    let shown = ana.get("/api/collections/hr").await.ok();
    assert_eq!(shown, json!({"name": "hr", "description": "", "documents": 1, "writable": false}));
    ana.post("/api/collections", json!({"name": "mine"})).await.assert_problem(403, "admin");

    stack.admin.send(Method::PATCH, "/people/ana", json!({"groups": []})).await.ok();
    assert!(!reads(&ana).await);
    admin.send(Method::PATCH, "/api/collections/hr", json!({"readers": ["person:ana"]})).await.ok();
    assert!(reads(&ana).await);

    stack.admin.delete("/people/ana").await.ok();
    let namesake = stack.clients(&stack.add_person("ana", json!({})).await).0;
    assert!(!reads(&namesake).await);
    assert_eq!(admin.get("/api/collections/hr").await.ok()["readers"], json!([]));
}
