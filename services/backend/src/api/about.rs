//! `GET /api/about`: what the web page needs to know of this deployment.

use axum::{extract::State, http::HeaderMap};
use serde::Serialize;
use toolyard_runtime::{Settings, http::Json, people::PublicAddress};
use url::Url;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

/// Where people reach what runs beside the backend.
#[derive(Clone)]
pub(crate) struct Links {
    mcp_url: Option<Url>,
    trace_url: Option<String>,
}

#[derive(Clone)]
struct Deployment {
    model: String,
    builtin_planner: bool,
    links: Links,
    address: PublicAddress,
}

#[derive(Serialize, ToSchema)]
struct About {
    /// The `model` of chat replies.
    model: String,
    /// Whether no language model is configured.
    builtin_planner: bool,
    /// The gateway's MCP endpoint, as a client reaches it.
    mcp_url: String,
    /// Where a trace is shown, with `{id}` in place of its id.
    trace_url: Option<String>,
}

impl Links {
    pub(crate) fn read(settings: &Settings) -> Self {
        // The text is kept, as a `Url` would encode the braces.
        let trace_url = settings.url("TOOLYARD_TRACE_URL").and(settings.text("TOOLYARD_TRACE_URL"));
        let template =
            |url: &str| if url.contains("{id}") { url.to_owned() } else { format!("{url}{{id}}") };
        Self {
            mcp_url: settings.url("TOOLYARD_PUBLIC_MCP_URL"),
            trace_url: trace_url.map(template),
        }
    }
}

pub(crate) fn routes(
    model: &str,
    builtin_planner: bool,
    links: Links,
    address: PublicAddress,
) -> OpenApiRouter {
    let deployment = Deployment { model: model.to_owned(), builtin_planner, links, address };
    OpenApiRouter::new().routes(routes!(about)).with_state(deployment)
}

/// Describe this deployment
#[utoipa::path(get, path = "/api/about", tag = "page", responses(
    (status = 200, description = "The model, and where the gateway and traces are", body = About),
))]
async fn about(State(deployment): State<Deployment>, request: HeaderMap) -> Json<About> {
    let Deployment { model, builtin_planner, links, address } = deployment;
    let mcp_url = links.mcp_url.map_or_else(|| address.gateway(&request) + "/mcp", String::from);
    Json(About { model, builtin_planner, mcp_url, trace_url: links.trace_url })
}
