//! `GET /api/usage` and `/api/budgets`.

use std::sync::Arc;

use axum::{
    extract::{
        Path, Query, State,
        rejection::{PathRejection, QueryRejection},
    },
    http::{Method, StatusCode},
};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::Value;
use toolyard_runtime::{
    Identity,
    http::{Json, Problem},
};
use toolyard_tools::Scope;
use url::form_urlencoded::byte_serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::Failures;
use crate::{
    gateway::Gateway,
    usage::{BudgetList, BudgetView, Budgets, Holder, Ledger, UsageFilter, UsagePage, report},
};

#[derive(Clone)]
struct Door {
    ledger: Arc<Ledger>,
    gateway: Gateway,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Budget {
    /// Input and output tokens together.
    daily_tokens: i64,
}

pub(crate) fn routes(ledger: Arc<Ledger>, gateway: Gateway) -> OpenApiRouter {
    OpenApiRouter::new()
        .routes(routes!(get_usage))
        .routes(routes!(list_budgets))
        .routes(routes!(set_budget, remove_budget))
        .with_state(Door { ledger, gateway })
}

/// Count your turns, tokens and calls by model and day; an admin gets everyone's
#[utoipa::path(get, path = "/api/usage", tag = "usage", params(UsageFilter), responses(
    (status = 200, description = "A page", body = UsagePage),
    Failures,
))]
async fn get_usage(
    State(Door { ledger, .. }): State<Door>,
    by: Identity,
    filter: Result<Query<UsageFilter>, QueryRejection>,
) -> Result<Json<UsagePage>, Problem> {
    ledger.flush().await;
    Ok(Json(report(&ledger.pool, &by, filter?.0).await?))
}

/// List the budgets that hold for you; an admin gets all
#[utoipa::path(get, path = "/api/budgets", tag = "usage", responses(
    (status = 200, description = "The budgets", body = BudgetList),
    Failures,
))]
async fn list_budgets(
    State(Door { ledger, .. }): State<Door>,
    by: Identity,
) -> Result<Json<BudgetList>, Problem> {
    ledger.flush().await;
    Ok(Json(Budgets(&ledger.pool).list(by.caller().filter(|it| !it.has(Scope::Admin))).await?))
}

/// Set the daily token budget of `person:ID`, `group:NAME` or `key:ID`
#[utoipa::path(put, path = "/api/budgets/{holder}", tag = "usage", params(("holder" = String, Path)),
    request_body = Budget,
    responses((status = 200, description = "The budget", body = BudgetView), Failures),
)]
async fn set_budget(
    State(Door { ledger, gateway }): State<Door>,
    by: Identity,
    holder: Result<Path<String>, PathRejection>,
    Json(Budget { daily_tokens }): Json<Budget>,
) -> Result<Json<BudgetView>, Problem> {
    let holder: Holder = holder?.parse()?;
    if daily_tokens < 0 {
        return Err(Problem::bad_request("`daily_tokens` must be 0 or more."));
    }
    // A budget for a misspelt holder would seem to protect, and would not.
    if let Some([plural, id]) = holder.route() {
        let path = format!("/{plural}/{}", byte_serialize(id.as_bytes()).collect::<String>());
        let reply = gateway.relay(&by, Method::GET, path, Bytes::new()).await?;
        let found: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        if let Some(detail) = found["detail"].as_str() {
            let status = u16::try_from(reply.status).ok().and_then(|it| it.try_into().ok());
            return Err(Problem::new(status.unwrap_or(StatusCode::BAD_GATEWAY), detail));
        }
        if let Some(person) = found["person"].as_str() {
            return Err(Problem::bad_request(format!(
                "The key spends as person:{person}. Give them the budget."
            )));
        }
    }
    ledger.flush().await;
    Ok(Json(Budgets(&ledger.pool).set(holder, daily_tokens).await?))
}

/// Remove a budget
#[utoipa::path(delete, path = "/api/budgets/{holder}", tag = "usage", params(("holder" = String, Path)),
    responses((status = 204, description = "It is gone"), Failures),
)]
async fn remove_budget(
    State(Door { ledger, .. }): State<Door>,
    holder: Result<Path<String>, PathRejection>,
) -> Result<StatusCode, Problem> {
    Budgets(&ledger.pool).remove(holder?.parse()?).await?;
    Ok(StatusCode::NO_CONTENT)
}
