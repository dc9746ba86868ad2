//! REST APIs as tools.
//!
//! An [`ApiClient`] imports a Swagger or OpenAPI document as an [`ImportedApi`], which can be
//! stored, and makes [`ApiTools`] from one. This crate is part of the gateway, and not for embedding.

#![doc(hidden)]

mod call;
mod import;
mod media;
mod model;
mod names;
mod outline;
mod schema_graph;
#[cfg(test)]
mod tests;
mod tools;

use reqwest::header::HeaderMap;
use serde_json::Value;
use toolyard_base::{Settings, outbound::Outbound};
use toolyard_tools::{Effect, ToolError};
use url::Url;

pub use self::{
    import::Choice,
    model::{ImportedApi, Skipped},
    names::tool_names,
    tools::{ApiTools, Call, Route},
};

/// Imports APIs and calls them. Cheap to clone.
#[derive(Clone, Debug)]
pub struct ApiClient {
    outbound: Outbound,
    limits: ApiLimits,
    choice: Choice,
}

/// How much is read from an API.
#[derive(Clone, Copy, Debug)]
pub struct ApiLimits {
    /// The most bytes of a document, with all the files that it refers to.
    pub document: usize,
    /// The most bytes of an imported tool's result.
    pub result: usize,
}

/// Where a document comes from.
#[derive(Clone, Debug)]
pub enum Spec {
    Url(Url),
    /// The document as an object, or a string of JSON or YAML.
    Inline(Value),
}

impl ApiClient {
    pub fn new(outbound: Outbound, limits: ApiLimits) -> Self {
        Self { outbound, limits, choice: Choice::default() }
    }

    /// The same client, importing only these operations.
    pub fn choosing(self, choice: Choice) -> Self {
        Self { choice, ..self }
    }

    /// Reads a document, off the async threads. `base_url` replaces the document's servers.
    ///
    /// `headers` are used only to fetch a document from the API's own origin. An error is
    /// `InvalidArguments`, `TooLarge`, `Denied`, `Unavailable`, `Upstream` or `Timeout`.
    pub async fn import(
        &self,
        spec: Spec,
        base_url: Option<Url>,
        headers: &HeaderMap,
    ) -> Result<ImportedApi, ToolError> {
        let imported = import::import(self, spec, base_url, headers).await;
        imported.map_err(|error| error.with_effect(Effect::None))
    }

    /// The tools of `api`, named after `source`, without the arguments that `headers` supply.
    ///
    /// This is CPU work in proportion to the number of operations.
    pub fn tools(&self, source: &str, api: ImportedApi, headers: &HeaderMap) -> ApiTools {
        ApiTools::new(self.clone(), source, api, headers)
    }
}

impl ApiLimits {
    pub fn read(settings: &Settings) -> Self {
        Self {
            document: settings.bytes("TOOLYARD_MAX_SPEC_SIZE", 32 << 20),
            result: settings.bytes("TOOLYARD_MAX_RESULT_SIZE", 256 << 10),
        }
    }
}
