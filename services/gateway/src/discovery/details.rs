//! `get_details`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_tools::{CallContext, ErrorKind, JsonObject, ToolError};

use super::{Guide, folding, lists::find_skill, paths::Document};
use crate::paging::json_size;

const REFERENCE: &str = "$ref";

#[derive(Deserialize, JsonSchema)]
pub(super) struct GetDetails {
    /// The name of the tool or the skill.
    name: String,
    /// Which of the two it is.
    #[serde(rename = "type")]
    kind: Kind,
    /// The part to open: the path of an `x-folded`, a `next_path`, or fields such as `body.spec`.
    path: Option<String>,
}

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Skill,
    Tool,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Details {
    name: String,
    #[serde(rename = "type")]
    kind: Kind,
    /// Which part this is, if one was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<String>,
    /// Where the part goes on, if it is too long for one reply.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_path: Option<String>,
    #[serde(flatten)]
    parts: JsonObject,
}

pub(super) async fn get_details(
    guide: Arc<Guide>,
    arguments: GetDetails,
    context: CallContext,
) -> Result<Details, ToolError> {
    let GetDetails { name, kind, path } = arguments;
    let (name, whole) = match kind {
        Kind::Skill => guide.skill(&name, &context)?,
        Kind::Tool => guide.tool(&name, &context)?,
    };
    let mut details = Details { name, kind, path: None, next_path: None, parts: JsonObject::new() };
    let (document, limit) = (Document(&whole), guide.reply_limit);
    let place = document.locate(path.as_deref().unwrap_or_default())?;
    match place.section() {
        Some(section) => {
            details.path = Some(place.to_string());
            // These two stand in for the longest that they can be.
            details.next_path = Some(place.continued_at(usize::MAX));
            details.parts.insert(section.to_owned(), Value::Null);
            let part = folding::fold(document, &place, limit.saturating_sub(json_size(&details)));
            details.next_path = part.next_path;
            details.parts.insert(section.to_owned(), part.value);
        }
        None => {
            let room = limit.saturating_sub(json_size(&details));
            let fits = json_size(&whole) <= room && !has_reference(&whole);
            let shown =
                if fits { whole.clone() } else { folding::fold(document, &place, room).value };
            details.parts = serde_json::from_value(shown).map_err(ToolError::internal)?;
        }
    }
    if json_size(&details) > limit {
        let problem = "A name in this part is too long for a reply (TOOLYARD_MAX_DISCOVERY_SIZE).";
        return Err(ToolError::new(ErrorKind::TooLarge, problem));
    }
    Ok(details)
}

/// Gemini refuses a result with a `$ref` key, and Google ADK hands it the structured result. Folding
/// fills in all that it can. What is left, such as a field of that name, is `x-ref` there, and as it
/// was in the result's text.
pub(super) fn rename_references(structured: &mut Value) {
    match structured {
        Value::Array(items) => items.iter_mut().for_each(rename_references),
        Value::Object(fields) => {
            if let Some(reference) = fields.shift_remove(REFERENCE) {
                fields.insert("x-ref".to_owned(), reference);
            }
            fields.values_mut().for_each(rename_references);
        }
        _ => {}
    }
}

fn has_reference(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_reference),
        Value::Object(fields) => {
            fields.contains_key(REFERENCE) || fields.values().any(has_reference)
        }
        _ => false,
    }
}

impl Guide {
    fn skill(&self, name: &str, context: &CallContext) -> Result<(String, Value), ToolError> {
        let snapshot = self.catalogue.snapshot();
        let view = snapshot.seen_by(context)?;
        let skill = find_skill(&view, name)?;
        let tools: Vec<&str> =
            view.tools_of(skill).into_iter().map(|at| &*snapshot.specs[at].name).collect();
        let mut whole =
            json!({"description": skill.description, "prompt": skill.prompt, "tools": tools});
        let missing: Vec<_> = snapshot.missing_tools(skill).collect();
        if !missing.is_empty() {
            whole["missing_tools"] = json!(missing);
        }
        Ok((skill.name.to_string(), whole))
    }

    fn tool(&self, name: &str, context: &CallContext) -> Result<(String, Value), ToolError> {
        let snapshot = self.catalogue.snapshot();
        let own = self.own_specs.get().and_then(|own| own.iter().find(|spec| spec.name == name));
        let (spec, schema, reply) = match own {
            Some(spec) => (spec, JsonObject::clone(&spec.input_schema), None),
            None => {
                let found = snapshot.seen_by(context)?.find(name);
                let position = found.map_err(|unknown| ToolError::not_found(unknown.message))?;
                (
                    &snapshot.specs[position],
                    snapshot.full_schema(position),
                    snapshot.reply_shape(position),
                )
            }
        };
        let mut whole = json!({"description": spec.description, "annotations": spec.annotations});
        whole["input_schema"] = schema.into();
        if let Some(shape) = reply {
            whole["reply"] = shape.into();
        }
        Ok((spec.name.clone(), whole))
    }
}
