//! Embedding through an OpenAI-compatible API.

mod patience;
mod recent;

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use parking_lot::Mutex;
use reqwest::StatusCode;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tokio::sync::OnceCell;
use toolyard_base::outbound::{self, Redirects};

use self::patience::Patience;
use self::recent::Recent;
use super::EmbedError;
use super::window::readable;
use crate::vector::normalized;

/// The most that common servers take in one request.
const BATCH: usize = 32;
const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REPLY_BYTES: usize = 16 << 20;
const MAX_RECENT_BYTES: usize = 64 << 20;

#[derive(Clone, Debug)]
pub struct Endpoint {
    /// What comes before `/embeddings`, such as `https://api.openai.com/v1`.
    pub base_url: String,
    pub model: String,
    pub api_key: Option<SecretString>,
}

pub(super) struct Remote {
    endpoint: Endpoint,
    url: String,
    client: OnceCell<reqwest::Client>,
    recent: Box<Mutex<Recent>>,
}

#[derive(Deserialize)]
struct Reply {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    /// Gemini leaves it out where it is 0.
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

#[derive(Debug, thiserror::Error)]
#[error("it answered {status}: {body}")]
struct Refusal {
    status: StatusCode,
    body: String,
    asked_delay: Option<Duration>,
}

impl Remote {
    pub(super) fn new(endpoint: Endpoint) -> Self {
        let base_url = endpoint.base_url.trim_end_matches('/').trim_end_matches("/embeddings");
        let recent = Box::new(Mutex::new(Recent::new(MAX_RECENT_BYTES)));
        Self { url: format!("{base_url}/embeddings"), endpoint, client: OnceCell::new(), recent }
    }

    pub(super) fn model(&self) -> &str {
        &self.endpoint.model
    }

    pub(super) async fn embed_one(&self, text: &str) -> Result<Vec<f32>, EmbedError> {
        Ok(self.persist(&[readable(text)], Patience::QUERY).await?.concat())
    }

    pub(super) async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let texts: Vec<_> = texts.iter().map(|text| readable(text)).collect();
        let mut vectors: Vec<_> = texts.iter().map(|text| self.recent.lock().get(text)).collect();
        let missing: Vec<_> = (0..texts.len()).filter(|&place| vectors[place].is_none()).collect();
        for places in missing.chunks(BATCH) {
            let batch: Vec<_> = places.iter().map(|&place| texts[place]).collect();
            let fresh = self.persist(&batch, Patience::PASSAGES).await?;
            for (&place, vector) in places.iter().zip(fresh) {
                self.recent.lock().put(texts[place], &vector);
                vectors[place] = Some(vector);
            }
        }
        Ok(vectors.into_iter().flatten().collect())
    }

    /// Repeats a request for as long as its failure may pass and `patience` lasts.
    async fn persist(
        &self,
        texts: &[&str],
        mut patience: Patience,
    ) -> Result<Vec<Vec<f32>>, EmbedError> {
        loop {
            let error = match self.request(texts).await {
                Ok(vectors) => return Ok(vectors),
                Err(error) => error,
            };
            let asked = error.downcast_ref().and_then(|refusal: &Refusal| refusal.asked_delay);
            let Some(delay) = patience.next_delay(asked).filter(|_| may_pass(&error)) else {
                let wait = asked.map(|it| format!(" (it asks for a wait of {} s)", it.as_secs()));
                let cause = format!("{error:#}{}", wait.unwrap_or_default());
                return Err(EmbedError::Endpoint { url: self.url.clone(), cause });
            };
            if asked.is_some() {
                tracing::info!(?delay, "the embeddings endpoint asks for a wait");
            }
            tokio::time::sleep(delay).await;
        }
    }

    async fn request(&self, texts: &[&str]) -> anyhow::Result<Vec<Vec<f32>>> {
        let client = self
            .client
            .get_or_try_init(|| async { outbound::builder(Redirects::Anywhere).build() });
        let body = serde_json::json!({ "model": self.endpoint.model, "input": texts });
        let mut request = client.await?.post(&self.url).timeout(TIMEOUT).json(&body);
        if let Some(key) = &self.endpoint.api_key {
            request = request.bearer_auth(key.expose_secret());
        }
        let mut response =
            toolyard_base::telemetry::send(request).await.map_err(reqwest::Error::without_url)?;
        let body = toolyard_base::outbound::read_within(&mut response, MAX_REPLY_BYTES).await?;
        let body = body.context("its reply is over the limit of 16 MiB")?;
        if !response.status().is_success() {
            let body = String::from_utf8_lossy(&body).chars().take(300).collect();
            let asked_delay = outbound::asked_delay(response.headers());
            return Err(Refusal { status: response.status(), body, asked_delay }.into());
        }

        let Reply { mut data } =
            serde_json::from_slice(&body).context("its reply is not a list of embeddings")?;
        ensure!(
            data.len() == texts.len(),
            "it gave {} vectors for {} texts",
            data.len(),
            texts.len()
        );
        data.sort_by_key(|item| item.index);
        data.into_iter()
            .map(|item| {
                normalized(item.embedding).ok_or_else(|| anyhow!("it gave an empty vector"))
            })
            .collect()
    }
}

fn may_pass(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(Refusal { status, .. }) => {
            *status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error()
        }
        None => error.downcast_ref().is_some_and(|error: &reqwest::Error| !error.is_timeout()),
    }
}
