//! The knowledge service as a process: its ingest stream, crashes, outages and backups.

use std::collections::HashSet;

use futures::{Stream, StreamExt, TryStreamExt, stream};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use toolyard_proto::v1::{
    DocumentEnd, DocumentStatus, FileHeader, IngestFailureKind, IngestOutcome, IngestRequest,
    TextHeader, ingest_request::Part, ingest_response::Event,
    knowledge_service_client::KnowledgeServiceClient,
};

use crate::harness::{Proxy, Site, eventually};

const SERVICE: &str = "mcp-knowledge";
const END: Part = Part::End(DocumentEnd {});

#[tokio::test]
async fn each_streamed_document_succeeds_or_fails_alone() {
    let site = Site::new().with("TOOLYARD_MAX_DOCUMENT_SIZE", "1KiB");
    let _service = site.serve(SERVICE).await;
    let file = |name: &str| Part::File(FileHeader { name: name.into(), ..FileHeader::default() });
    // The pieces part in the middle of a character.
    let note = || [file("note.md"), content(b"# Caf\xc3"), content(b"\xa9\nOpen daily."), END];
    let large = [file("large.md"), content(&[b'a'; 1000]), content(&[b'a'; 25]), END];
    let program = [file("run.exe"), content(b"\0\x01"), END];
    let parts = note().into_iter().chain(large).chain(program).chain(note());

    let statuses: Vec<_> = ingest(&site, parts.collect()).await.try_collect().await.unwrap();
    let outcomes: Vec<_> = statuses.iter().map(DocumentStatus::outcome).collect();
    let failed = IngestOutcome::Failed;
    assert_eq!(outcomes, [IngestOutcome::Created, failed, failed, IngestOutcome::Unchanged]);
    assert_eq!((statuses[0].title.as_str(), statuses[0].chunks), ("Café", 1));
    let failures: Vec<_> =
        statuses.iter().filter_map(|s| Some(s.failure.as_ref()?.kind())).collect();
    assert_eq!(failures, [IngestFailureKind::TooLarge, IngestFailureKind::Invalid]);

    let broken_off = ingest(&site, vec![file("note.md"), content(b"Half")]).await;
    broken_off.try_collect::<Vec<_>>().await.unwrap_err();
    let kept = site.client(SERVICE).call("get_document", json!({"document_id": "note.md"})).await;
    assert_eq!(kept.ok()["text"], "# Café\nOpen daily.");
}

#[tokio::test]
async fn a_kill_leaves_every_document_whole() {
    kill_during_ingests(Site::new()).await;
}

#[tokio::test]
#[ignore = "needs Neo4j"]
async fn a_kill_leaves_every_document_whole_in_neo4j() {
    kill_during_ingests(Site::new().with_neo4j()).await;
}

#[tokio::test]
#[ignore = "needs Neo4j"]
async fn health_shows_a_neo4j_outage_and_the_service_recovers() {
    let proxy = Proxy::to(neo4j_setting("NEO4J_URI").replace("bolt://", "")).await;
    let site = Site::new().with_neo4j().with("NEO4J_URI", format!("bolt://{}", proxy.address));
    let (_service, client) = (site.serve(SERVICE).await, site.client(SERVICE));
    let add = || client.call("add_document", json!({"title": "Outage", "text": "It came back."}));

    proxy.set_up(false);
    eventually("an unhealthy service", async || client.get("/health").await.status == 503).await;
    assert_eq!(client.get("/health").await.json["checks"]["neo4j"]["status"], "unhealthy");
    add().await.assert_problem(503, "Neo4j");

    proxy.set_up(true);
    assert_eq!(client.get("/health").await.status, 200);
    let id = add().await.ok()["document_id"].clone();
    client.call("delete_document", json!({ "document_id": id })).await.ok();
}

#[tokio::test]
async fn an_unreachable_graph_store_is_an_error_and_no_reason_to_use_sqlite() {
    let site = Site::new();
    let unused = format!("bolt://127.0.0.1:{}", site.port("mcp-math"));
    let error = site.program(SERVICE, &[]).with("NEO4J_URI", &unused).run().await.failure();
    assert!(error.contains(&format!("Neo4j at {unused} (NEO4J_URI) is unavailable")), "{error}");
    assert!(!site.path().join("data/knowledge.db").exists());
}

