//! Embeddings for the planner, which does without them when it must.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use toolyard_retrieval::{EmbedError, Embedder, cosine};

/// Long enough to load the model, but no turn waits for a slow download.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long words alone are used after the embedder has failed.
const PAUSE: Duration = Duration::from_secs(60);

pub(crate) struct Meanings {
    embedder: Option<Embedder>,
    paused_until: Mutex<Instant>,
}

impl Meanings {
    pub(crate) fn new(embedder: Option<Embedder>) -> Self {
        Self { embedder, paused_until: Mutex::new(Instant::now()) }
    }

    /// The cosine of the question with each of the texts.
    pub(crate) async fn cosines(&self, question: &str, texts: &[String]) -> Option<Vec<f32>> {
        let is_paused = Instant::now() < *self.paused_until.lock();
        let embedder = self.embedder.clone().filter(|_| !is_paused && !texts.is_empty())?;
        let (question, texts) = (question.to_owned(), texts.to_vec());
        // A task of its own, so that a download goes on when the turn stops waiting.
        let embedding = tokio::spawn(async move {
            let question = embedder.embed_query(&question).await?;
            let vectors = embedder.embed_passages(&texts).await?;
            Ok::<_, EmbedError>(vectors.iter().map(|text| cosine(&question, text)).collect())
        });
        let cause = match tokio::time::timeout(PATIENCE, embedding).await {
            Ok(Ok(Ok(cosines))) => return Some(cosines),
            Ok(Ok(Err(error))) => error.to_string(),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "the embedder is not ready".to_owned(),
        };
        tracing::warn!("the planner goes by words alone for now: {cause}");
        *self.paused_until.lock() = Instant::now() + PAUSE;
        None
    }
}
