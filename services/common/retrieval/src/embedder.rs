//! Turning text into vectors, with the local model or through an endpoint.

mod local;
#[cfg(test)]
mod named_tests;
mod remote;
mod settings;
#[cfg(test)]
mod tests;
mod window;

use std::path::PathBuf;
use std::sync::Arc;

use local::Local;
pub use remote::Endpoint;
use remote::Remote;
pub use window::Window;
pub(crate) use window::readable;

use crate::Dictionary;
use crate::model::{FetchError, ModelName, ModelSource, pinned};

/// Gives texts vectors of unit length whose [`cosine`](crate::cosine) says how alike they are.
///
/// Creating one costs nothing: the model is loaded on first use, and clones share it.
#[derive(Clone)]
pub struct Embedder(Arc<Backend>);

#[derive(Debug, thiserror::Error)]
pub enum EmbedError {
    #[error("could not download the embedding model from {url}: {cause}")]
    Download { url: String, cause: String },
    #[error("{} {problem}", path.display())]
    ModelFile { path: PathBuf, problem: String },
    #[error("the embedding model failed: {0}")]
    Model(String),
    #[error("the embeddings endpoint {url} failed: {cause}")]
    Endpoint { url: String, cause: String },
}

enum Backend {
    Local(Local),
    Remote(Remote),
}

impl Embedder {
    /// all-MiniLM-L6-v2, run in this process.
    pub fn local(source: ModelSource) -> Self {
        Self::named(ModelName::of(&pinned::EMBEDDER), source, None)
    }

    fn named(name: ModelName, source: ModelSource, onnxruntime: Option<PathBuf>) -> Self {
        Self(Arc::new(Backend::Local(Local::new(name, source, onnxruntime))))
    }

    /// An OpenAI-compatible embeddings API.
    pub fn remote(endpoint: Endpoint) -> Self {
        Self(Arc::new(Backend::Remote(Remote::new(endpoint))))
    }

    /// The model's name. Vectors of different models cannot be compared.
    pub fn model(&self) -> &str {
        match &*self.0 {
            Backend::Local(local) => local.name.as_str(),
            Backend::Remote(remote) => remote.model(),
        }
    }

    /// The length of the vectors. It proves the embedder usable without loading it: the local model
    /// is downloaded if need be, and an endpoint is asked for one vector.
    pub async fn dimension(&self) -> Result<usize, EmbedError> {
        match &*self.0 {
            Backend::Local(local) => Ok(local.describe().await?.dimension),
            Backend::Remote(remote) => {
                Ok(remote.embed(&["dimension".into()]).await?.concat().len())
            }
        }
    }

    /// Embeds a text that someone is waiting on. It never queues behind [`Self::embed_passages`].
    pub async fn embed_query(&self, text: &str) -> Result<Vec<f32>, EmbedError> {
        match &*self.0 {
            Backend::Local(local) => local.embed_query(text).await,
            Backend::Remote(remote) => remote.embed_one(text).await,
        }
    }

    /// Embeds texts in bulk, in order. Of each, only what fits the [`Window`] counts.
    pub async fn embed_passages(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        match &*self.0 {
            Backend::Local(local) => local.embed_passages(texts).await,
            Backend::Remote(remote) => remote.embed(texts).await,
        }
    }

    pub async fn window(&self) -> Result<Window, EmbedError> {
        match &*self.0 {
            Backend::Local(local) => local.window().await,
            Backend::Remote(_) => Ok(Window::estimated()),
        }
    }

    /// Whether the model runs in this process.
    #[doc(hidden)]
    pub fn is_local(&self) -> bool {
        matches!(*self.0, Backend::Local(_))
    }

    /// Whether it is the default model, which makes little of other languages.
    #[doc(hidden)]
    pub fn reads_only_english(&self) -> bool {
        matches!(&*self.0, Backend::Local(local) if local.name.is(&pinned::EMBEDDER))
    }

    #[doc(hidden)]
    pub async fn dictionary(&self) -> Option<Dictionary> {
        match &*self.0 {
            Backend::Local(local) if self.reads_only_english() => {
                Some(Dictionary(local.network().await.ok()?.tokenizer.clone()))
            }
            _ => None,
        }
    }
}

impl EmbedError {
    /// Adds how to supply the model.
    pub(crate) fn of_fetch(model: &ModelName, error: FetchError) -> Self {
        let advice = match model {
            _ if model.is(&pinned::EMBEDDER) => {
                ". To supply it by hand, put onnx/model_quantized.onnx and tokenizer.json from \
                 Xenova/all-MiniLM-L6-v2 on Hugging Face in a folder, and set TOOLYARD_MODEL_DIR \
                 to that folder"
            }
            ModelName::Hub(_) => {
                ". Check TOOLYARD_EMBEDDING_MODEL, or set TOOLYARD_MODEL_DIR to the folder that \
                 `toolyard model fetch` prints on a machine that reaches the hub"
            }
            ModelName::Folder(_) => ". Check TOOLYARD_EMBEDDING_MODEL",
        };
        match error {
            FetchError::Download { url, cause } => Self::Download { url, cause: cause + advice },
            FetchError::File { path, problem } => {
                Self::ModelFile { path, problem: problem + advice }
            }
        }
    }
}

impl std::fmt::Debug for Embedder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Embedder").field(&self.model()).finish()
    }
}
