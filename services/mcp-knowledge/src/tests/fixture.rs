//! An empty store, and the knowledge base on it as its callers see it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::http::StatusCode;
use axum::{Json, Router};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::{Mutex, MutexGuard};
use toolyard_retrieval::{Embedder, Endpoint, ModelSource, Reranker, text};
use toolyard_runtime::{Service, Settings};
use toolyard_tools::{CallContext, LocalTools, ToolError, Toolset};

use crate::base::KnowledgeBase;
use crate::ingest::{Source, Stored, Submission};
use crate::rights::Writable;
use crate::writer::IfExists;
use crate::{Knowledge, tools};

const ERASE: &str = "MATCH (n) WHERE labels(n)[0] STARTS WITH 'Toolyard' DETACH DELETE n";

static LOCAL_MODEL: LazyLock<Embedder> =
    LazyLock::new(|| Embedder::local(ModelSource::from_settings(&Settings::from_env())));
/// Neo4j's community edition has one database, so its cases take turns.
static NEO4J_TURN: Mutex<()> = Mutex::const_new(());

pub(super) struct Fixture {
    folder: TempDir,
    searches_in_neo4j: bool,
    neo4j: Option<(neo4rs::Graph, MutexGuard<'static, ()>)>,
}

pub(super) struct Client {
    pub base: Arc<KnowledgeBase>,
    pub tools: LocalTools<KnowledgeBase>,
}

/// An embeddings endpoint that counts words, and that can be made to fail.
pub(super) struct MockModel {
    pub embedder: Embedder,
    pub requests_left: Arc<AtomicUsize>,
}

impl Fixture {
    pub(super) async fn sqlite() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), searches_in_neo4j: false, neo4j: None }
    }

    pub(super) async fn neo4j() -> Self {
        let turn = NEO4J_TURN.lock().await;
        let setting = |name| std::env::var(name).expect("run this under scripts/with-neo4j.sh");
        let config = neo4rs::ConfigBuilder::new()
            .uri(setting("NEO4J_URI"))
            .user(setting("NEO4J_USER"))
            .password(setting("NEO4J_PASSWORD"))
            // A new server on a busy machine is slow to plan its first query.
            .connection_timeout(Duration::from_secs(300));
        let graph = neo4rs::Graph::connect(config.build().unwrap()).unwrap();
        let in_use =
            "RETURN EXISTS { (:ToolyardDocument) } AND NOT EXISTS { (:ToolyardTestData) } AS used";
        let in_use = graph.execute(in_use).await.unwrap().single().await.unwrap();
        assert!(
            !in_use.get::<bool>("used").unwrap(),
            "this Neo4j holds documents that tests would erase"
        );
        graph.run(ERASE).await.unwrap();
        // It marks what a failed case leaves behind as safe to erase.
        graph.run("CREATE (:ToolyardTestData)").await.unwrap();
        Self { neo4j: Some((graph, turn)), ..Self::sqlite().await }
    }

    pub(super) fn searching_in_neo4j(self) -> Self {
        Self { searches_in_neo4j: true, ..self }
    }

    pub(super) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Leaves Neo4j empty for the end-to-end tests.
    pub(super) async fn erase(self) {
        let (graph, _turn) = self.neo4j.unwrap();
        graph.run(ERASE).await.unwrap();
    }

    pub(super) fn service(&self, embedder: &Embedder) -> Knowledge {
        let settings =
            if self.neo4j.is_some() { Settings::from_env() } else { Settings::default() };
        let settings = settings.with("TOOLYARD_DATA_DIR", self.folder.path().display());
        let settings = settings.with("TOOLYARD_SEARCH_IN_NEO4J", self.searches_in_neo4j);
        settings.shared(|| embedder.clone());
        settings.shared(Reranker::default);
        Knowledge::configure(&settings)
    }

    /// A replica with the real model.
    pub(super) async fn open(&self) -> Client {
        self.open_with(&LOCAL_MODEL).await
    }

    /// A replica with a reranker too. It is its own, since a shared one would give way to other cases.
    pub(super) async fn open_reranking(&self) -> Client {
        let base = self.service(&LOCAL_MODEL).open().await.unwrap();
        let reranker = Reranker::from_settings(&Settings::from_env());
        let base = Arc::new(KnowledgeBase { reranker, ..base });
        Client { tools: tools::toolset(base.clone(), true), base }
    }

    pub(super) async fn open_with(&self, embedder: &Embedder) -> Client {
        let base = Arc::new(self.service(embedder).open().await.unwrap());
        Client { tools: tools::toolset(base.clone(), true), base }
    }

    pub(super) async fn set_schema_version(&self, version: i64) {
        if let Some((graph, _)) = &self.neo4j {
            let update = neo4rs::query("MATCH (s:ToolyardState) SET s.schema_version = $version");
            return graph.run(update.param("version", version)).await.unwrap();
        }
        let url = format!("sqlite://{}/knowledge.db", self.folder.path().display());
        let update = sqlx::query(
            "UPDATE OR REPLACE _sqlx_migrations SET version = $1
                   WHERE version = (SELECT max(version) FROM _sqlx_migrations)",
        )
        .bind(version);
        update.execute(&sqlx::AnyPool::connect(&url).await.unwrap()).await.unwrap();
    }
}

