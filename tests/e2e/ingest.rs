//! `toolyard ingest` on a real stack, and the child processes that parse its files.

use std::{fs, os::unix::fs::PermissionsExt, path::Path};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::harness::{Site, Stack, eventually};

const PDF: &[u8] = include_bytes!("../fixtures/leave.pdf");

fn write(site: &Site, path: &str, content: impl AsRef<[u8]>) {
    let path = site.path().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Runs the command in `folder`, and gives each file as `path status`, then its error if any.
async fn ingest(site: &Site, folder: &str, args: &[&str]) -> Vec<String> {
    let mut launch = site.toolyard(&[&["ingest", "--json"], args].concat());
    launch.0.current_dir(site.path().join(folder));
    let finished = launch.run().await;
    let report: Value = serde_json::from_str(&finished.stdout).expect(&finished.stderr);
    assert_eq!(finished.status.success(), report["failed"] == 0, "{finished:?}");
    let line = |file: &Value| {
        let fields = ["path", "status", "error"].map(|name| file[name].as_str());
        fields.into_iter().flatten().collect::<Vec<_>>().join(" ")
    };
    report["documents"].as_array().unwrap().iter().map(line).collect()
}

async fn passages(stack: &Stack, question: &str, tag: &str) -> Vec<Value> {
    let query = json!({"question": question, "tags": [tag]});
    let found = stack.backend.call("query_knowledge_base", query).await.ok();
    found["passages"].as_array().unwrap().clone()
}

fn id_of(path: &Path) -> String {
    format!("file:{}", path.canonicalize().unwrap().display())
}

#[tokio::test]
async fn a_folder_is_searchable_and_its_bad_files_fail_alone() {
    let stack = Site::new().up().await;
    write(&stack, "team/Urlaub \"März\" 休暇.PDF", PDF);
    write(&stack, "team/staff.csv", "\u{feff}Staff list\r\nname;desk\r\nZoë;D_17\r\nBo;D_18\r\n");
    write(&stack, "team/cut.pdf", &PDF[..300]);
    write(&stack, "team/logo.svg", "picture");
    write(&stack, "team/old.txt", b"caf\xe9");
    write(&stack, "team/.gitignore", "build/\n");
    for passed_over in ["build/out.md", ".env", "~$open.docx"] {
        write(&stack, &format!("team/{passed_over}"), "text");
    }
    std::os::unix::fs::symlink(".env", stack.path().join("team/link.txt")).unwrap();

    let finished = stack.toolyard(&["ingest", "team", "typo", "--tag", "t"]).run().await;
    assert!(finished.stdout.ends_with("2 created, 1 skipped, 4 failed\n"), "{finished:?}");
    let errors = finished.failure();
    for cause in [
        "team/cut.pdf: The file is corrupt",
        "team/logo.svg: The file's type is unsupported",
        "team/old.txt: The text's encoding is unknown",
        "typo: No such file",
    ] {
        assert!(errors.contains(cause), "{errors}");
    }

    let best = &passages(&stack, "HR_7731", "t").await[0];
    assert_eq!((&best["title"], &best["page"]), (&json!("Leave policy"), &json!(2)));
    let best = &passages(&stack, "D_17", "t").await[0];
    assert!(best["text"].as_str().unwrap().contains("name: Zoë\ndesk: D_17"), "{best}");
}

#[tokio::test]
async fn a_file_has_one_id_from_anywhere_and_namesakes_stay_apart() {
    let stack = Site::new().up().await;
    write(&stack, "a/docs/README.md", "First.");
    write(&stack, "b/docs/README.md", "Second.");

    assert_eq!(ingest(&stack, "a", &["docs"]).await, ["docs/README.md created"]);
    assert_eq!(ingest(&stack, "b", &["docs"]).await, ["docs/README.md created"]);
    assert_eq!(ingest(&stack, "a/docs", &["README.md"]).await, ["README.md unchanged"]);
    write(&stack, "b/docs/README.md", "Second, revised.");
    assert_eq!(
        ingest(&stack, "b/docs", &["../../a/", ".", "."]).await,
        ["../../a/docs/README.md unchanged", "./README.md replaced"]
    );
    let id = id_of(&stack.path().join("a/docs/README.md"));
    assert_eq!(stack.backend.get(&format!("/api/documents/{id}")).await.ok()["text"], "First.");
}

#[tokio::test]
async fn a_relative_link_between_files_is_followed() {
    let stack = Site::new().up().await;
    let page = "<p>Zebras are fed as <a href='../keepers/night%20shift.md'>written here</a>.";
    write(&stack, "zoo/animals/zebra.html", page);
    write(&stack, "zoo/keepers/night shift.md", "# Rota\nTwo buckets at nine.");
    ingest(&stack, "zoo/animals", &[".", "--tag", "zoo"]).await;
    ingest(&stack, "", &["zoo/keepers", "--tag", "zoo"]).await;

    let found = passages(&stack, "zebras", "zoo").await;
    let rota = found.iter().find(|passage| passage["title"] == "Rota").unwrap();
    let zebra = id_of(&stack.path().join("zoo/animals/zebra.html"));
    assert_eq!(rota["reached_from"]["document_id"], zebra);
}

#[tokio::test]
async fn prune_removes_only_the_documents_whose_files_under_the_path_are_gone() {
    let stack = Site::new().up().await;
    for path in ["docs/sub/gone.md", "docs/breaks.md", "docs/ignored.md", "docs-old/gone.md"] {
        write(&stack, path, "Some text.");
    }
    ingest(&stack, "", &["docs", "docs-old"]).await;
    let by_hand = json!({"document_id": "docs/note.md", "title": "Note", "text": "By hand."});
    stack.backend.post("/api/documents", json!({"documents": [by_hand]})).await.ok();
    let total = async || stack.backend.get("/api/documents").await.ok()["total"].as_u64().unwrap();
    let before = total().await;

    fs::remove_dir_all(stack.path().join("docs/sub")).unwrap();
    fs::remove_dir_all(stack.path().join("docs-old")).unwrap();
    write(&stack, "docs/breaks.md", "");
    write(&stack, "docs/.gitignore", "ignored.md");
    let broken = "docs/breaks.md failed The file is empty.";
    assert_eq!(ingest(&stack, "", &["docs"]).await, [broken]);
    assert_eq!(
        ingest(&stack, "", &["docs", "--prune"]).await,
        [broken, "docs/sub/gone.md removed"]
    );
    // A folder that is missing may be a disk that is not mounted.
    assert!(ingest(&stack, "", &["docs-old", "--prune"]).await[0].starts_with("docs-old failed"));
    // So may one that is empty.
    fs::create_dir(stack.path().join("docs-old")).unwrap();
    let refusal = ingest(&stack, "", &["docs-old", "--prune"]).await;
    assert!(refusal[0].contains("Nothing was pruned: 1 of its 1"), "{refusal:?}");
    assert_eq!(total().await, before - 1);
    let forced = ingest(&stack, "", &["docs-old", "--prune", "--force"]).await;
    assert_eq!(forced, ["docs-old/gone.md removed"]);
}

#[tokio::test]
async fn a_collection_has_ids_and_pruning_of_its_own_and_dropped_tags_are_told() {
    let stack = Site::new().up().await;
    stack.backend.post("/api/collections", json!({"name": "hr"})).await.ok();
    for name in ["a", "b", "c"] {
        write(&stack, &format!("docs/{name}.md"), "Some text.");
    }
    for (flags, warns) in [(&[][..], true), (&["--collection", "default"], false)] {
        let finished = stack.toolyard(&[&["ingest", "docs"], flags].concat()).run().await;
        assert_eq!(finished.stderr.contains("which everyone may read"), warns, "{finished:?}");
        finished.success();
    }
    ingest(&stack, "", &["docs", "--collection", "hr", "--tag", "pay"]).await;
    let id = id_of(&stack.path().join("docs/c.md"));
    let read = async |id: &str| stack.backend.get(&format!("/api/documents/{id}")).await;
    assert_eq!(read(&format!("hr/{id}")).await.ok()["collection"], "hr");

    fs::remove_file(stack.path().join("docs/c.md")).unwrap();
    let pruned = stack.toolyard(&["ingest", "docs", "--collection", "hr", "--prune"]).run().await;
    assert!(pruned.stderr.contains("It no longer has these tags: pay."), "{pruned:?}");
    assert!(pruned.success().contains("removed  docs/c.md"));
    assert_eq!((read(&format!("hr/{id}")).await.status, read(&id).await.status), (404, 200));
}

/// Waits until the documents of the collection `watched` have just these texts.
async fn until_stored(site: &Site, texts: &[&str]) {
    let backend = site.client("backend");
    eventually(&texts.join(" "), async || {
        let (listed, mut stored) =
            (backend.get("/api/documents?collections=watched").await, vec![]);
        for document in listed.json["documents"].as_array().into_iter().flatten() {
            let id = document["document_id"].as_str().unwrap();
            stored.push(backend.get(&format!("/api/documents/{id}")).await.json["text"].take());
        }
        stored == texts
    })
    .await;
}

#[tokio::test]
async fn a_watch_follows_saves_renames_and_deletions_but_not_a_folder_that_vanishes() {
    let stack = Site::new().up().await;
    stack.backend.post("/api/collections", json!({"name": "watched"})).await.ok();
    let rename = |from, to| fs::rename(stack.path().join(from), stack.path().join(to)).unwrap();
    write(&stack, "docs/a.md", "One.");
    write(&stack, "docs/b.md", "Two.");
    let watch =
        stack.toolyard(&["ingest", "docs", "--collection", "watched", "--watch", "--prune"]);
    let mut watch = watch.start_until("Watching").await;
    until_stored(&stack, &["One.", "Two."]).await;

    write(&stack, "saved.tmp", "Uno.");
    rename("docs/a.md", "docs/a.md~");
    rename("saved.tmp", "docs/a.md");
    write(&stack, "docs/new/deep/c.md", "Three.");
    until_stored(&stack, &["Uno.", "Two.", "Three."]).await;
    rename("docs/b.md", "docs/z.md");
    until_stored(&stack, &["Uno.", "Three.", "Two."]).await;
    let audit = stack.gateway.get("/audit?tool=add_document").await.ok();
    assert_eq!(audit["records"].as_array().unwrap().len(), 5, "{audit}");

    rename("docs", "unmounted");
    eventually("the guard", async || watch.log().contains("Nothing was pruned: 3 of its 3")).await;
    until_stored(&stack, &["Uno.", "Three.", "Two."]).await;
    fs::remove_file(stack.path().join("unmounted/z.md")).unwrap();
    rename("unmounted", "docs");
    until_stored(&stack, &["Uno.", "Three."]).await;
    assert!(watch.stop(Signal::SIGINT).await.success());
}

#[tokio::test]
async fn a_watch_outlasts_the_stack_and_without_prune_removes_nothing() {
    let mut stack = Site::new().up().await;
    stack.backend.post("/api/collections", json!({"name": "watched"})).await.ok();
    write(&stack, "docs/a.md", "One.");
    write(&stack, "docs/b.md", "Two.");
    let watch = stack.toolyard(&["ingest", "docs", "--collection", "watched", "--watch"]);
    let watch = watch.start_until("Watching").await;
    until_stored(&stack, &["One.", "Two."]).await;

    stack.process.stop(Signal::SIGTERM).await;
    fs::remove_file(stack.path().join("docs/a.md")).unwrap();
    write(&stack, "docs/b.md", "Dos.");
    eventually("the warning", async || watch.log().contains("changes will wait")).await;
    let stack = stack.site.up().await;
    until_stored(&stack, &["One.", "Dos."]).await;
    write(&stack, "docs/c.md", "Three.");
    until_stored(&stack, &["One.", "Dos.", "Three."]).await;
}

#[tokio::test]
async fn a_file_past_a_limit_fails_alone_and_names_the_limit() {
    let site = Site::new().with("TOOLYARD_PARSE_MEMORY", "32MiB");
    let stack = site.with("TOOLYARD_MAX_DOCUMENT_SIZE", "1MiB").up().await;
    write(&stack, "in/big.txt", "word ".repeat(8 << 20));
    write(&stack, "in/fine.csv", "a,b\nx,y");
    write(&stack, "in/swells.csv", format!("{},b\n{}", "a".repeat(50_000), "x,y\n".repeat(999)));

    let files = ingest(&stack, "in", &["."]).await;
    assert!(files[0].contains("TOOLYARD_MAX_DOCUMENT_SIZE"), "{files:?}");
    assert_eq!(files[1], "./fine.csv created");
    if cfg!(target_os = "linux") {
        assert!(files[2].contains("32.0 MiB of memory to parse"), "{files:?}");
    }
}

#[tokio::test]
async fn a_parser_sees_no_secret_and_its_hang_or_crash_costs_one_file() {
    let site = Site::new();
    let (script, seen) = (site.path().join("parser"), site.path().join("seen"));
    let stand_in =
        "#!/bin/sh\nexport -p >seen\ncase $2 in *Pdf*) exec sleep 600;; esac\nexit 101\n";
    write(&site, "parser", stand_in);
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    let site = site.with("TOOLYARD_PARSER", script.display()).with("NEO4J_PASSWORD", "hunter2");
    let stack = site.with("TOOLYARD_PARSE_TIMEOUT", "3s").up().await;
    for name in ["crash.docx", "fine.md", "hang.pdf"] {
        write(&stack, &format!("in/{name}"), "Some text.");
    }

    let files = ingest(&stack, "in", &["."]).await;
    assert!(files[0].contains("the parser failed on it"), "{files:?}");
    assert_eq!(files[1], "./fine.md created");
    assert!(files[2].contains("3s to parse (TOOLYARD_PARSE_TIMEOUT)"), "{files:?}");
    let seen = fs::read_to_string(seen).unwrap();
    assert!(seen.contains("RAYON_NUM_THREADS") && !seen.contains("hunter2"), "{seen}");
}

#[tokio::test]
async fn the_services_own_binary_parses_files_too() {
    let site = Site::new();
    let mut running = Vec::new();
    for service in ["mcp-knowledge", "gateway", "backend"] {
        running.push(site.serve(service).await);
    }
    write(&site, "leave.pdf", PDF);
    let url = site.client("backend").url;
    assert_eq!(ingest(&site, "", &["leave.pdf", "--url", &url]).await, ["leave.pdf created"]);
}
