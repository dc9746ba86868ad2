//! Fetches a document and the files that it refers to.

use std::{
    collections::{HashMap, HashSet},
    sync::atomic::{AtomicUsize, Ordering},
};

use bytesize::ByteSize;
use futures::{StreamExt, stream::FuturesUnordered};
use reqwest::{
    Method, Request, Response, StatusCode,
    header::{ACCEPT, HeaderMap, HeaderValue},
};
use serde_json::Value;
use toolyard_base::outbound::explain;
use toolyard_tools::{ErrorKind, ToolError};
use url::Url;

use super::{
    files::{File, Files},
    off_thread,
    parse::parse,
};
use crate::{ApiClient, Spec, schema_graph::for_each_reference};

const MOST_FILES: usize = 5_000;
const FILES_AT_ONCE: usize = 8;

pub(super) async fn load(
    client: &ApiClient,
    spec: Spec,
    base_url: Option<&Url>,
    headers: &HeaderMap,
) -> Result<Files, ToolError> {
    let mut fetcher = Fetcher { client, headers: None, bytes_read: AtomicUsize::new(0) };
    let url = match spec {
        Spec::Url(url) => url,
        Spec::Inline(document) => {
            let root = File { url: None, content: fetcher.parse_inline(document).await? };
            return Ok(Files::new(root, None, HashMap::new()));
        }
    };
    // The headers are the API's, and its document may be published by someone else.
    let is_on_api = base_url.is_some_and(|base_url| base_url.origin() == url.origin());
    fetcher.headers = is_on_api.then_some((&url, headers));
    let response = fetcher.get(&url).await?;
    let status = response.status();
    if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) && !is_on_api {
        let message = format!(
            "its server wants a credential ({status}). Give one in `headers` (-H), together with a \
             `base_url` (--base-url) on the same server. Or give the document itself as `spec`"
        );
        return Err(unreadable(ToolError::new(ErrorKind::Upstream, message)));
    }
    // Calls carry the headers, so a redirect may not move the API to another origin.
    let home = if stays(&url, response.url()) { response.url() } else { &url }.clone();
    let root = fetcher.read(response).await.map_err(unreadable)?;
    let siblings = fetcher.siblings_of(&root).await?;
    Ok(Files::new(root, Some(home), siblings))
}

struct Fetcher<'a> {
    client: &'a ApiClient,
    /// Headers to send to the origin of this URL.
    headers: Option<(&'a Url, &'a HeaderMap)>,
    bytes_read: AtomicUsize,
}

impl Fetcher<'_> {
    async fn parse_inline(&self, document: Value) -> Result<Value, ToolError> {
        let Value::String(text) = document else { return Ok(document) };
        self.count(text.len())?;
        off_thread(move || parse(&text).map_err(ToolError::invalid)).await.map_err(unreadable)
    }

    async fn siblings_of(
        &self,
        root: &File,
    ) -> Result<HashMap<Url, Result<File, ToolError>>, ToolError> {
        let mut seen: HashSet<Url> = root.url.iter().cloned().collect();
        let mut wanted = unseen_files(root, &mut seen);
        let (mut running, mut siblings) = (FuturesUnordered::new(), HashMap::new());
        while seen.len() <= MOST_FILES {
            while running.len() < FILES_AT_ONCE
                && let Some(url) = wanted.pop()
            {
                running.push(self.sibling(url));
            }
            let Some((url, file)) = running.next().await else { return Ok(siblings) };
            match &file {
                Ok(file) => wanted.extend(unseen_files(file, &mut seen)),
                // Other faults count only if an operation turns out to need the file.
                Err(error)
                    if matches!(error.kind, ErrorKind::TooLarge | ErrorKind::Unavailable) =>
                {
                    let message = format!("The file {} cannot be read: {error}", url.path());
                    return Err(ToolError::new(error.kind, message));
                }
                Err(_) => {}
            }
            siblings.insert(url, file);
        }
        let message = format!("The document refers to more than the limit of {MOST_FILES} files.");
        Err(ToolError::new(ErrorKind::TooLarge, message))
    }

    async fn sibling(&self, url: Url) -> (Url, Result<File, ToolError>) {
        let file = match self.get(&url).await {
            Ok(response) => match response.status() {
                status @ (StatusCode::NOT_FOUND | StatusCode::GONE) => {
                    Err(ToolError::not_found(format!("its server answered {status}")))
                }
                _ => self.read(response).await,
            },
            Err(error) => Err(error),
        };
        (url, file)
    }

    async fn get(&self, url: &Url) -> Result<Response, ToolError> {
        let mut request = Request::new(Method::GET, url.clone());
        if let Some((_, headers)) = self.headers.filter(|(own, _)| own.origin() == url.origin()) {
            *request.headers_mut() = headers.clone();
        }
        let accept =
            HeaderValue::from_static("application/json, application/yaml;q=0.9, */*;q=0.8");
        request.headers_mut().insert(ACCEPT, accept);
        self.client.outbound.send(request).await
    }

    async fn read(&self, mut response: Response) -> Result<File, ToolError> {
        let (url, status) = (response.url().clone(), response.status());
        if !status.is_success() {
            let may_pass = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
            let kind = if may_pass { ErrorKind::Unavailable } else { ErrorKind::Upstream };
            return Err(ToolError::new(kind, format!("its server answered {status}")));
        }
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| explain(&url, &error))? {
            self.count(chunk.len())?;
            bytes.extend_from_slice(&chunk);
        }
        let parsing =
            move || parse(&encoding_rs::UTF_8.decode(&bytes).0).map_err(ToolError::invalid);
        Ok(File { url: Some(url), content: off_thread(parsing).await? })
    }

    fn count(&self, bytes: usize) -> Result<(), ToolError> {
        let limit = self.client.limits.document;
        if self.bytes_read.fetch_add(bytes, Ordering::Relaxed) + bytes <= limit {
            return Ok(());
        }
        let limit = ByteSize(limit as u64);
        let message = format!("the document is larger than {limit} (TOOLYARD_MAX_SPEC_SIZE)");
        Err(ToolError::new(ErrorKind::TooLarge, message))
    }
}

fn unseen_files(file: &File, seen: &mut HashSet<Url>) -> Vec<Url> {
    let mut unseen = Vec::new();
    for_each_reference(&file.content, &mut |reference| {
        let path = reference.split('#').next().filter(|path| !path.is_empty());
        let url = path.and_then(|path| file.locate(path).ok());
        unseen.extend(url.filter(|url| seen.insert(url.clone())));
    });
    unseen
}

/// Whether `reached` is on the origin of `asked`, or on the same host over HTTPS.
fn stays(asked: &Url, reached: &Url) -> bool {
    let is_upgrade = reached.scheme() == "https" && asked.port().or(reached.port()).is_none();
    asked.origin() == reached.origin() || (is_upgrade && asked.host() == reached.host())
}

fn unreadable(error: ToolError) -> ToolError {
    let cause = error.message.trim_end_matches('.');
    ToolError::new(error.kind, format!("The document cannot be read: {cause}."))
}