#[tokio::test]
async fn a_backup_of_a_running_service_restores_elsewhere() {
    let (old, new) = (Site::new().with("TOOLYARD_SAMPLES", true), Site::new());
    let backup = old.path().join("backup.jsonl");
    let backup = backup.to_str().unwrap();
    let _services = (old.serve(SERVICE).await, new.serve(SERVICE).await);

    assert_eq!(old.toolyard(&["export", backup]).run().await.success(), "Documents exported: 5\n");
    assert_eq!(new.toolyard(&["import", backup]).run().await.success(), "Documents imported: 5\n");
    assert_eq!(new.toolyard(&["reindex"]).run().await.success(), "Documents reindexed: 0\n");
    let question = json!({"question": "When is the on-call handover?"});
    let answer = async |site: &Site| {
        site.client(SERVICE).call("query_knowledge_base", question.clone()).await.ok()
    };
    assert_eq!(answer(&new).await, answer(&old).await);
}

/// Each round replaces every document with a new version, and is killed at another point.
async fn kill_during_ingests(site: Site) {
    const DOCUMENTS: usize = 8;
    const SECTIONS: usize = 10;
    let text = |version: usize| -> String {
        (0..SECTIONS).map(|section| format!("# Part {section}\nVersion {version}\n")).collect()
    };
    let id = |number: usize| format!("crash-{number}");
    let client = site.client(SERVICE);
    let mut service = site.serve(SERVICE).await;
    for (version, acknowledged) in [DOCUMENTS, 1, 3, 2].into_iter().enumerate() {
        let documents = (0..DOCUMENTS).flat_map(|number| {
            let header = TextHeader {
                document_id: id(number),
                title: "Crash".into(),
                tags: vec![id(number)],
                ..TextHeader::default()
            };
            [Part::Text(header), content(text(version).as_bytes()), END]
        });
        let mut events = Box::pin(events(&site, documents.collect()).await);
        let mut statuses = 0;
        while statuses < acknowledged {
            statuses +=
                usize::from(matches!(events.next().await.unwrap().unwrap(), Event::Status(_)));
        }
        // The next document's progress comes just before it is written.
        events.next().await;
        tokio::time::sleep(std::time::Duration::from_millis(2) * version as u32).await;
        service.stop(Signal::SIGKILL).await;
        service = site.serve(SERVICE).await;

        for number in 0..DOCUMENTS {
            let stored = client.call("get_document", json!({"document_id": id(number)})).await.ok();
            let found = (0..=version).find(|version| stored["text"] == text(*version)).unwrap();
            assert!(number >= acknowledged || found == version, "an acknowledged write was lost");
            let search = json!({"question": "version", "tags": [id(number)], "top_k": 100});
            let reply = client.call("query_knowledge_base", search).await.ok();
            let passages: &Vec<Value> = reply["passages"].as_array().unwrap();
            let texts: HashSet<_> =
                passages.iter().map(|passage| passage["text"].clone()).collect();
            assert_eq!(
                (passages.len(), texts),
                (SECTIONS, [json!(format!("Version {found}"))].into())
            );
        }
    }
    for number in 0..DOCUMENTS {
        client.call("delete_document", json!({"document_id": id(number)})).await.ok();
    }
}

async fn ingest(
    site: &Site,
    parts: Vec<Part>,
) -> impl Stream<Item = tonic::Result<DocumentStatus>> {
    events(site, parts).await.try_filter_map(async |event| match event {
        Event::Status(status) => Ok(Some(status)),
        Event::Progress(_) => Ok(None),
    })
}

async fn events(site: &Site, parts: Vec<Part>) -> impl Stream<Item = tonic::Result<Event>> {
    let address = format!("http://127.0.0.1:{}", site.port(SERVICE) + 10_000);
    let requests = stream::iter(parts).map(|part| IngestRequest { part: Some(part) });
    let replies = KnowledgeServiceClient::connect(address).await.unwrap().ingest(requests).await;
    replies.unwrap().into_inner().map_ok(|reply| reply.event.unwrap())
}

fn content(bytes: &[u8]) -> Part {
    Part::Content(bytes.to_vec().into())
}

fn neo4j_setting(name: &str) -> String {
    std::env::var(name).expect("run this under scripts/with-neo4j.sh")
}
