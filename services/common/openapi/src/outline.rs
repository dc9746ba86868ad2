//! A tool's input schema in its two forms: whole, and as an outline of bounded size for lists.

use serde_json::{Value, json};
use toolyard_tools::JsonObject;

use super::{model::Argument, schema_graph::SchemaGraph};

/// A schema of up to about this many bytes is listed whole.
const WHOLE_SIZE: usize = 8 << 10;
/// A larger one is cut to about this many or, failing that, to names and types.
const CUT_SIZE: usize = 4 << 10;
const DEEPEST_CUT: usize = 4;
/// How many schemas may nest, counting those that only combine others.
const MOST_NESTING: usize = 24;
const SHORT_DESCRIPTION: usize = 100;
const FOLDED: &str = "Open it with get_details and `path`.";

/// An input schema with no `$ref`s, which accepts all that the whole one does.
pub(crate) struct Outline {
    pub(crate) schema: JsonObject,
    /// Nothing was left out.
    pub(crate) is_whole: bool,
}

pub(crate) fn whole(graph: &SchemaGraph, arguments: &[Argument<'_>]) -> JsonObject {
    let mut schema = object_of(arguments, |argument| graph.get(argument.schema).clone());
    let used = graph.used_by(arguments.iter().map(|argument| argument.schema));
    let used: JsonObject = used.map(|(name, schema)| (name.clone(), schema.clone())).collect();
    if !used.is_empty() {
        schema.insert("$defs".into(), used.into());
    }
    schema
}

/// Each try stops at its size, so the time taken does not depend on the size of the whole.
pub(crate) fn outline(graph: &SchemaGraph, arguments: &[Argument<'_>]) -> Outline {
    let attempt = |detail, depth, room| {
        let mut writer = Writer { graph, detail, room, open: Vec::new(), is_whole: true };
        let schema =
            object_of(arguments, |argument| writer.write(graph.get(argument.schema), depth));
        let is_whole = writer.is_whole && detail == Detail::Full;
        (Outline { schema, is_whole }, writer.room > 0)
    };
    let cuts = (1..=DEEPEST_CUT).rev().map(|depth| (Detail::Brief, depth, CUT_SIZE));
    std::iter::once((Detail::Full, MOST_NESTING, WHOLE_SIZE))
        .chain(cuts)
        .chain([(Detail::Bare, 1, WHOLE_SIZE), (Detail::Brief, 0, CUT_SIZE)])
        .map(|(detail, depth, room)| attempt(detail, depth, room))
        .find(|(_, fits)| *fits)
        .unwrap_or_else(|| attempt(Detail::Bare, 0, usize::MAX))
        .0
}

fn object_of(
    arguments: &[Argument<'_>],
    mut schema: impl FnMut(&Argument<'_>) -> Value,
) -> JsonObject {
    let properties = arguments.iter().map(|argument| (argument.name.to_owned(), schema(argument)));
    let required: Vec<_> = arguments.iter().filter(|a| a.required).map(|a| a.name).collect();
    let mut object = JsonObject::new();
    object.insert("type".into(), "object".into());
    object.insert("properties".into(), Value::Object(properties.collect()));
    if !required.is_empty() {
        object.insert("required".into(), required.into());
    }
    object.insert("additionalProperties".into(), false.into());
    object
}

#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Full,
    /// Short descriptions, and no examples or long lists of values.
    Brief,
    /// Names and types alone.
    Bare,
}

struct Writer<'a> {
    graph: &'a SchemaGraph,
    detail: Detail,
    /// The bytes left. At zero the try has failed, and the rest is skipped.
    room: usize,
    /// The schemas being written, outermost first.
    open: Vec<&'a Value>,
    is_whole: bool,
}

impl<'a> Writer<'a> {
    /// `depth` is how many levels of properties are still to be shown.
    fn write(&mut self, schema: &'a Value, depth: usize) -> Value {
        self.spend(3);
        let target = schema.get("$ref").map_or(schema, |reference| self.graph.target(reference));
        let (Some(own), Some(keywords)) = (schema.as_object(), target.as_object()) else {
            return if *target == false { false.into() } else { json!({}) };
        };
        let is_open = self.open.iter().any(|open| std::ptr::eq(*open, target));
        let is_bare_leaf = self.detail == Detail::Bare && depth == 0;
        let is_last = is_open || is_bare_leaf || self.open.len() >= MOST_NESTING;
        let has_fields =
            ["properties", "patternProperties"].iter().any(|k| keywords.contains_key(*k));
        let folds = if has_fields { is_last || depth == 0 } else { is_last && has_parts(keywords) };

        // What stands beside a `$ref` describes this use of its target, and comes first.
        let beside = own.iter().filter(|_| !std::ptr::eq(schema, target));
        let mut written = JsonObject::new();
        self.open.push(target);
        for (keyword, value) in beside.chain(keywords) {
            let is_wanted = !folds || matches!(keyword.as_str(), "type" | "description");
            if self.room > 0 && is_wanted && keyword != "$ref" && !written.contains_key(keyword) {
                let value = self.write_keyword(keyword, value, depth);
                written.extend(value.map(|value| (keyword.clone(), value)));
            }
        }
        self.open.pop();
        if folds {
            self.mark_folded(&mut written);
        }
        written.into()
    }

    fn write_keyword(&mut self, keyword: &str, value: &'a Value, depth: usize) -> Option<Value> {
        let written = match (keyword, value, self.detail) {
            ("properties" | "patternProperties", Value::Object(fields), _) => {
                let fields = fields.iter().map_while(|(name, field)| {
                    self.spend(name.len() + 3);
                    (self.room > 0).then(|| (name.clone(), self.write(field, depth - 1)))
                });
                Value::Object(fields.collect())
            }
            ("anyOf" | "allOf" | "prefixItems", Value::Array(parts), _) => parts
                .iter()
                .map_while(|part| (self.room > 0).then(|| self.write(part, depth)))
                .collect(),
            ("items" | "additionalProperties", Value::Object(_), _) => self.write(value, depth),
            // A folded part accepts more, which under one of these could refuse a valid value.
            (
                "not" | "if" | "then" | "else" | "contains" | "propertyNames" | "dependentSchemas",
                ..,
            ) => {
                self.is_whole = false;
                return None;
            }
            ("type" | "required", ..) | (.., Detail::Full) => self.copy(value)?,
            (.., Detail::Bare) | ("examples" | "title", ..) => return None,
            ("description", Value::String(text), _) => self.copy(&shorten(text).into())?,
            _ if size_of(value, CUT_SIZE / 8).is_none() => return None,
            _ => self.copy(value)?,
        };
        self.spend(keyword.len() + 4);
        Some(written)
    }

    fn mark_folded(&mut self, schema: &mut JsonObject) {
        self.is_whole = false;
        self.spend(FOLDED.len() + "description".len());
        let description = match schema.get("description").and_then(Value::as_str) {
            Some(description) => format!("{description} {FOLDED}"),
            None => FOLDED.to_owned(),
        };
        schema.insert("description".into(), description.into());
        // Some model providers refuse an array that says nothing of its items.
        if schema.get("type").is_some_and(|name| name == "array") {
            schema.insert("items".into(), json!({}));
        }
    }

    fn copy(&mut self, value: &Value) -> Option<Value> {
        self.spend(size_of(value, self.room).unwrap_or(usize::MAX));
        (self.room > 0).then(|| value.clone())
    }

    fn spend(&mut self, bytes: usize) {
        self.room = self.room.saturating_sub(bytes);
    }
}

fn has_parts(keywords: &JsonObject) -> bool {
    let parts = ["items", "prefixItems", "additionalProperties", "anyOf", "allOf"];
    parts.iter().any(|keyword| keywords.get(*keyword).is_some_and(|value| !value.is_boolean()))
}

/// The first sentence or line, cut if it is long.
fn shorten(text: &str) -> String {
    let text = text.trim_start();
    let start = &text[..text.floor_char_boundary(SHORT_DESCRIPTION)];
    match start.find(". ").map(|stop| stop + 1).into_iter().chain(start.find('\n')).min() {
        Some(end) => start[..end].to_owned(),
        None if start.len() < text.len() => format!("{start}…"),
        None => start.to_owned(),
    }
}

/// About how many bytes `value` takes as JSON; `None` as soon as that passes `most`.
pub(crate) fn size_of(value: &Value, most: usize) -> Option<usize> {
    let add = |size: usize, value| Some(size + 1 + size_of(value, most.checked_sub(size)?)?);
    let size = match value {
        Value::String(text) => text.len() + 2,
        Value::Array(items) => items.iter().try_fold(2, add)?,
        Value::Object(members) => {
            members.iter().try_fold(2, |size, (key, value)| add(size + key.len() + 3, value))?
        }
        _ => 5,
    };
    (size <= most).then_some(size)
}
