//! From a document to an [`ImportedApi`].
//!
//! One reader takes Swagger 2.0 and OpenAPI 3.x alike, because real documents mix their habits.

mod bodies;
mod choice;
mod fetch;
mod files;
mod keywords;
mod offers;
mod operations;
mod parameters;
mod parse;
mod relations;
mod replies;
mod schemas;
mod security;
mod servers;

use std::time::{Duration, Instant};

use bytesize::ByteSize;
use reqwest::header::HeaderMap;
use serde_json::Value;
use toolyard_tools::{ErrorKind, ToolError};
use url::Url;

pub use self::choice::Choice;
use self::{choice::Chooser, files::Files, operations::Reader};
use super::{ApiClient, ImportedApi, Spec};

const TIME_LIMIT: Duration = Duration::from_secs(60);
/// How many times the size limit of a document its imported form may take.
const MOST_GROWTH: usize = 2;

pub(crate) async fn import(
    client: &ApiClient,
    spec: Spec,
    base_url: Option<Url>,
    headers: &HeaderMap,
) -> Result<ImportedApi, ToolError> {
    if let Some(base_url) = &base_url {
        client.outbound.client_for(base_url)?;
    }
    let chooser = Chooser::new(&client.choice)?;
    let deadline = Instant::now() + TIME_LIMIT;
    let loading = fetch::load(client, spec, base_url.as_ref(), headers);
    let files = tokio::time::timeout(TIME_LIMIT, loading).await.map_err(|_| too_slow())??;
    let allowance = Allowance::new(client.limits.document, deadline);
    off_thread(move || read(&files, base_url.as_ref(), chooser, allowance)).await
}

fn read(
    files: &Files,
    base_url: Option<&Url>,
    chooser: Chooser,
    allowance: Allowance,
) -> Result<ImportedApi, ToolError> {
    let version = Version::of(files.root().value)?;
    let api = Reader::new(files, version, base_url, allowance).read(chooser);
    let api = files.check_needed().and(api)?;
    match api.skipped.first() {
        Some(first) if api.operations.is_empty() => Err(ToolError::invalid(format!(
            "No operation could be imported. The first of {}, {}: {}.",
            api.skipped.len(),
            first.operation,
            first.reason
        ))),
        _ => Ok(api),
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Version {
    Swagger2,
    OpenApi30,
    /// 3.1 and later, whose schemas are JSON Schema 2020-12.
    OpenApi31,
}

impl Version {
    fn of(document: &Value) -> Result<Self, ToolError> {
        let stated =
            document.get("openapi").or(document.get("swagger")).and_then(files::scalar_text);
        let Some(stated) = stated else {
            return Err(ToolError::invalid(
                "This is not an OpenAPI document: it has no `openapi` or `swagger` field. A page \
                 that displays an API usually links to the JSON or YAML file.",
            ));
        };
        let mut numbers = stated.trim().split('.');
        match (numbers.next(), numbers.next()) {
            (Some("2"), _) => Ok(Self::Swagger2),
            (Some("3"), None | Some("0")) => Ok(Self::OpenApi30),
            (Some("3"), _) => Ok(Self::OpenApi31),
            _ => Err(ToolError::invalid(format!(
                "The document is of version {stated:.20}. Swagger 2.0 and OpenAPI 3.0, 3.1 and 3.2 \
                 can be imported."
            ))),
        }
    }
}

/// Bounds an import: through `$ref`s, a small document can describe a huge API.
struct Allowance {
    limit: usize,
    spent: usize,
    deadline: Instant,
}

impl Allowance {
    fn new(document_limit: usize, deadline: Instant) -> Self {
        Self { limit: document_limit.saturating_mul(MOST_GROWTH), spent: 0, deadline }
    }

    fn spend(&mut self, bytes: usize) {
        self.spent = self.spent.saturating_add(bytes);
    }

    fn check(&self) -> Result<(), ToolError> {
        if self.spent > self.limit {
            let limit = ByteSize(self.limit as u64);
            let message = format!(
                "The document's references expand to more than {limit}, which is {MOST_GROWTH} \
                 times TOOLYARD_MAX_SPEC_SIZE."
            );
            return Err(ToolError::new(ErrorKind::TooLarge, message));
        }
        if Instant::now() > self.deadline { Err(too_slow()) } else { Ok(()) }
    }
}

fn too_slow() -> ToolError {
    let message = format!("The import passed its time limit of {} s.", TIME_LIMIT.as_secs());
    ToolError::new(ErrorKind::Timeout, message)
}

async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ToolError> + Send + 'static,
) -> Result<T, ToolError> {
    tokio::task::spawn_blocking(work).await.map_err(ToolError::internal)?
}
