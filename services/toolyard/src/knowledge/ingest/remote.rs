//! The backend's `/api/documents`.

use std::path::Path;

use anyhow::{Context, bail, ensure};
use futures::StreamExt;
use indicatif::ProgressBar;
use reqwest::{
    Method, RequestBuilder,
    header::ACCEPT,
    multipart::{Form, Part},
};
use serde::Deserialize;
use sse_stream::SseStream;
use toolyard_tools::documents::DEFAULT_COLLECTION;

use super::report::Entry;
use crate::{client::Client, knowledge::collection, output::printable};

const DOCUMENTS: [&str; 2] = ["api", "documents"];

/// Where a run's documents go, and with which tags.
pub(super) struct Destination<'a> {
    client: &'a Client,
    pub(super) collection: &'a str,
    tags: String,
}

#[derive(Deserialize)]
struct Progress {
    chunks_done: u32,
    chunks_total: u32,
}

#[derive(Deserialize)]
struct Page {
    documents: Vec<Listed>,
    next_cursor: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    document_id: String,
}

impl<'a> Destination<'a> {
    /// Fails here, and not for each file, if the stack is down or the collection cannot be written.
    pub(super) async fn open(
        client: &'a Client,
        collection: Option<&'a str>,
        tags: &[String],
    ) -> anyhow::Result<Self> {
        if let Some(name) = collection {
            let is_writable = collection::read(client, name).await?["writable"] == true;
            ensure!(is_writable, "You may read the collection {name:?}, but not change it.");
        } else if collection::has_others(client).await {
            eprintln!(
                "warning: without --collection, the files go to {DEFAULT_COLLECTION:?}, which \
                 everyone may read"
            );
        }
        // The order of the flags must not make a file look changed.
        let mut tags = tags.to_vec();
        tags.sort();
        let collection = collection.unwrap_or(DEFAULT_COLLECTION);
        let destination = Self { client, collection, tags: tags.join(",") };
        destination.check().await?;
        Ok(destination)
    }

    /// Fails unless the knowledge base answers.
    pub(super) async fn check(&self) -> anyhow::Result<()> {
        self.client.json(self.listing(1)).await.map(drop)
    }

    /// Sends one file. The knowledge base decides whether it has changed, and whether it can be read.
    pub(super) async fn upload(
        &self,
        id: &str,
        path: &Path,
        progress: &ProgressBar,
    ) -> anyhow::Result<Entry> {
        let Self { client, collection, tags } = self;
        let name = id.rsplit('/').next().unwrap_or(id);
        let file = Part::file(path).await?.file_name(name.to_owned());
        let form = Form::new().text("document_id", id.to_owned()).text("tags", tags.clone());
        let form = form.text("collection", collection.to_string());
        let request = client.request(Method::POST, &DOCUMENTS).header(ACCEPT, "text/event-stream");
        let response = client.send(request.multipart(form.part("file", file))).await?;

        let mut events = SseStream::from_bytes_stream(response.bytes_stream());
        while let Some(event) = events.next().await {
            let event = event.context("The reply broke off")?;
            let data = event.data.unwrap_or_default();
            match event.event.as_deref() {
                Some("progress") => {
                    let Progress { chunks_done, chunks_total } = serde_json::from_str(&data)?;
                    progress
                        .set_message(printable(&format!("{name} {chunks_done}/{chunks_total}")));
                }
                Some("document") => {
                    let path = path.display().to_string();
                    return Ok(Entry { path, ..serde_json::from_str(&data)? });
                }
                _ => {}
            }
        }
        bail!("The reply ended before it said whether the file was stored.")
    }

    pub(super) async fn document_ids(&self) -> anyhow::Result<Vec<String>> {
        let (mut ids, mut cursor) = (Vec::new(), None);
        loop {
            let page = self.client.json(self.listing(1000).query(&[("cursor", cursor)])).await?;
            let Page { documents, next_cursor } = serde_json::from_value(page)?;
            ids.extend(documents.into_iter().map(|document| document.document_id));
            cursor = next_cursor;
            if cursor.is_none() {
                return Ok(ids);
            }
        }
    }

    pub(super) async fn delete(&self, id: &str) -> anyhow::Result<()> {
        self.client
            .send(self.client.request(Method::DELETE, &["api", "documents", id]))
            .await
            .map(drop)
    }

    fn listing(&self, limit: usize) -> RequestBuilder {
        let request = self.client.request(Method::GET, &DOCUMENTS).query(&[("limit", limit)]);
        request.query(&[("collections", self.collection)])
    }
}
