//! Declares tools in the form that every provider accepts.
//!
//! One schema or name that a provider dislikes fails the whole request. What is loosened here is
//! still enforced when the tool is called.

use std::{
    hash::{DefaultHasher, Hash, Hasher},
    sync::{Arc, LazyLock},
};

use lru::LruCache;
use parking_lot::Mutex;
use schemars::{
    Schema,
    transform::{RecursiveTransform, Transform},
};
use serde::{Serialize, Serializer, ser::SerializeMap};
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};
use toolyard_tools::{ArgumentNames, JsonObject, ToolSpec};

use crate::{
    gateway::{LARGEST_KEPT_TOOL, MOST_KEPT_TOOLS},
    model::ToolCall,
};

const LONGEST_NAME: usize = 64;
const HASH_SUFFIX: usize = "_12345678".len();

/// By the address of the tool's own schema, which each entry holds so that no other can have it.
static INPUTS: LazyLock<Mutex<LruCache<usize, Arc<Input>>>> =
    LazyLock::new(|| Mutex::new(LruCache::new(MOST_KEPT_TOOLS)));

/// A tool as a model is shown it.
pub(super) struct Tool<'a> {
    name: String,
    spec: &'a ToolSpec,
    input: Arc<Input>,
}

/// What a model is shown of a tool's arguments. Each step sends it, so it is written once.
struct Input {
    schema: Box<RawValue>,
    arguments: ArgumentNames,
    _own_schema: Arc<JsonObject>,
}

/// A tool's name, description and schema, as JSON.
pub(super) struct Declaration<'a> {
    tool: &'a Tool<'a>,
    schema_field: &'static str,
}

impl<'a> Tool<'a> {
    pub(super) fn declare(spec: &'a ToolSpec) -> Self {
        Self { name: wire_name(&spec.name), spec, input: Input::of(&spec.input_schema) }
    }

    pub(super) fn with_schema_as(&self, schema_field: &'static str) -> Declaration<'_> {
        Declaration { tool: self, schema_field }
    }

    /// The bytes of its description and schema.
    pub(super) fn size(&self) -> usize {
        self.spec.description.len() + self.input.schema.get().len()
    }
}

impl Input {
    fn of(own_schema: &Arc<JsonObject>) -> Arc<Self> {
        let address = Arc::as_ptr(own_schema).addr();
        if let Some(input) = INPUTS.lock().get(&address) {
            return input.clone();
        }
        let mut schema = acceptable(own_schema);
        let arguments = ArgumentNames::of(&schema);
        arguments.rename(&mut schema);
        let input =
            Arc::new(Self { schema: written(&schema), arguments, _own_schema: own_schema.clone() });
        if input.schema.get().len() <= LARGEST_KEPT_TOOL {
            INPUTS.lock().put(address, input.clone());
        }
        input
    }
}

impl Serialize for Declaration<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_map(None)?;
        fields.serialize_entry("name", &self.tool.name)?;
        fields.serialize_entry("description", &self.tool.spec.description)?;
        fields.serialize_entry(self.schema_field, &self.tool.input.schema)?;
        fields.end()
    }
}

/// JSON that goes into a request as it is.
pub(super) fn written(json: &impl Serialize) -> Box<RawValue> {
    to_raw_value(json).expect("its keys are all text")
}

/// MCP allows names that providers do not, such as `files.read` or `3d_print`.
pub(super) fn wire_name(name: &str) -> String {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
    if starts_well && name.len() <= LONGEST_NAME && name.chars().all(is_allowed) {
        return name.to_owned();
    }
    let stem: String = (!starts_well)
        .then_some('_')
        .into_iter()
        .chain(name.chars().map(|c| if is_allowed(c) { c } else { '_' }))
        .take(LONGEST_NAME - HASH_SUFFIX)
        .collect();
    let mut hasher = DefaultHasher::new();
    name.hash(&mut hasher);
    format!("{stem}_{:08x}", hasher.finish() as u32)
}

