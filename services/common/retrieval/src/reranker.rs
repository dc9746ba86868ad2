//! Judging how well texts answer a question, with a cross-encoder that reads the two together.

#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::timeout;
use toolyard_base::Settings;

use crate::Dictionary;
use crate::embedder::readable;
use crate::model::{Attempt, Description, Lane, ModelName, ModelSource, Network, Output, pinned};

const MODEL: &str = "TOOLYARD_RERANK_MODEL";
const MAX_THREADS: usize = 4;
/// Past this many calls for each thread, waiting costs a search more than reranking gains it.
const CALLS_PER_THREAD: usize = 2;
/// Other programs may be what loads the machine.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_TEXTS: usize = 256;
/// How long after its start a download holds up those who want a score.
const DOWNLOAD_PATIENCE: Duration = Duration::from_secs(10);

/// Creating one costs nothing: the model is loaded on first use, and clones share it.
#[doc(hidden)]
#[derive(Clone, Default)]
pub struct Reranker(Option<Arc<Inner>>);

/// After any of these, a caller goes on with the order that it had.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RerankError {
    #[error("reranking is turned off")]
    Off,
    #[error("the reranker is busy")]
    Busy,
    #[error("the reranking model is still being downloaded")]
    Downloading,
    #[error("the reranking model is unavailable: {0}")]
    Unavailable(String),
    #[error("the reranking model failed: {0}")]
    Failed(String),
}

struct Inner {
    name: ModelName,
    source: ModelSource,
    folder: Attempt<PathBuf, RerankError>,
    loaded: Attempt<Arc<Loaded>, RerankError>,
}

struct Loaded {
    network: Arc<Network>,
    lane: Lane,
    calls: Semaphore,
}

impl Reranker {
    /// The configured reranker. Services that share their settings share one copy of the model.
    pub fn from_settings(settings: &Settings) -> Self {
        settings.shared(|| {
            if settings.text(MODEL).is_some_and(|name| name.eq_ignore_ascii_case("none")) {
                return Self::default();
            }
            let name = settings.parse(MODEL, ModelName::of(&pinned::RERANKER));
            Self::new(name, ModelSource::from_settings(settings))
        })
    }

    fn new(name: ModelName, source: ModelSource) -> Self {
        Self(Some(Arc::new(Inner { name, source, folder: Attempt::new(), loaded: Attempt::new() })))
    }

    /// A logit for each text: with the default model, about -11 for an unrelated one, and above 0
    /// for a likely answer. Of a long text only the start counts.
    pub async fn score(&self, query: &str, texts: &[String]) -> Result<Vec<f32>, RerankError> {
        if texts.len() > MAX_TEXTS {
            return Err(RerankError::Failed(format!("it takes at most {MAX_TEXTS} texts at once")));
        }
        let Loaded { network, lane, calls } = &*self.loaded().await?;
        let _call = calls.try_acquire().map_err(|_| RerankError::Busy)?;
        let texts = texts.iter().map(|text| readable(text).to_owned()).collect();
        let scores = timeout(TIME_LIMIT, lane.run(network, Some(readable(query)), texts)).await;
        let scores = scores.map_err(|_| RerankError::Busy)?;
        Ok(scores.map_err(|error| RerankError::Failed(format!("{error:#}")))?.concat())
    }

    /// Downloads the model unless it is there. A failure is also logged, as a warning.
    pub async fn fetch(&self) -> Result<(), RerankError> {
        let inner = self.0.as_ref().ok_or(RerankError::Off)?;
        inner.folder.get(|| fetch(inner.clone())).await.map(drop)
    }

    /// Whether it is the default model, whose scores mean nothing in other languages.
    pub fn reads_only_english(&self) -> bool {
        self.0.as_ref().is_some_and(|inner| inner.name.is(&pinned::RERANKER))
    }

    pub async fn dictionary(&self) -> Option<Dictionary> {
        if !self.reads_only_english() {
            return None;
        }
        Some(Dictionary(self.loaded().await.ok()?.network.tokenizer.clone()))
    }

    async fn loaded(&self) -> Result<Arc<Loaded>, RerankError> {
        let inner = self.0.as_ref().ok_or(RerankError::Off)?;
        let fetch = || fetch(inner.clone());
        let folder = match inner.source {
            ModelSource::Folder(_) => inner.folder.get(fetch).await?,
            ModelSource::Hub { .. } => {
                let fetched = inner.folder.get_within(DOWNLOAD_PATIENCE, fetch).await;
                fetched.ok_or(RerankError::Downloading)??
            }
        };
        inner.loaded.get(|| load(folder)).await
    }
}

impl std::fmt::Debug for Reranker {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Reranker").field(&self.0.as_ref().map(|it| &it.name)).finish()
    }
}

async fn fetch(inner: Arc<Inner>) -> Result<PathBuf, RerankError> {
    inner.source.folder_of(&inner.name).await.map_err(|error| unavailable(error.into()))
}

async fn load(folder: PathBuf) -> Result<Arc<Loaded>, RerankError> {
    let network =
        spawn_blocking(move || Network::load(Description::read(&folder, Output::Score)?, None));
    let network = network.await.map_err(anyhow::Error::from).flatten().map_err(unavailable)?;
    let lane = Lane::new(MAX_THREADS);
    let calls = Semaphore::new(CALLS_PER_THREAD * lane.width);
    Ok(Arc::new(Loaded { network: Arc::new(network), lane, calls }))
}

fn unavailable(error: anyhow::Error) -> RerankError {
    let cause = format!("{error:#}");
    tracing::warn!(
        cause,
        "passages are not reranked; `toolyard model fetch` gets the model, and {MODEL}=none does \
         without it"
    );
    RerankError::Unavailable(cause)
}
