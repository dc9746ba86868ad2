use std::time::Duration;

use serde_json::json;
use tokio::io::copy_bidirectional;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use toolyard_tools::ErrorKind;

use super::fixture::{Client, Fixture, MockModel};
use crate::document::{Chunk, Document, Origin};
use crate::store::Store;
use crate::store::neo4j::{Neo4jConfig, Neo4jStore};
use crate::writer::IfExists;

async fn found(client: &Client, question: &str) -> Vec<String> {
    let passages = client.query(json!({"question": question, "top_k": 3})).await;
    let mut texts: Vec<_> = passages.iter().map(|it| it["text"].as_str().unwrap().into()).collect();
    texts.sort();
    texts
}

pub(super) async fn a_search_sees_what_another_replica_did_a_moment_ago(store: &Fixture) {
    let model = MockModel::start("words", 64).await;
    let (writer, reader) =
        (store.open_with(&model.embedder).await, store.open_with(&model.embedder).await);
    let delete = |id| writer.call("delete_document", json!({"document_id": id}));
    for id in ["a", "b", "c"] {
        writer.put(id, "Note", &format!("Otters {id}."), &[]).await;
    }
    writer.put("far", "Note", "Herons.", &[]).await;
    assert_eq!(found(&reader, "otters").await, ["Otters a.", "Otters b.", "Otters c."]);

    writer.put("a", "Note", "Otters again.", &[]).await;
    delete("b").await;
    assert_eq!(found(&reader, "otters").await, ["Herons.", "Otters again.", "Otters c."]);

    // As many come as go, and one is gone before it was ever seen.
    for id in ["d", "e"] {
        writer.put(id, "Note", &format!("Otters {id}."), &[]).await;
    }
    delete("e").await;
    delete("c").await;
    assert_eq!(found(&reader, "otters").await, ["Herons.", "Otters again.", "Otters d."]);
}

pub(super) async fn a_title_that_is_an_everyday_word_links_few_passages(store: &Fixture) {
    let client = store.open_with(&MockModel::start("words", 64).await.embedder).await;
    let text: String = (0..10).map(|at| format!("# Part {at}\nUsers feed otters.\n")).collect();
    for id in 0..15 {
        client.put(&id.to_string(), "Note", &text, &[]).await;
    }
    client.put("users", "Users", "Herons.", &[]).await;

    let view = crate::rights::View::unrestricted();
    let users = client.base.summary(&view, "users").await.unwrap();
    let linking = client.base.store.linking_chunks(&view, users.revision, 1000).await.unwrap();
    assert!((1..150).contains(&linking.len()), "{}", linking.len());
    assert_eq!(client.hops(json!({"question": "Who feeds otters?"})).await, [""; 0]);
}

#[tokio::test]
async fn a_large_store_gets_a_graph_that_outlives_the_process_and_can_be_lost() {
    let (store, model) = (Fixture::sqlite().await, MockModel::start("words", 16).await);
    let client = store.open_with(&model.embedder).await;
    let document = |number: usize| {
        let chunk = |at: usize| Chunk {
            vector: (1..=16).map(|it| ((it * (number * 100 + at)) as f32).sqrt().sin()).collect(),
            ..Chunk::default()
        };
        Document {
            id: number.to_string(),
            collection: "default".into(),
            updated_at: None,
            origin: Origin::default(),
            title: "Note".into(),
            tags: Vec::new(),
            fingerprint: String::new(),
            text: String::new(),
            chunks: (0..100).map(chunk).collect(),
        }
    };
    let (stored, documents) = (client.base.model().await.unwrap(), (1..=200).map(document));
    client.base.writer.put(stored, documents.collect(), IfExists::Replace).await.unwrap();
    client.put("otters", "Note", "Otters hold hands.", &[]).await;

    let graph = store.path().join("knowledge.graph");
    for damage in [None, None, Some("not a graph")] {
        damage.inspect(|text| std::fs::write(&graph, text).unwrap());
        let client = store.open_with(&model.embedder).await;
        let finds_it = async || {
            let asked = json!({"text": "Note Otters hold hands.", "top_k": 1});
            let reply = client.call("search_similar_content", asked).await;
            assert_eq!(reply["passages"][0]["document_id"], "otters");
        };
        finds_it().await;
        let saved = async {
            while graph.metadata().map_or(0, |file| file.len()) < 1000 {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(120), saved).await.unwrap();
        finds_it().await;
    }
}

#[tokio::test]
#[ignore = "needs Neo4j"]
async fn a_neo4j_that_falls_silent_is_unavailable_until_it_answers_again() {
    let (fixture, setting) = (Fixture::neo4j().await, |name| std::env::var(name).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let config = Neo4jConfig {
        uri: format!("bolt://{}", listener.local_addr().unwrap()),
        user: setting("NEO4J_USER"),
        password: setting("NEO4J_PASSWORD").into(),
        database: None,
    };
    let (is_silent, server) = (watch::Sender::new(false), setting("NEO4J_URI"));
    let silence = is_silent.subscribe();
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let mut far = TcpStream::connect(server.trim_start_matches("bolt://")).await.unwrap();
            let mut silence = silence.clone();
            tokio::spawn(async move {
                tokio::select! {
                    biased;
                    _ = silence.wait_for(|is_silent| *is_silent) => {}
                    _ = copy_bidirectional(&mut near, &mut far) => return,
                }
                let _ = silence.wait_for(|is_silent| !is_silent).await;
            });
        }
    });
    let store = Neo4jStore::open(&config).await.unwrap();

    is_silent.send_replace(true);
    let (read, write) = tokio::join!(store.progress(), store.begin());
    for error in [read.unwrap_err(), write.err().unwrap()] {
        assert_eq!(error.kind, ErrorKind::Unavailable);
        assert!(error.message.contains("is unavailable: it has not answered"), "{error}");
    }
    is_silent.send_replace(false);
    store.progress().await.unwrap();
    fixture.erase().await;
}
