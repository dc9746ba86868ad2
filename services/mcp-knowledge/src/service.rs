//! The knowledge base as a service: its settings, its store and its health.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use toolyard_base::Samples;
use toolyard_proto::current::collection_service_server::CollectionServiceServer;
use toolyard_proto::current::knowledge_service_server::KnowledgeServiceServer;
use toolyard_retrieval::{Embedder, Reranker};
use toolyard_runtime::{App, Check, HealthCheck, Host, Service, Settings};

use crate::base::KnowledgeBase;
use crate::formats::Parser;
use crate::grpc::{Collections, Ingest};
use crate::index::SearchIndex;
use crate::store::Store;
use crate::store::neo4j::{Neo4jConfig, Neo4jStore};
use crate::store::sqlite::SqliteStore;
use crate::{samples, tools};

pub struct Knowledge {
    location: Location,
    pub(crate) embedder: Embedder,
    reranker: Reranker,
    parser: Parser,
    follows_links: bool,
    searches_in_neo4j: bool,
    max_document_bytes: usize,
    samples: Samples,
}

enum Location {
    Sqlite(PathBuf),
    Neo4j(Neo4jConfig),
}

struct StoreHealth {
    name: &'static str,
    base: Arc<KnowledgeBase>,
}

impl Service for Knowledge {
    const NAME: &'static str = "mcp-knowledge";
    const ABOUT: &'static str =
        "Stores a team's documents and finds the passages that answer a question.";
    const PORT: u16 = 8001;

    fn configure(settings: &Settings) -> Self {
        let location = match settings.text("NEO4J_URI") {
            Some(uri) => Location::Neo4j(Neo4jConfig {
                uri: uri.to_owned(),
                user: settings.text("NEO4J_USER").unwrap_or("neo4j").to_owned(),
                password: settings.secret("NEO4J_PASSWORD").unwrap_or_default(),
                database: settings.optional("NEO4J_DATABASE"),
            }),
            None => Location::Sqlite(settings.data_dir().join("knowledge.db")),
        };
        Self {
            location,
            embedder: Embedder::from_settings(settings),
            reranker: Reranker::from_settings(settings),
            parser: Parser::from_settings(settings),
            follows_links: !settings.flag("TOOLYARD_IGNORE_LINKS"),
            searches_in_neo4j: settings.flag("TOOLYARD_SEARCH_IN_NEO4J"),
            max_document_bytes: settings.bytes("TOOLYARD_MAX_DOCUMENT_SIZE", 64 << 20),
            samples: Samples::read(settings),
        }
    }

    async fn start(self, _: &Host) -> anyhow::Result<App> {
        // Unboxed, these two nest deeper than the compiler will lay out.
        let base = Arc::new(Box::pin(self.open()).await?);
        let reranker = self.reranker.clone();
        tokio::spawn(async move { reranker.fetch().await });
        if base.model.initialized() && self.samples.are_due(base.store.had_samples()).await? {
            Box::pin(samples::add(&base)).await?;
        }
        if let Some(index) = &base.index {
            tokio::spawn(SearchIndex::keep_up(Arc::downgrade(index)));
        }
        let name = match self.location {
            Location::Sqlite(_) => "sqlite",
            Location::Neo4j(_) => "neo4j",
        };
        let store = base.store.clone();
        Ok(App::new(Arc::new(tools::toolset(base.clone(), self.follows_links)))
            .with_grpc(KnowledgeServiceServer::new(Ingest::new(
                base.clone(),
                self.max_document_bytes,
            )))
            .with_grpc(CollectionServiceServer::new(Collections(base.clone())))
            .with_closing(async move || store.close().await)
            .with_health(Arc::new(StoreHealth { name, base })))
    }
}

impl Knowledge {
    pub(crate) async fn open(&self) -> anyhow::Result<KnowledgeBase> {
        let base = KnowledgeBase::open(self.open_store().await?, self.embedder.clone()).await?;
        let store = base.store.clone();
        let index = match &self.location {
            Location::Sqlite(path) => {
                Some(SearchIndex::new(store, Some(path.with_extension("graph"))))
            }
            Location::Neo4j(_) => (!self.searches_in_neo4j).then(|| SearchIndex::new(store, None)),
        };
        let (parser, reranker) = (self.parser.clone(), self.reranker.clone());
        Ok(KnowledgeBase { index, parser, reranker, ..base })
    }

    /// Leaves everything in the store's file, after work that was dropped halfway.
    #[doc(hidden)]
    pub async fn settle(&self) {
        if matches!(&self.location, Location::Sqlite(path) if path.exists())
            && let Ok(store) = self.open_store().await
        {
            store.close().await;
        }
    }

    pub(crate) async fn open_store(&self) -> anyhow::Result<Arc<dyn Store>> {
        Ok(match &self.location {
            Location::Sqlite(path) => Arc::new(SqliteStore::open(path).await?),
            Location::Neo4j(config) => Arc::new(Neo4jStore::open(config).await?),
        })
    }
}

#[async_trait]
impl HealthCheck for StoreHealth {
    async fn check(&self) -> Vec<Check> {
        let missing = self.base.missing_model().await;
        let checked = match missing {
            Some(_) => self.base.store.model().await.map(drop),
            None => self.base.check_model().await,
        };
        let store = match checked {
            Ok(()) => (self.base.store.fullness())
                .map_or(Check::healthy(self.name), |full| Check::degraded(self.name, full)),
            Err(error) => Check::unhealthy(self.name, error.message),
        };
        [store]
            .into_iter()
            .chain(missing.map(|cause| Check::degraded("embeddings", cause)))
            .collect()
    }
}
