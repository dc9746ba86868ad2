//! A folder that the config file names.

use std::fs;

use reqwest::Method;
use serde_json::json;

use super::{Collection, assert_failed, assert_outcome};
use crate::harness::{Site, eventually};

#[tokio::test]
async fn a_folder_is_followed_and_an_empty_one_removes_nothing_until_confirmed() {
    let site = Site::new();
    let folder = site.path().join("share");
    fs::create_dir_all(folder.join("sub")).unwrap();
    let files = [
        ("a.md", "Otters."),
        ("sub/b.txt", "Herons."),
        ("c.md", "Voles."),
        ("bad.pdf", "No PDF."),
        (".hidden", "No."),
    ];
    files.iter().for_each(|(path, text)| fs::write(folder.join(path), text).unwrap());
    let config = "[[collections]]\nname = 'share'\nsource = { kind = 'folder', path = 'share' }";
    fs::write(site.path().join("toolyard.toml"), config).unwrap();
    let stack = site.with("TOOLYARD_CONFIG", "toolyard.toml").up().await;
    let backend = &stack.backend;
    eventually("the collection", async || {
        backend.get("/api/collections/share").await.json["sync"].is_object()
    })
    .await;
    let share = Collection { backend: backend.clone(), name: "share" };

    assert_outcome(&share.settled().await, "succeeded created=3 failed=1");
    let problem = share.read().await["sync"]["files"][0].take();
    assert!(
        problem["path"] == "bad.pdf" && problem["error"].as_str().unwrap().contains("corrupt"),
        "{problem}"
    );
    backend
        .send(Method::PATCH, "/api/collections/share", json!({}))
        .await
        .assert_problem(409, "config file");

    let mine = |id| json!({"document_id": id, "title": "Mine", "text": "By hand."});
    let uploads =
        json!({"collection": "share", "documents": [mine("share/mine"), mine("share/c.md")]});
    backend.post("/api/documents", uploads).await.ok();
    fs::write(folder.join("a.md"), "Sea otters.").unwrap();
    fs::remove_file(folder.join("bad.pdf")).unwrap();
    assert_outcome(&share.sync().await, "succeeded replaced=1 unchanged=1 failed=1");
    assert_eq!([share.text("a.md").await, share.text("c.md").await], ["Sea otters.", "By hand."]);

    fs::remove_dir_all(&folder).unwrap();
    assert_failed(&share.confirm().await, "cannot be read");
    fs::create_dir(&folder).unwrap();
    // Nothing was held back yet, so there is nothing that this could confirm.
    assert_outcome(&share.confirm().await, "held held=2");
    assert_outcome(&share.sync().await, "held held=2");
    assert_outcome(&share.confirm().await, "succeeded removed=2");
    assert_eq!(share.paths().await, ["c.md", "mine"]);
    assert_eq!(share.read().await["sync"]["problems"], 0);
}
