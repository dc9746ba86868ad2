//! Embedding through an OpenAI-compatible API.

use std::time::Duration;

use anyhow::{Context, anyhow, ensure};
use backon::{ExponentialBuilder, Retryable};
use reqwest::StatusCode;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use tokio::sync::OnceCell;
use toolyard_base::outbound::{self, Redirects};

use super::EmbedError;
use super::window::readable;
use crate::vector::normalized;

/// The most that common servers take in one request.
const BATCH: usize = 32;
const TIMEOUT: Duration = Duration::from_secs(120);
const MAX_REPLY_BYTES: usize = 16 << 20;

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
}

impl Remote {
    pub(super) fn new(endpoint: Endpoint) -> Self {
        let base_url = endpoint.base_url.trim_end_matches('/').trim_end_matches("/embeddings");
        Self { url: format!("{base_url}/embeddings"), endpoint, client: OnceCell::new() }
    }

    pub(super) fn model(&self) -> &str {
        &self.endpoint.model
    }

    pub(super) async fn embed_one(&self, text: &str) -> Result<Vec<f32>, EmbedError> {
        Ok(self.embed(&[readable(text).to_owned()]).await?.concat())
    }

    pub(super) async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, EmbedError> {
        let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(250));
        let mut vectors = Vec::with_capacity(texts.len());
        for batch in texts.chunks(BATCH) {
            let reply = (|| self.request(batch)).retry(backoff.with_max_times(4)).when(may_pass);
            vectors.extend(reply.await.map_err(|error| EmbedError::Endpoint {
                url: self.url.clone(),
                cause: format!("{error:#}"),
            })?);
        }
        Ok(vectors)
    }

    async fn request(&self, texts: &[String]) -> anyhow::Result<Vec<Vec<f32>>> {
        let input: Vec<_> = texts.iter().map(|text| readable(text)).collect();
        let client = self
            .client
            .get_or_try_init(|| async { outbound::builder(Redirects::Anywhere).build() });
        let body = serde_json::json!({ "model": self.endpoint.model, "input": input });
        let mut request = client.await?.post(&self.url).timeout(TIMEOUT).json(&body);
        if let Some(key) = &self.endpoint.api_key {
            request = request.bearer_auth(key.expose_secret());
        }
        let mut response =
            toolyard_base::telemetry::send(request).await.map_err(reqwest::Error::without_url)?;
        let mut body = Vec::new();
        while let Some(piece) = response.chunk().await? {
            body.extend(piece);
            ensure!(body.len() <= MAX_REPLY_BYTES, "its reply is over the limit of 16 MiB");
        }
        if !response.status().is_success() {
            let body = String::from_utf8_lossy(&body).chars().take(300).collect();
            return Err(Refusal { status: response.status(), body }.into());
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
