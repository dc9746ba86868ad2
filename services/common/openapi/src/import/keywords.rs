//! Single schema keywords: their older spellings, their common mistakes, and how two combine.
//!
//! Only what is valid JSON Schema 2020-12 is let through, since one bad keyword can make a client
//! refuse a whole list of tools. Dropping one only leaves that check to the API.

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::{Value, json};
use toolyard_tools::JsonObject;

use super::files::{Node, scalar_text};
use crate::outline::size_of;

const NOTES: [&str; 5] = ["title", "description", "default", "examples", "deprecated"];
const LONGEST_EXAMPLE: usize = 300;
const DEEPEST_LITERAL: usize = 16;

/// Tells regular expressions from what only looks like one.
pub(super) struct Patterns(jsonschema::Validator);

impl Patterns {
    pub(super) fn new() -> Self {
        let options = jsonschema::options().should_validate_formats(true);
        Self(options.build(&json!({"format": "regex"})).expect("the schema is valid"))
    }

    /// One written as `/^...$/` would match nothing.
    pub(super) fn is_usable(&self, pattern: &str) -> bool {
        !pattern.starts_with("/^") && self.0.is_valid(&pattern.into())
    }
}

/// The keywords of `node` that hold no schema.
pub(super) fn plain(node: Node<'_>, patterns: &Patterns) -> JsonObject {
    let mut schema = JsonObject::new();
    schema.extend(types(node).map(|types| ("type".to_owned(), types)));
    copy_notes(node, &mut schema);
    for (keyword, Node { value, .. }) in node.members() {
        let is_valid = match keyword {
            "format" | "contentEncoding" | "contentMediaType" => value.is_string(),
            "pattern" => value.as_str().is_some_and(|pattern| patterns.is_usable(pattern)),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.is_number(),
            "multipleOf" => value.as_f64().is_some_and(|factor| factor > 0.0),
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties" => value.is_u64(),
            "uniqueItems" => *value == true,
            "const" => is_shallow(value, 0),
            _ => false,
        };
        if is_valid {
            schema.insert(keyword.to_owned(), value.clone());
        }
    }
    for (bound, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
        if node.value[exclusive] == true
            && let Some(bound) = schema.shift_remove(bound)
        {
            schema.insert(exclusive.to_owned(), bound);
        }
    }
    if let Some(choices) = choices(node, schema.get("type")) {
        schema.insert("enum".into(), choices);
    }
    if node.value["required"].is_array() {
        schema.insert("required".into(), names(&node.value["required"], &Value::Null));
    }
    schema
}

/// Copies the keywords that describe a value and check nothing.
pub(super) fn copy_notes(node: Node<'_>, schema: &mut JsonObject) {
    for keyword in NOTES {
        let value = &node.value[keyword];
        let note = match keyword {
            "examples" => [&node.value["example"], &value[0]]
                .into_iter()
                .find(|example| !example.is_null() && size_of(example, LONGEST_EXAMPLE).is_some())
                .map(|example| json!([example])),
            "default" => (!value.is_null()).then(|| value.clone()),
            "deprecated" => (*value == true).then_some(Value::Bool(true)),
            _ => value.as_str().filter(|text| !text.is_empty()).map(Value::from),
        };
        schema
            .extend(note.filter(|note| is_shallow(note, 0)).map(|note| (keyword.to_owned(), note)));
    }
}

/// Whether a keyword beside a `$ref` narrows it. A `type` there only ever repeats its target's.
pub(super) fn adds_to_reference(keyword: &str) -> bool {
    let structure = ["properties", "required", "additionalProperties", "items", "oneOf", "anyOf"];
    let values = ["enum", "const", "pattern", "multipleOf", "not", "if"];
    structure.contains(&keyword)
        || values.contains(&keyword)
        || ["min", "max", "exclusive"].iter().any(|prefix| keyword.starts_with(prefix))
}

pub(super) fn is_nullable(node: Node<'_>) -> Option<bool> {
    node.flag("nullable").or(node.flag("x-nullable"))
}

/// Adds the keywords of one part of an `allOf`. What cannot be combined stays under `allOf`.
pub(super) fn merge(schema: &mut JsonObject, part: JsonObject) {
    let mut rest = JsonObject::new();
    for (keyword, value) in part {
        // These mean something only together, so they never mix with another part's.
        let is_conditional = matches!(keyword.as_str(), "if" | "then" | "else");
        match (keyword.as_str(), schema.get_mut(&keyword), value) {
            (_, _, value) if is_conditional => drop(rest.insert(keyword, value)),
            (_, None, value) => drop(schema.insert(keyword, value)),
            ("required", Some(known), value) => *known = names(known, &value),
            ("properties", Some(Value::Object(known)), Value::Object(fields)) => {
                for (name, field) in fields {
                    merge_field(known.entry(name).or_insert_with(|| json!({})), field);
                }
            }
            (name, Some(known), value)
                if *known == value || NOTES.contains(&name) || name == "format" => {}
            (_, _, value) => drop(rest.insert(keyword, value)),
        }
    }
    if !rest.is_empty()
        && let Value::Array(parts) = schema.entry("allOf").or_insert_with(|| json!([]))
    {
        parts.push(rest.into());
    }
}

