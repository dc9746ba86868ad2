//! The models: `toolyard` has every tool, and `toolyard/{agent}` one agent's.

use std::{sync::Arc, time::Duration};

use axum::extract::{Path, State, rejection::PathRejection};
use serde_json::{Value, json};
use toolyard_runtime::{
    Identity,
    http::{Json, Problem},
};
use toolyard_tools::{JsonObject, ToolError, Toolset};

use super::Door;

const MODEL: &str = "toolyard";
const LISTING_TIME: Duration = Duration::from_secs(15);

pub(super) async fn list(
    State(door): State<Arc<Door>>,
    by: Identity,
) -> Result<Json<Value>, Problem> {
    Ok(Json(json!({"object": "list", "data": door.models(&by).await?})))
}

pub(super) async fn read(
    State(door): State<Arc<Door>>,
    by: Identity,
    id: Result<Path<String>, PathRejection>,
) -> Result<Json<Value>, Problem> {
    let id = id?.0;
    let model = door.models(&by).await?.into_iter().find(|model| model["id"] == id);
    model.map(Json).ok_or_else(|| unknown(&id))
}

impl Door {
    /// The gateway says whether there is such an agent, once the turn begins.
    pub(super) fn agent_of(&self, model: &str) -> Result<Option<String>, Problem> {
        match model.split_once('/') {
            None if model == MODEL => Ok(None),
            Some((MODEL, agent)) if !agent.is_empty() && self.gateway.is_some() => {
                Ok(Some(agent.to_owned()))
            }
            _ => Err(unknown(model)),
        }
    }

    async fn models(&self, by: &Identity) -> Result<Vec<Value>, ToolError> {
        let model =
            |id: &str| json!({"id": id, "object": "model", "created": 0, "owned_by": MODEL});
        let (mut models, mut arguments) = (vec![model(MODEL)], JsonObject::new());
        let (Some((_, tools)), context) = (&self.gateway, by.context(LISTING_TIME)) else {
            return Ok(models);
        };
        loop {
            let page =
                context.bound(tools.call("list_agents", arguments, &context)).await?.into_json();
            let ids =
                page["agents"].as_array().into_iter().flatten().filter_map(|it| it["id"].as_str());
            models.extend(ids.map(|id| model(&format!("{MODEL}/{id}"))));
            let Some(cursor) = page["next_cursor"].as_str() else { return Ok(models) };
            arguments = JsonObject::from_iter([("cursor".to_owned(), cursor.into())]);
        }
    }
}

fn unknown(model: &str) -> Problem {
    Problem::not_found(format!(
        "There is no model \"{model:.128}\". Use {MODEL}, or one that /v1/models lists."
    ))
}
