//! Embedding, text analysis and score fusion, for document search and tool search.
//!
//! A hybrid search scores its items twice, by the [`cosine`] of [`Embedder`] vectors and by [`Bm25`],
//! and merges the two with [`fuse`].

mod bm25;
mod dictionary;
mod embedder;
mod fusion;
#[doc(hidden)]
pub mod language;
mod model;
mod reranker;
#[doc(hidden)]
pub mod spelling;
pub mod text;
mod vector;

pub use bm25::Bm25;
pub use dictionary::Dictionary;
pub use embedder::{EmbedError, Embedder, Endpoint, Window};
pub use fusion::{fuse, fuse_weighted};
pub use model::ModelSource;
pub use reranker::{RerankError, Reranker};
pub use vector::{CompactVector, cosine};

/// Tests never download, so without the setting they look where `toolyard model fetch` puts models.
#[cfg(test)]
fn model_folder() -> std::path::PathBuf {
    let cached = || ModelSource::hub(ModelSource::DEFAULT_HUB).root();
    std::env::var_os("TOOLYARD_MODEL_DIR").map_or_else(cached, Into::into)
}

#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
