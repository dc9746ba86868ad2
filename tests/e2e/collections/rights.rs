//! Random collections, groups and links: a caller gets all that they may read, and nothing else.

use std::collections::BTreeSet;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use reqwest::Method;
use serde_json::{Value, json};

use super::ids;
use crate::harness::{Client, Locked, Site};

const PEOPLE: [&str; 3] = ["ana", "ben", "cai"];
const GROUPS: [&str; 3] = ["red", "green", "blue"];
const COLLECTIONS: usize = 4;
const DOCUMENTS: usize = 10;
const ROUNDS: u64 = 3;

struct Person {
    /// Every reader and writer that stands for them.
    names: Vec<String>,
    backend: Client,
    gateway: Client,
}

struct Shelf {
    name: String,
    readers: Vec<String>,
    writers: Vec<String>,
}

struct Document {
    id: String,
    /// A word that is in its title, its text and its tags, and in no other document's.
    word: String,
    shelf: usize,
    links_to: usize,
}

#[tokio::test]
async fn callers_get_what_they_may_read_and_nothing_else() {
    try_random_rights(Site::new()).await;
}

#[tokio::test]
#[ignore = "needs Neo4j"]
async fn callers_get_what_they_may_read_and_nothing_else_in_neo4j() {
    try_random_rights(Site::new().with_neo4j()).await;
}

async fn try_random_rights(site: Site) {
    let stack = Locked::up(site.with("TOOLYARD_RERANK_MODEL", "none")).await;
    let admin = stack.clients(&stack.admin_token).0;
    let mut hidden_and_seen = (0, 0);
    for seed in 0..ROUNDS {
        let random = &mut StdRng::seed_from_u64(seed);
        let people = add_people(&stack, seed, random).await;
        let shelves = add_shelves(&admin, &people, seed, random).await;
        let documents = add_documents(&admin, &shelves, random).await;
        for person in &people {
            let may_read = |it: &&Document| person.may_read(&shelves[it.shelf]);
            let (seen, hidden): (Vec<_>, Vec<_>) = documents.iter().partition(may_read);
            hidden_and_seen = (hidden_and_seen.0 + hidden.len(), hidden_and_seen.1 + seen.len());
            person.finds_all(&seen, &documents, &shelves).await;
            person.finds_none(&hidden, &shelves).await;
        }
        for shelf in &shelves {
            admin.delete(&format!("/api/collections/{}?force=true", shelf.name)).await.ok();
        }
    }
    assert!(hidden_and_seen.0 >= 20 && hidden_and_seen.1 >= 20, "{hidden_and_seen:?}");
}

async fn add_people(stack: &Locked, seed: u64, random: &mut StdRng) -> Vec<Person> {
    let mut people = Vec::new();
    for name in PEOPLE {
        let id = format!("{name}{seed}");
        let groups: Vec<_> = GROUPS.into_iter().filter(|_| random.random_bool(0.4)).collect();
        let key = stack.add_person(&id, json!({"groups": groups, "scopes": ["write"]})).await;
        let groups = groups.iter().map(|group| format!("group:{group}"));
        let names = [format!("person:{id}"), "everyone".to_owned()].into_iter().chain(groups);
        let (backend, gateway) = stack.clients(&key);
        people.push(Person { names: names.collect(), backend, gateway });
    }
    people
}

async fn add_shelves(
    admin: &Client,
    people: &[Person],
    seed: u64,
    random: &mut StdRng,
) -> Vec<Shelf> {
    let members: BTreeSet<_> = people.iter().flat_map(|person| person.names.clone()).collect();
    let mut shelves = Vec::new();
    for number in 0..COLLECTIONS {
        let mut some =
            |share| Vec::from_iter(members.iter().filter(|_| random.random_bool(share)).cloned());
        let shelf = Shelf {
            name: format!("shelf-{seed}-{number}"),
            readers: some(0.15),
            writers: some(0.1),
        };
        let Shelf { name, readers, writers } = &shelf;
        admin
            .post("/api/collections", json!({"name": name, "readers": readers, "writers": writers}))
            .await
            .ok();
        shelves.push(shelf);
    }
    shelves
}

async fn add_documents(admin: &Client, shelves: &[Shelf], random: &mut StdRng) -> Vec<Document> {
    let syllables = ["ba", "ke", "lo", "mu", "ri", "so", "ta", "vi", "zu"];
    let mut documents = Vec::new();
    for number in 0..DOCUMENTS {
        let word = (0..6).map(|_| *syllables.choose(random).unwrap()).collect::<String>() + "k";
        let (shelf, step) =
            (random.random_range(0..COLLECTIONS), random.random_range(1..DOCUMENTS));
        documents.push(Document {
            id: format!("note-{number}"),
            word,
            shelf,
            links_to: (number + step) % DOCUMENTS,
        });
    }
    let upload = |Document { id, word, shelf, links_to }: &Document| {
        let text = format!("The harbour password is {word}. See [more](note-{links_to}).");
        let (title, collection) = (format!("About {word}"), &shelves[*shelf].name);
        json!({"document_id": id, "title": title, "text": text, "tags": [word, "note"], "collection": collection})
    };
    let batch = json!({"documents": documents.iter().map(upload).collect::<Vec<_>>()});
    assert_eq!(admin.post("/api/documents", batch).await.ok()["failed"], 0);
    documents
}

impl Person {
    fn may_write(&self, shelf: &Shelf) -> bool {
        shelf.writers.iter().any(|member| self.names.contains(member))
    }

