//! `toolyard collection`, and what chat says of a collection's documents.

use std::{
    collections::BTreeMap,
    fs,
    sync::{Arc, Mutex},
};

use axum::{
    http::{HeaderMap, StatusCode, Uri},
    response::{Html, IntoResponse},
};
use serde_json::{Value, json};

use crate::harness::{Launch, Locked, Site, serve_mock};

const TOKEN: &str = "the-sites-token";

/// A site whose front page links to the others, and which wants [`TOKEN`].
struct Web {
    url: String,
    pages: Arc<Mutex<BTreeMap<String, String>>>,
}

impl Web {
    fn serve(pages: &[(&str, &str)]) -> Self {
        let pages = pages.iter().map(|(name, text)| (name.to_string(), text.to_string()));
        let pages = Arc::new(Mutex::new(pages.collect::<BTreeMap<_, _>>()));
        let served = pages.clone();
        let answer = async move |uri: Uri, headers: HeaderMap| {
            let pages = served.lock().unwrap();
            let is_known =
                headers.get("authorization").is_some_and(|it| *it == format!("Bearer {TOKEN}"));
            match (uri.path().strip_prefix("/help/"), is_known) {
                (Some(_), false) => StatusCode::UNAUTHORIZED.into_response(),
                (Some(""), _) => {
                    let links = pages.keys().map(|name| format!("<a href='{name}'>more</a> "));
                    Html(format!("<h1>Help</h1>{}", links.collect::<String>())).into_response()
                }
                (Some(name), _) if name.ends_with(".pdf") => {
                    ([("content-type", "application/pdf")], pages[name].clone()).into_response()
                }
                (Some(name), _) if pages.contains_key(name) => {
                    Html(format!("<h1>{name}</h1><p>{}", pages[name])).into_response()
                }
                _ => StatusCode::NOT_FOUND.into_response(),
            }
        };
        Self { url: serve_mock(axum::Router::new().fallback(answer)) + "/help/", pages }
    }

    async fn add_to(&self, site: &Site) -> String {
        let add = format!("add help --web {} --secret-env HELP_TOKEN", self.url);
        collection(site, &add).with("HELP_TOKEN", TOKEN).run().await.success()
    }
}

fn collection(site: &Site, line: &str) -> Launch {
    site.toolyard(&["collection"].into_iter().chain(line.split(' ')).collect::<Vec<_>>())
}

async fn as_json(site: &Site, line: &str) -> Value {
    let printed = collection(site, &format!("{line} --json")).run().await.success();
    serde_json::from_str(&printed).unwrap()
}

#[track_caller]
fn assert_shows(printed: &str, phrases: &[&str]) {
    let words = printed.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(words.contains(phrase), "no {phrase:?} in:\n{printed}");
    }
}

#[tokio::test]
async fn a_collection_is_added_changed_and_removed() {
    let stack = Site::new().up().await;
    let run = async |line| collection(&stack, line).run().await;
    let added = run("add hr --description Pay\u{1b}[2J --reader group:hr --reader group:pay").await;
    assert_shows(
        &added.success(),
        &[r"Pay\u001b[2J", "readers group:hr, group:pay", "only admins"],
    );

    let changed = as_json(&stack, "set hr --writer group:leads").await;
    assert_eq!(changed["readers"], json!(["group:hr", "group:pay"]));
    assert_eq!(changed["writers"], json!(["group:leads"]));
    assert_eq!(as_json(&stack, "set hr --no-readers").await["readers"], json!([]));
    assert_eq!(as_json(&stack, "list").await["collections"][1]["name"], "hr");

    for (line, cause) in [
        ("add hr", "hr"),
        ("add HR", "lower-case"),
        ("add new --reader ann", "group:NAME"),
        ("add new --every 1h", "--git"),
        ("add new --source {\"kind\":\"web\"} --branch main", "--branch is only for a git source"),
        ("add new --source {kind}", "not valid JSON"),
        ("add new --source missing.json", "no file"),
        ("add new --source {\"kind\":\"git\"} --secret-env UNSET", "is not set"),
        ("set hr", "Name what to change"),
        ("show nowhere", "no collection named"),
        ("sync hr", "has no source"),
    ] {
        assert_shows(&run(line).await.failure(), &[cause]);
    }

    let note = json!({"title": "Pay", "text": "It comes on the 25th.", "collection": "hr"});
    stack.backend.call("add_document", note).await.ok();
    assert_shows(&run("list").await.success(), &["hr 1"]);
    assert_shows(&run("remove hr").await.failure(), &["force"]);
    assert_eq!(run("remove hr --force").await.success(), "Removed hr.\n");
    assert!(!run("list").await.success().contains("hr"));
}