impl Client {
    pub(super) async fn try_call(&self, tool: &str, arguments: Value) -> Result<Value, ToolError> {
        let arguments = serde_json::from_value(arguments).unwrap();
        Ok(self.tools.call(tool, arguments, &context()).await?.into_json())
    }

    pub(super) async fn call(&self, tool: &str, arguments: Value) -> Value {
        self.try_call(tool, arguments).await.unwrap()
    }

    pub(super) async fn put(&self, id: &str, title: &str, text: &str, tags: &[&str]) -> Stored {
        let tags = tags.iter().map(|tag| tag.to_string()).collect();
        let source = Source::Text { title: title.into() };
        let submission = Submission::new(
            Writable::default_collection(),
            Some(id.into()),
            source,
            tags,
            text.into(),
        );
        self.base.ingest(submission, IfExists::Replace, &|_, _| {}).await.unwrap()
    }

    pub(super) async fn query(&self, arguments: Value) -> Vec<Value> {
        let reply = self.call("query_knowledge_base", arguments).await;
        reply["passages"].as_array().unwrap().clone()
    }

    pub(super) async fn best(&self, question: &str) -> Value {
        self.query(json!({ "question": question })).await.remove(0)
    }

    /// Each document that a question reaches by a link, as "from > to", in order.
    pub(super) async fn hops(&self, arguments: Value) -> Vec<String> {
        let passages = self.query(arguments).await;
        let hop = |passage: &Value| {
            let from = passage["reached_from"]["document_id"].as_str()?;
            Some(format!("{from} > {}", passage["document_id"].as_str()?))
        };
        let mut hops: Vec<_> = passages.iter().filter_map(hop).collect();
        hops.sort();
        hops
    }
}

impl MockModel {
    pub(super) async fn start(name: &str, dimension: usize) -> Self {
        let requests_left = Arc::new(AtomicUsize::new(usize::MAX));
        let budget = requests_left.clone();
        let api = Router::new().fallback(async move |Json(request): Json<Value>| {
            let spent =
                budget.fetch_update(Ordering::SeqCst, Ordering::SeqCst, |n| n.checked_sub(1));
            spent.map_err(|_| StatusCode::PAYMENT_REQUIRED)?;
            let texts =
                request["input"].as_array().unwrap().iter().map(|text| text.as_str().unwrap());
            let item =
                |(index, text)| json!({"index": index, "embedding": count_words(text, dimension)});
            Ok::<_, StatusCode>(Json(
                json!({"data": texts.enumerate().map(item).collect::<Vec<_>>()}),
            ))
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base_url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, api).into_future());
        let embedder = Embedder::remote(Endpoint { base_url, model: name.into(), api_key: None });
        Self { embedder, requests_left }
    }
}

pub(super) fn context() -> CallContext {
    CallContext::new(Duration::from_secs(60))
}

fn count_words(text: &str, dimension: usize) -> Vec<f32> {
    let mut vector = vec![0.01; dimension];
    for stem in text::stems(text) {
        let mut hasher = DefaultHasher::new();
        stem.hash(&mut hasher);
        vector[hasher.finish() as usize % dimension] += 1.0;
    }
    vector
}
