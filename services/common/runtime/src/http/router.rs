//! Puts a service's routes together, behind the guard and inside a span.

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::get,
};
use http::{Method, StatusCode, Uri};
use secrecy::SecretString;
use serde_json::{Value, json};
use toolyard_tools::Toolset;
use tower_http::{catch_panic::CatchPanicLayer, timeout::RequestBodyTimeoutLayer};
use tracing::Instrument;
use utoipa::openapi::{Info, OpenApi};
use utoipa_swagger_ui::SwaggerUi;

use super::{Guard, Json, Problem, holding::Holding, operations, rest, span};
use crate::{
    App, Host, Limits, VERSION,
    access::{self, Gate, Identity},
    budget::Budget,
    mcp,
};

/// What every request is held to, before its route is known.
type Rules = (Guard, Arc<Gate>, Limits, Budget);

pub(crate) fn router(
    host: &Host,
    app: App,
    guard: Guard,
    gate: Arc<Gate>,
    secret: &SecretString,
) -> Router {
    let limits = host.limits;
    let transport = mcp::Transport::new(host, secret);
    let endpoint = |tools: &Arc<dyn Toolset>, timeout| {
        transport.toolset_endpoint(mcp::ToolsetHandler::new(host, tools.clone(), timeout))
    };
    let main_endpoint = match app.mcp_handler {
        Some(mount) => mount(&transport),
        None => endpoint(&app.tools, app.mcp_timeout.unwrap_or(host.call_time)),
    };
    let mut endpoints = Router::new()
        .route("/mcp", main_endpoint)
        .route("/mcp/sse", transport.notifications(mcp::ListChanges::of(&*app.catalogue)));
    for (path, tools) in &app.mcp_endpoints {
        endpoints = endpoints.route(path, endpoint(tools, host.call_time));
    }

    let (routes, description) = (app.routes)
        .merge(rest::routes(host.observe(app.catalogue.clone()), host.call_time))
        .merge(operations::routes(host, app.checks))
        .split_for_parts();
    let routes = routes
        .merge(endpoints)
        .merge(documentation(host, description, app.catalogue))
        .merge(access::metadata_routes(gate.clone()));
    // The tests of access control read this, so that they miss no route.
    tracing::trace!(service = host.name, ?routes, "routes");
    let mut router = routes
        .fallback(no_such_route)
        .method_not_allowed_fallback(no_such_method)
        .layer(middleware::from_fn_with_state(gate.clone(), access::admit))
        .layer(CatchPanicLayer::custom(|_| {
            Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "An internal error occurred.")
                .into_response()
        }))
        .layer(RequestBodyTimeoutLayer::new(limits.read_timeout));
    if let Some(cors) = guard.cors() {
        router = router.layer(cors);
    }
    let rules = Arc::new((guard, gate, limits, host.budget.clone()));
    (app.outer_layer)(router.layer(middleware::from_fn_with_state(rules, admit)))
}

fn documentation(host: &Host, mut description: OpenApi, tools: Arc<dyn Toolset>) -> Router {
    description.info = Info::new(host.name, VERSION);
    description.info.description = Some(host.about.to_owned());
    let (description, timeout) = (json!(description), host.limits.tool_timeout);
    let describe = async move |identity: Identity| -> Result<Json<Value>, Problem> {
        let mut description = description.clone();
        // A catalogue that changes can be huge, and is listed at /mcp/tools instead.
        if tools.changes().is_none() {
            for (path, item) in
                tools.list(&identity.context(timeout)).await?.iter().map(rest::describe)
            {
                description["paths"][path] = item;
            }
        }
        Ok(Json(description))
    };
    // Without "none" the page would send the description's address to an online validator.
    let viewer = utoipa_swagger_ui::Config::from("/openapi.json").validator_url("none");
    Router::new()
        .route("/openapi.json", get(describe))
        .merge(SwaggerUi::new("/docs").config(viewer))
}

async fn admit(State(rules): State<Arc<Rules>>, mut request: Request, next: Next) -> Response {
    let (guard, gate, limits, budget) = &*rules;
    if let Err(problem) = guard.check(&request) {
        let reason = "The request came from another site, or named another host.";
        gate.count_refusal(problem.status(), reason, None);
        return problem.into_response();
    }
    request.extensions_mut().insert(*limits);
    let holding = Holding::new(budget.clone());
    request.extensions_mut().insert(holding.clone());
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let span = span::begin(&mut request);
    let response = next.run(request).instrument(span.clone()).await;
    let status = response.status();
    span::end(&span, status);
    span.in_scope(
        || tracing::debug!(%method, path = uri.path(), status = status.as_u16(), "answered"),
    );
    holding.until_sent(response)
}

async fn no_such_route(uri: Uri) -> Problem {
    Problem::not_found(format!("There is no route {}. The routes are listed at /docs.", uri.path()))
}

async fn no_such_method(method: Method, uri: Uri) -> Problem {
    Problem::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} does not take {method}.", uri.path()))
}