#[tokio::test]
async fn a_sync_is_followed_to_its_outcome() {
    let stack = Site::new().up().await;
    let run = async |line: &str| collection(&stack, line).run().await;
    let texts = ["a", "b", "c", "d", "e"].map(|name| (name, "Some text."));
    let web = Web::serve(&[&texts[..], &[("cut.pdf", "%PDF-1.7 and no more")]].concat());
    let added = web.add_to(&stack).await;
    assert_shows(&added, &["source web", "succeeded", "6 created", "cut.pdf: The file is corrupt"]);
    assert!(!added.contains(TOKEN), "{added}");
    assert_shows(&run("list").await.success(), &["help 6 web idle 20"]);

    // The secret and the address stay.
    let changed = as_json(&stack, "set help --every 1d --max-pages 50").await;
    assert_eq!(changed["source"]["url"], web.url);
    assert_eq!(changed["sync"]["last"]["unchanged"], 6, "{changed}");
    assert_eq!(as_json(&stack, "set help --every never").await["sync"]["next_at"], Value::Null);

    web.pages.lock().unwrap().clear();
    assert_shows(&run("sync help").await.failure(), &["was held", "sync help --confirm"]);
    assert_shows(&run("show help").await.success(), &["state held", "5 held"]);
    assert_shows(&run("sync help --confirm").await.success(), &["documents 1", "5 removed"]);

    fs::write(stack.path().join("token"), "a-wrong-token\n").unwrap();
    assert_shows(&run("set help --secret-file token").await.failure(), &["The sync failed", "401"]);
    assert_shows(&run("sync help --no-wait").await.success(), &["name help"]);
    assert_eq!(as_json(&stack, "set help --no-source").await.get("sync"), None);
}

#[tokio::test]
async fn a_reader_sees_a_collection_but_cannot_ingest_into_it() {
    let stack = Locked::up(Site::new()).await;
    for line in ["add news --reader everyone", "add hr"] {
        collection(&stack, line).with("TOOLYARD_API_KEY", &stack.admin_token).run().await.success();
    }
    let key = stack.key(&["write"]).await;
    let listed = collection(&stack, "list").with("TOOLYARD_API_KEY", &key).run().await.success();
    assert!(listed.contains("news") && !listed.contains("hr"), "{listed}");

    fs::write(stack.path().join("a.md"), "Some text.").unwrap();
    for (name, cause) in [("news", "but not change it"), ("hr", "no collection named")] {
        let ingest = stack.toolyard(&["ingest", "a.md", "--collection", name]);
        let finished = ingest.with("TOOLYARD_API_KEY", &key).run().await;
        assert_eq!((&*finished.stdout, finished.stderr.lines().count()), ("", 1), "{finished:?}");
        assert_shows(&finished.failure(), &[cause]);
    }
}

#[tokio::test]
async fn a_citation_leads_to_the_original_and_quotes_it_as_written() {
    let stack = Site::new().up().await;
    let web = Web::serve(&[("Ferry", "A ticket for the island ferry costs 8*1.5*20 euros.")]);
    web.add_to(&stack).await;
    let (question, url) =
        ("What does a ticket for the island ferry cost?", format!("{}Ferry", web.url));

    let reply = stack.backend.post("/api/chat", json!({"message": question})).await.ok();
    let source = &reply["sources"][0];
    assert_eq!([&source["url"], &source["collection"], &source["format"]], [&*url, "help", "text"]);
    assert!(source["updated_at"].is_string(), "{source}");
    assert_shows(
        &stack.toolyard(&["ask", question]).run().await.success(),
        &["8*1.5*20 euros", &url],
    );

    let messages = json!([{"role": "user", "content": question}]);
    for stream in [false, true] {
        let request = json!({"model": "toolyard", "messages": messages, "stream": stream});
        let sent = stack.backend.post("/v1/chat/completions", request).await.text;
        assert_shows(&sent, &[r"8\\*1.5\\*20 euros", &format!("1. [Ferry]({url})")]);
    }
}

#[tokio::test]
async fn the_planner_says_what_has_changed() {
    let stack = Site::new().up().await;
    let ask = async |message: &str| {
        let reply = stack.backend.post("/api/chat", json!({"message": message})).await.ok();
        reply["response"].as_str().unwrap().to_owned()
    };
    collection(&stack, "add hr").run().await.success();
    for title in ["Allowances", "Bonuses"] {
        let note = json!({"title": title, "text": "They are paid in May.", "collection": "hr"});
        stack.backend.call("add_document", note).await.ok();
    }

    let answer = ask("What changed in hr in the last 3 days?").await;
    let lines: Vec<_> = answer.lines().collect();
    assert!(lines[0].starts_with("2 documents were added or changed in hr since"), "{answer}");
    assert!(
        lines[1].ends_with(" Bonuses (hr)") && lines[2].ends_with(" Allowances (hr)"),
        "{answer}"
    );
    assert_shows(&ask("What's new since yesterday?").await, &["Bonuses", "Team handbook"]);
    assert_shows(&ask("What changed since 2999-01-01?").await, &["No document"]);
    assert!(!ask("What changed in on-call this week?").await.contains("no collection"));

    for message in [
        "What documents are available?",
        "Open document team-handbook",
        "Add a document titled 'Mugs' with the text 'Wash them.'",
    ] {
        let answer = ask(message).await;
        assert!(answer.contains("document id: "), "{answer}");
        assert!(!answer.contains("format:") && !answer.contains("collection: default"), "{answer}");
    }
}
