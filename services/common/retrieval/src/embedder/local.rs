//! Embedding with a model that runs in this process.

use std::path::PathBuf;
use std::sync::Arc;

use tokio::task::spawn_blocking;

use super::window::readable;
use super::{EmbedError, Window};
use crate::model::{Attempt, Description, FetchError, Lane, ModelName, ModelSource, Network};

const MAX_QUERY_THREADS: usize = 4;
const MAX_PASSAGE_THREADS: usize = 8;

pub(super) struct Local {
    pub name: ModelName,
    source: ModelSource,
    onnxruntime: Option<PathBuf>,
    description: Attempt<Description, FetchError>,
    loaded: Attempt<Arc<Loaded>, String>,
}

struct Loaded {
    network: Arc<Network>,
    queries: Lane,
    passages: Lane,
}

impl Local {
    pub(super) fn new(name: ModelName, source: ModelSource, onnxruntime: Option<PathBuf>) -> Self {
        Self { name, source, onnxruntime, description: Attempt::new(), loaded: Attempt::new() }
    }

    /// Downloads the model if need be, but does not load it.
    pub(super) async fn describe(&self) -> Result<Description, EmbedError> {
        let described = self.description.get(|| describe(self.name.clone(), self.source.clone()));
        described.await.map_err(|error| EmbedError::of_fetch(&self.name, error))
    }

    pub(super) async fn window(&self) -> Result<Window, EmbedError> {
        Ok(Window::exact(self.network().await?.tokenizer.clone()))
    }

    pub(super) async fn network(&self) -> Result<Arc<Network>, EmbedError> {
        Ok(self.loaded().await?.network.clone())
    }

    pub(super) async fn embed_query(&self, text: &str) -> Result<Vec<f32>, EmbedError> {
        let Loaded { network, queries, .. } = &*self.loaded().await?;
        let text = network.description.query_prefix.clone() + readable(text);
        Ok(queries.run(network, None, vec![text]).await.map_err(model_error)?.concat())
    }

    pub(super) async fn embed_passages(
        &self,
        texts: &[String],
    ) -> Result<Vec<Vec<f32>>, EmbedError> {
        let Loaded { network, passages, .. } = &*self.loaded().await?;
        let prefix = &network.description.passage_prefix;
        let texts = texts.iter().map(|text| prefix.clone() + readable(text)).collect();
        passages.run(network, None, texts).await.map_err(model_error)
    }

    async fn loaded(&self) -> Result<Arc<Loaded>, EmbedError> {
        let (description, library) = (self.describe().await?, self.onnxruntime.clone());
        let load = || async {
            let network =
                spawn_blocking(move || Network::load(description, library.as_deref())).await;
            let network = network.map_err(anyhow::Error::from).flatten();
            Ok(Arc::new(Loaded {
                network: Arc::new(network.map_err(|error| format!("{error:#}"))?),
                queries: Lane::new(MAX_QUERY_THREADS),
                passages: Lane::new(MAX_PASSAGE_THREADS),
            }))
        };
        self.loaded.get(load).await.map_err(EmbedError::Model)
    }
}

async fn describe(name: ModelName, source: ModelSource) -> Result<Description, FetchError> {
    let path = source.folder_of(&name).await?;
    Description::of_embedder(&name, &path)
        .map_err(|error| FetchError::File { path, problem: format!("cannot be used: {error:#}") })
}

fn model_error(error: anyhow::Error) -> EmbedError {
    EmbedError::Model(format!("{error:#}"))
}
