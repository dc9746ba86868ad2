use nix::sys::signal::Signal;
use serde_json::json;

use super::{STORES, data, up};
use crate::harness::Site;

#[track_caller]
fn assert_no_log_holds_anything(site: &Site) {
    for (_, file) in STORES {
        let log = data(site).join(format!("{file}-wal"));
        assert_eq!(log.metadata().map_or(0, |log| log.len()), 0, "{file}");
    }
}

#[tokio::test]
async fn a_clean_stop_leaves_everything_in_the_db_files() {
    let site = Site::new();
    let mut stack = up(&site).await;
    let turn =
        site.client("backend").post("/api/chat", json!({"message": "Get user 2"})).await.ok();
    assert!(stack.stop(Signal::SIGTERM).await.success());
    assert_no_log_holds_anything(&site);

    let copy = Site::new();
    std::fs::create_dir(data(&copy)).unwrap();
    for (_, file) in STORES {
        std::fs::copy(data(&site).join(file), data(&copy).join(file)).unwrap();
    }
    let _stack = copy.toolyard(&["up"]).start_until("Toolyard is up").await;
    let (backend, gateway) = (copy.client("backend"), copy.client("gateway"));
    let conversation = turn["conversation_id"].as_str().unwrap();
    backend.get(&format!("/api/conversations/{conversation}")).await.ok();
    assert_eq!(gateway.get("/audit?tool=get_user").await.ok()["total"], 1);
    assert_eq!(gateway.call("list_users", json!({})).await.ok()["total"], 3);
    assert_eq!(backend.get("/api/documents").await.ok()["total"], 5);
}

#[tokio::test]
async fn so_does_a_command_and_a_service_on_standard_input() {
    let (old, new) = (Site::new().with("TOOLYARD_SAMPLES", true), Site::new());
    for (service, file) in STORES {
        old.program(service, &["--transport", "stdio"]).run().await.success();
        assert!(data(&old).join(file).exists(), "{file}");
    }
    assert_no_log_holds_anything(&old);

    let export = old.path().join("export.jsonl").display().to_string();
    for (site, command) in
        [(&old, &["export", &export][..]), (&new, &["import", &export]), (&new, &["reindex"])]
    {
        // A crash leaves a log behind.
        site.serve("mcp-knowledge").await.stop(Signal::SIGKILL).await;
        site.toolyard(command).run().await.success();
        assert_no_log_holds_anything(site);
    }
}

#[tokio::test]
async fn an_empty_or_damaged_database_is_refused_by_name() {
    let site = Site::new();
    up(&site).await.stop(Signal::SIGTERM).await;
    for (service, file) in STORES {
        let path = data(&site).join(file);
        let mut scribbled = std::fs::read(&path).unwrap();
        scribbled[3 * 4096..4 * 4096].fill(0xff);
        for (bytes, cause) in [(scribbled, "is damaged"), (Vec::new(), "is empty")] {
            std::fs::write(&path, bytes).unwrap();
            let refusal = site.program(service, &[]).run().await.failure();
            assert!(refusal.contains(file) && refusal.contains(cause), "{refusal}");
        }
    }
}
