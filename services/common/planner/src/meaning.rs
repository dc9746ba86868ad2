//! Embeddings for the planner, which does without them when it must.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::Instant;
use toolyard_retrieval::{CompactVector, Embedder};

/// Long enough to load the model, but no turn waits for a slow download.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long words alone are used after the embedder has failed.
const PAUSE: Duration = Duration::from_secs(60);
/// The model reads no further.
const LONGEST_TEXT: usize = 2000;

pub(super) struct Meanings {
    embedder: Option<Embedder>,
    paused_until: Mutex<Instant>,
}

impl Meanings {
    pub(super) fn new(embedder: Option<Embedder>) -> Self {
        Self { embedder, paused_until: Mutex::new(Instant::now()) }
    }

    pub(super) async fn of(&self, text: &str) -> Option<CompactVector> {
        let is_paused = Instant::now() < *self.paused_until.lock();
        let embedder = self.embedder.clone().filter(|_| !is_paused)?;
        let text = text[..text.floor_char_boundary(LONGEST_TEXT)].to_owned();
        // A task of its own, so that a download goes on when the turn stops waiting.
        let embedding = tokio::spawn(async move { embedder.embed_query(&text).await });
        let cause = match tokio::time::timeout(PATIENCE, embedding).await {
            Ok(Ok(Ok(vector))) => return Some(CompactVector::new(&vector)),
            Ok(Ok(Err(error))) => error.to_string(),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "the embedder is not ready".to_owned(),
        };
        tracing::warn!("the planner goes by words alone for now: {cause}");
        *self.paused_until.lock() = Instant::now() + PAUSE;
        None
    }
}
