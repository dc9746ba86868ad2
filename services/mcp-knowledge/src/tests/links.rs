use serde_json::{Value, json};

use super::fixture::{Client, Fixture};

const DOCUMENTS: [(&str, &str, &str); 4] = [
    ("ops/pager.md", "Pager", "Quokka alerts go to Blue Heron Works. See [this](../hr/pay.md#x)."),
    ("works", "Blue Heron Works (team)", "They sit on the third floor."),
    ("bird", "Blue Heron", "A wading animal."),
    ("hr/pay.md", "Salaries", "Money arrives monthly."),
];

fn question() -> Value {
    json!({"question": "Who gets quokka alerts?", "top_k": 100})
}

async fn put_all(client: &Client, order: [usize; 4]) {
    for (id, title, text) in order.map(|index| DOCUMENTS[index]) {
        client.put(id, title, text, &[]).await;
    }
}

pub(super) async fn links_are_right_in_any_order(store: &Fixture) {
    let client = store.open().await;
    for order in [[0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 3, 1], [1, 0, 2, 3]] {
        put_all(&client, order).await;
        let hops = client.hops(question()).await;
        assert_eq!(hops, ["ops/pager.md > hr/pay.md", "ops/pager.md > works"], "{order:?}");
        for (id, ..) in DOCUMENTS {
            client.base.delete(None, id).await.unwrap();
        }
    }
}

/// An import writes them all in one transaction.
pub(super) async fn imported_documents_link_to_each_other(store: &Fixture) {
    let origin = Fixture::sqlite().await;
    let source = origin.open().await;
    put_all(&source, [0, 1, 2, 3]).await;
    source.put("zoo", "Zoo", "Quokka alerts cost us Salaries.", &[]).await;
    let (embedder, mut export) = (&source.base.embedder, Vec::new());
    origin.service(embedder).export(&mut export, |_| {}).await.unwrap();

    let client = store.open().await;
    client.put("bird", "Blue Heron Works", "The import gives this title to another.", &[]).await;
    store.service(embedder).import(export.as_slice(), |_| {}).await.unwrap();
    for (id, ..) in DOCUMENTS {
        let read = json!({"document_id": id, "links": true});
        let imported = client.call("get_document", read.clone()).await;
        assert_eq!(imported, source.call("get_document", read).await);
    }
    assert!(client.hops(question()).await.contains(&"ops/pager.md > works".into()));
}

pub(super) async fn links_follow_updates_and_deletes(store: &Fixture) {
    let client = store.open().await;
    put_all(&client, [0, 1, 2, 3]).await;

    client.put("works", "Blue Heron Works", "They moved upstairs.", &[]).await;
    client.base.delete(None, "hr/pay.md").await.unwrap();
    assert_eq!(client.hops(question()).await, ["ops/pager.md > works"]);

    client.put("works", "Red Kite Works", "They moved upstairs.", &[]).await;
    client.put("hr/pay.md", "Wages", "Money arrives weekly.", &[]).await;
    assert_eq!(client.hops(question()).await, ["ops/pager.md > bird", "ops/pager.md > hr/pay.md"]);

    client.put("ops/pager.md", "Pager", "Quokka alerts go to red kite works.", &[]).await;
    assert_eq!(client.hops(question()).await, ["ops/pager.md > works"]);
}

pub(super) async fn a_document_lists_the_links_that_a_search_follows(store: &Fixture) {
    let client = store.open().await;
    put_all(&client, [0, 1, 2, 3]).await;
    client.put("hr/pay.md", "Salaries", "See [the pager](../ops/pager.md).", &[]).await;
    let links = async |id: &str| {
        let arguments = json!({"document_id": id, "links": true});
        client.call("get_document", arguments).await["links"].take()
    };
    assert_eq!(
        links("ops/pager.md").await,
        json!([
            {"document_id": "hr/pay.md", "title": "Salaries", "direction": "both"},
            {"document_id": "works", "title": "Blue Heron Works (team)", "direction": "out"},
        ])
    );
    assert_eq!(
        links("works").await,
        json!([{"document_id": "ops/pager.md", "title": "Pager", "direction": "in"}])
    );
    assert_eq!(links("bird").await, json!([]), "the longer title hides this one");
}

pub(super) async fn generic_and_much_mentioned_titles_are_not_followed(store: &Fixture) {
    let client = store.open().await;
    for title in ["Introduction", "Index", "Acme"] {
        client.put(title, title, "Bread needs yeast.", &[]).await;
    }
    client
        .put("pager", "Pager", "Introduction: quokka alerts are in the Index at Acme.", &[])
        .await;
    assert_eq!(client.hops(question()).await, ["pager > Acme"]);

    for n in 0..11 {
        client.put(&format!("memo{n}"), "Memo", "Lunch at Acme is free.", &[]).await;
    }
    assert_eq!(client.hops(question()).await, [""; 0]);
}

pub(super) async fn a_link_does_not_lead_out_of_a_tag_filter(store: &Fixture) {
    let client = store.open().await;
    for (id, title, text) in DOCUMENTS {
        client.put(id, title, text, &[if id == "hr/pay.md" { "private" } else { "open" }]).await;
    }
    let question = json!({"question": "Who gets quokka alerts?", "tags": ["open"]});
    assert_eq!(client.hops(question).await, ["ops/pager.md > works"]);
}

pub(super) async fn replicas_that_write_at_once_miss_no_mention(store: &Fixture) {
    let (one, two) = (store.open().await, store.open().await);
    for name in ["Alder", "Birch", "Cedar", "Damson", "Elm"] {
        let text = format!("Quokka alerts go to {name}.");
        tokio::join!(one.put("pager", "Pager", &text, &[]), two.put(name, name, "A tree.", &[]));
        assert_eq!(two.hops(question()).await, [format!("pager > {name}")]);
    }
}