pub(super) fn remove_fields(schema: &mut JsonObject, names: &HashSet<&str>) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|name, _| !names.contains(name.as_str()));
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| !name.as_str().is_some_and(|name| names.contains(name)));
    }
}

/// Takes names out of `required`, in `schema` and in the parts and alternatives written within it.
pub(super) fn release(schema: &mut JsonObject, is_released: &dyn Fn(&str) -> bool) {
    for (keyword, value) in schema {
        match (keyword.as_str(), value) {
            ("required", Value::Array(names)) => {
                names.retain(|name| !name.as_str().is_some_and(is_released));
            }
            ("allOf" | "anyOf", Value::Array(parts)) => {
                let parts = parts.iter_mut().filter_map(Value::as_object_mut);
                parts.for_each(|part| release(part, is_released));
            }
            ("then" | "else", Value::Object(part)) => release(part, is_released),
            _ => {}
        }
    }
}

/// Applies `nullable`, and gives an array the `items` that some model providers insist on.
pub(super) fn finish(mut schema: JsonObject, is_nullable: bool) -> Value {
    if schema.get("type").is_some_and(|name| name == "array") {
        schema.entry("items").or_insert_with(|| json!({}));
    }
    if !is_nullable {
        return schema.into();
    }
    if ["$ref", "allOf", "anyOf", "const", "not"]
        .iter()
        .any(|keyword| schema.contains_key(*keyword))
    {
        let (mut notes, checks): (JsonObject, JsonObject) =
            schema.into_iter().partition(|(keyword, _)| NOTES.contains(&keyword.as_str()));
        notes.insert("anyOf".into(), json!([checks, {"type": "null"}]));
        return notes.into();
    }
    if let Some(types) = schema.get_mut("type") {
        *types = names(types, &json!("null"));
    }
    if let Some(Value::Array(choices)) = schema.get_mut("enum")
        && !choices.contains(&Value::Null)
    {
        choices.push(Value::Null);
    }
    schema.into()
}

fn merge_field(known: &mut Value, field: Value) {
    match (known, field) {
        (known, field) if *known == json!({}) || *known == field => *known = field,
        (Value::Object(known), Value::Object(field))
            if !known.contains_key("$ref") && !field.contains_key("$ref") =>
        {
            merge(known, field);
        }
        (known, field) => match known.get_mut("allOf") {
            Some(Value::Array(parts)) => parts.push(field),
            _ => *known = json!({"allOf": [known.take(), field]}),
        },
    }
}

fn types(node: Node<'_>) -> Option<Value> {
    if node.value["format"] == "int-or-string" || node.value["x-kubernetes-int-or-string"] == true {
        return Some(json!(["integer", "string"]));
    }
    let stated = node.get("type");
    let types = stated.strings().map(|name| match name.to_ascii_lowercase().as_str() {
        "string" | "file" => Some("string"),
        "integer" | "int" | "long" => Some("integer"),
        "number" | "float" | "double" => Some("number"),
        "boolean" | "bool" => Some("boolean"),
        "array" => Some("array"),
        "object" => Some("object"),
        "null" => Some("null"),
        _ => None,
    });
    // YAML reads an unquoted `null` in the list as no string at all.
    let nulls = stated.items().filter(|item| item.value.is_null()).map(|_| Some("null"));
    let types: IndexSet<&str> = types.chain(nulls).collect::<Option<_>>()?;
    if types.len() > 1 {
        Some(types.into_iter().collect())
    } else {
        types.first().map(|&only| only.into())
    }
}

/// An `enum` whose values are of the stated type, which quotes or their absence often change.
fn choices(node: Node<'_>, stated_type: Option<&Value>) -> Option<Value> {
    let written = node.value["enum"].as_array().filter(|_| is_shallow(&node.value["enum"], 0))?;
    let choices =
        written.iter().filter_map(|choice| match (stated_type.and_then(Value::as_str), choice) {
            (Some("string"), _) => Some(scalar_text(choice).map_or(choice.clone(), Value::from)),
            (Some("integer" | "number" | "boolean"), Value::String(text)) => {
                text.parse().ok().filter(|value: &Value| value.is_number() || value.is_boolean())
            }
            // These were meant for the items.
            (Some("array"), _) if !choice.is_array() => None,
            _ => Some(choice.clone()),
        });
    let choices: IndexSet<Value> = choices.collect();
    (!choices.is_empty()).then(|| choices.into_iter().collect())
}

/// The distinct strings of two lists, either of which may be one string.
fn names(first: &Value, second: &Value) -> Value {
    let lists = [first, second]
        .map(|list| list.as_array().map_or(std::slice::from_ref(list), Vec::as_slice));
    let names: IndexSet<&str> = lists.into_iter().flatten().filter_map(Value::as_str).collect();
    names.into_iter().collect()
}

fn is_shallow(value: &Value, depth: usize) -> bool {
    match value {
        _ if depth > DEEPEST_LITERAL => false,
        Value::Array(items) => items.iter().all(|item| is_shallow(item, depth + 1)),
        Value::Object(members) => members.values().all(|member| is_shallow(member, depth + 1)),
        _ => true,
    }
}