    fn may_read(&self, shelf: &Shelf) -> bool {
        self.may_write(shelf) || shelf.readers.iter().any(|member| self.names.contains(member))
    }

    async fn resource(&self, id: &str) -> Value {
        self.gateway
            .rpc("/mcp", "resources/read", json!({"uri": format!("toolyard://documents/{id}")}))
            .await
    }

    async fn finds_all(&self, seen: &[&Document], all: &[Document], shelves: &[Shelf]) {
        let expected: BTreeSet<_> = seen.iter().map(|it| it.id.clone()).collect();
        let listed = self.backend.get("/api/documents?tags=note").await.ok();
        assert_eq!(BTreeSet::from_iter(ids(&listed["documents"])), expected);
        assert_eq!(listed["total"], seen.len());
        for (tool, field) in
            [("query_knowledge_base", "question"), ("search_similar_content", "text")]
        {
            let found = self
                .gateway
                .call(tool, json!({field: "harbour password", "top_k": 100}))
                .await
                .ok();
            let notes = ids(&found["passages"]).into_iter().filter(|id| id.starts_with("note-"));
            assert_eq!(BTreeSet::from_iter(notes), expected);
        }
        let collections = self.backend.get("/api/collections").await.ok();
        assert_eq!(collections["total"], 1 + shelves.iter().filter(|it| self.may_read(it)).count());
        let resources = self.gateway.rpc("/mcp", "resources/list", json!({})).await.to_string();

        for document in seen {
            let Document { id, word, .. } = document;
            assert!(resources.contains(word) && self.resource(id).await.to_string().contains(word));
            let mistyped = json!({"question": word.replacen('k', "kk", 1)});
            assert_eq!(
                self.gateway.call("query_knowledge_base", mistyped).await.ok()["passages"][0]["document_id"],
                **id
            );
            let is_linked = |other: &&&Document| {
                all[document.links_to].id == other.id || all[other.links_to].id == *id
            };
            let links =
                self.backend.get(&format!("/api/documents/{id}?links=true")).await.ok()["links"]
                    .take();
            assert_eq!(
                ids(&links),
                Vec::from_iter(seen.iter().filter(is_linked).map(|it| it.id.clone()))
            );
            if !self.may_write(&shelves[document.shelf]) {
                self.backend
                    .delete(&format!("/api/documents/{id}"))
                    .await
                    .assert_problem(403, "not change");
            }
        }
    }

    async fn finds_none(&self, hidden: &[&Document], shelves: &[Shelf]) {
        let mut replies = vec![
            self.backend.get("/api/documents").await.text,
            self.backend.get("/api/collections").await.text,
            self.gateway.rpc("/mcp/all", "resources/list", json!({})).await.to_string(),
            self.gateway
                .call("query_knowledge_base", json!({"question": "harbour password", "top_k": 100}))
                .await
                .text,
            self.gateway.call("list_documents", json!({"collections": ["none"]})).await.text,
        ];
        for message in ["What is the harbour password?", "What documents are available?"] {
            replies.push(
                self.backend.post("/api/chat", json!({"message": message})).await.ok().to_string(),
            );
        }
        for Document { id, word, shelf, .. } in hidden {
            // Each differs from the word by a letter, so that no echo of the request counts as a leak.
            for near in [word.replacen('k', "kk", 1), word[..word.len() - 1].to_owned()] {
                replies.push(
                    self.gateway.call("query_knowledge_base", json!({"question": near})).await.text,
                );
            }
            let shelf = &shelves[*shelf].name;
            assert_eq!(
                self.ask_about(id, shelf, word).await,
                self.ask_about("note-x", "shelf-x", "nothing").await
            );
            let taken =
                json!({"documents": [{"document_id": id, "title": "Mine", "text": "Mine now."}]});
            let refusal = self.backend.post("/api/documents", taken).await;
            refusal.assert_problem(409, "cannot be used");
            replies.push(refusal.text);
        }
        for (reply, document) in
            replies.iter().flat_map(|reply| hidden.iter().map(move |it| (reply, it)))
        {
            assert!(
                !reply.contains(&document.word) && !reply.contains(&shelves[document.shelf].name),
                "{reply}"
            );
        }
    }

    /// What every way of naming a document, a collection or a tag answers, with those names left out.
    async fn ask_about(&self, id: &str, shelf: &str, tag: &str) -> Vec<String> {
        let (document, collection) =
            (format!("/api/documents/{id}"), format!("/api/collections/{shelf}"));
        let note = json!({"title": "Mine", "text": "Mine.", "collection": shelf});
        let replies = [
            self.backend.get(&document).await,
            self.backend.delete(&document).await,
            self.backend.get(&collection).await,
            self.backend.send(Method::PATCH, &collection, json!({})).await,
            self.backend.post(&format!("{collection}/sync"), json!({})).await,
            self.backend.get(&format!("/api/documents?collections={shelf}")).await,
            self.backend.get(&format!("/api/documents?tags={tag}")).await,
            self.gateway.call("add_document", note).await,
            self.gateway.call("search_similar_content", json!({"text": "a", "tags": [tag]})).await,
        ];
        let replies = replies.iter().map(|reply| {
            format!("{} {} {}", reply.status, reply.json["detail"], reply.json["total"])
        });
        let replies = replies.chain([self.resource(id).await.to_string()]);
        replies.map(|reply| reply.replace(id, "ID").replace(shelf, "NAME")).collect()
    }
}
