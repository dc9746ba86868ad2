//! `/config`. It only reads: no request may declare a program.

use axum::extract::State;
use toolyard_runtime::http::{Json, Problem};

use super::Admin;
use crate::config_file::ConfigState;

/// Say where the config file is, and whether it is in effect
#[utoipa::path(get, path = "/config", tag = "config", responses(
    (status = 200, description = "The state of this replica's file", body = ConfigState),
    (status = "default", description = "It failed", body = Problem, content_type = "application/problem+json"),
))]
pub(super) async fn read_config_state(
    State(admin): State<Admin>,
) -> Result<Json<ConfigState>, Problem> {
    Ok(Json(admin.config.state().await?))
}