/// Gives a call the names that its tool knows.
pub(super) fn restore_names(call: &mut ToolCall, offered: &[Tool<'_>]) {
    let Some(tool) = offered.iter().find(|tool| tool.name == call.name) else { return };
    call.name.clone_from(&tool.spec.name);
    if let Value::Object(arguments) = &mut call.arguments
        && let Err(clash) = tool.input.arguments.restore(arguments)
    {
        // As with garbled arguments, the call does not run, and its error quotes this text.
        call.arguments = clash.message.into();
    }
}

fn acceptable(schema: &JsonObject) -> JsonObject {
    let mut root = schema.clone();
    flatten_root(&mut root);
    let mut schema = Schema::from(root);
    RecursiveTransform(complete).transform(&mut schema);
    std::mem::take(schema.ensure_object())
}

/// OpenAI and Anthropic want a plain object at the top, so alternatives pool their properties.
fn flatten_root(root: &mut JsonObject) {
    let mut properties = take_object(root, "properties");
    let mut required = take_array(root, "required");
    for keyword in ["allOf", "anyOf", "oneOf"] {
        for branch in take_array(root, keyword) {
            let mut branch = resolved(branch, root);
            for (name, property) in take_object(&mut branch, "properties") {
                properties.entry(name).or_insert(property);
            }
            if keyword == "allOf" {
                let names = take_array(&mut branch, "required");
                required.retain(|name| !names.contains(name));
                required.extend(names);
            }
        }
    }
    root.retain(|keyword, _| !matches!(keyword.as_str(), "$schema" | "enum" | "not"));
    root.insert("type".into(), "object".into());
    root.insert("properties".into(), properties.into());
    if !required.is_empty() {
        root.insert("required".into(), required.into());
    }
}

fn resolved(branch: Value, root: &JsonObject) -> JsonObject {
    let target = branch["$ref"].as_str().and_then(|reference| {
        let (section, name) = reference.strip_prefix("#/")?.split_once('/')?;
        root.get(section)?.get(name)
    });
    target.unwrap_or(&branch).as_object().cloned().unwrap_or_default()
}

/// OpenAI refuses an object with no `properties` and an array with no `items`, and Ollama a
/// property whose schema is `true`.
fn complete(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    let has_type = |name: &str| match schema.get("type") {
        Some(Value::Array(names)) => names.iter().any(|listed| listed == name),
        only => only.is_some_and(|only| only == name),
    };
    let (is_object, is_array) = (has_type("object"), has_type("array"));
    if is_object && !schema.contains_key("properties") {
        schema.insert("properties".into(), json!({}));
        // Or a model would read the empty list as "send nothing".
        schema.entry("additionalProperties").or_insert(true.into());
    }
    if is_array && !schema.get("items").is_some_and(Value::is_object) {
        schema.insert("items".into(), json!({}));
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|_, property| *property != false);
        for property in properties.values_mut().filter(|property| !property.is_object()) {
            *property = json!({});
        }
    }
}

fn take_object(schema: &mut JsonObject, keyword: &str) -> JsonObject {
    match schema.shift_remove(keyword) {
        Some(Value::Object(object)) => object,
        _ => JsonObject::new(),
    }
}

fn take_array(schema: &mut JsonObject, keyword: &str) -> Vec<Value> {
    match schema.shift_remove(keyword) {
        Some(Value::Array(items)) => items,
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn declared(schema: Value) -> Value {
        acceptable(schema.as_object().unwrap()).into()
    }

    #[test]
    fn alternatives_at_the_top_pool_their_properties() {
        let schema = declared(json!({
            "$defs": {"Named": {"properties": {"name": {"type": "string"}}, "required": ["name"]}},
            "allOf": [{"$ref": "#/$defs/Named"}],
            "oneOf": [{"properties": {"id": {"type": "integer"}}, "required": ["id"]}],
        }));
        assert_eq!(schema["type"], "object");
        assert_eq!(
            schema["properties"],
            json!({"name": {"type": "string"}, "id": {"type": "integer"}})
        );
        assert_eq!(schema["required"], json!(["name"]));
        assert_eq!((schema.get("allOf"), schema.get("oneOf")), (None, None));
    }

    #[test]
    fn bare_objects_and_arrays_are_completed_but_data_is_left_alone() {
        let schema = declared(json!({"properties": {
            "type": {"type": ["array", "null"], "default": {"type": "array"}},
            "rows": {"type": "array", "items": {"type": "object"}},
            "anything": true,
        }}));
        let row = json!({"type": "object", "properties": {}, "additionalProperties": true});
        let expected = json!({
            "type": {"type": ["array", "null"], "default": {"type": "array"}, "items": {}},
            "rows": {"type": "array", "items": row},
            "anything": {},
        });
        assert_eq!(schema["properties"], expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_name_gets_an_allowed_one_of_its_own(name in "[a-c0-9_./é -]{0,90}") {
            let wire = wire_name(&name);
            let allowed = regex::Regex::new("^[A-Za-z_][A-Za-z0-9_-]{0,63}$").unwrap();
            prop_assert!(allowed.is_match(&wire), "{wire}");
            prop_assert_ne!(wire_name(&format!("{name}.")), wire_name(&format!("{name}/")));
        }
    }
}
