//! A document's schemas as JSON Schema 2020-12, each converted once however often it is used.

use std::{
    cell::LazyCell,
    collections::{HashMap, HashSet, VecDeque},
};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use toolyard_tools::{JsonObject, ToolError};

use super::{
    Allowance,
    files::{Files, Node},
    keywords::{self, Patterns},
    relations,
};
use crate::{model::Schemas, outline::size_of, schema_graph::reference_to};

/// Anything deeper gets a name of its own, which bounds the stack and the nesting of stored JSON.
const DEEPEST_INLINE: usize = 12;
const LONGEST_NAME: usize = 100;

pub(super) struct Converter<'a> {
    files: &'a Files,
    pub(super) allowance: Allowance,
    patterns: Patterns,
    schemas: Schemas,
    name_by_node: HashMap<usize, String>,
    uses_of_name: HashMap<String, usize>,
    /// Schemas that have a name but are not converted yet, with the reference that led to each.
    pending: VecDeque<(String, Node<'a>, &'a str)>,
}

/// Where in a schema the converter is.
#[derive(Clone, Copy, Default)]
struct Position<'a> {
    depth: usize,
    /// Within a copy of another schema, made to merge an `allOf`.
    in_copy: bool,
    property: Option<&'a str>,
}

impl<'a> Converter<'a> {
    pub(super) fn new(files: &'a Files, allowance: Allowance) -> Self {
        Self {
            files,
            allowance,
            patterns: Patterns::new(),
            schemas: Schemas::new(),
            name_by_node: HashMap::new(),
            uses_of_name: HashMap::new(),
            pending: VecDeque::new(),
        }
    }

    /// What a schema refers to is converted later, by [`finish`](Self::finish).
    pub(super) fn convert(&mut self, node: Node<'a>) -> Result<Value, String> {
        self.schema(node, Position::default())
    }

    /// As [`convert`](Self::convert), but never a bare reference.
    pub(super) fn inline(&mut self, node: Node<'a>) -> Result<Value, String> {
        self.merged(node, Position::default())
    }

    /// Stores the schema of an argument, and returns its key. Equal ones share a key.
    pub(super) fn keep(&mut self, schema: Value, description: &str) -> String {
        let mut schema = if schema.is_object() { schema } else { json!({}) };
        if !description.is_empty() {
            schema["description"] = description.into();
        }
        let key = format!("@{}", hex::encode(&Sha256::digest(schema.to_string())[..8]));
        self.allowance.spend(description.len());
        self.schemas.insert(key.clone(), schema);
        key
    }

    /// Returns all schemas, and the name and fault of each that could not be read.
    pub(super) fn finish(mut self) -> Result<(Schemas, Vec<(String, String)>), ToolError> {
        let mut faults = Vec::new();
        while let Some((name, node, reference)) = self.pending.pop_front() {
            let schema = self.inline(node).unwrap_or_else(|problem| {
                faults.push((name.clone(), format!("{problem} (in {reference:.200})")));
                json!({})
            });
            self.schemas.insert(name, schema);
            self.allowance.check()?;
        }
        Ok((self.schemas, faults))
    }

    /// `node`, and all that it includes through `$ref` and `allOf`, outermost first.
    pub(super) fn parts(&self, node: Node<'a>) -> Result<Vec<Node<'a>>, String> {
        if !is_composed(node) {
            return Ok(vec![node]);
        }
        let (mut parts, mut seen, mut stack) = (Vec::new(), HashSet::new(), vec![node]);
        while let Some(part) = stack.pop() {
            if seen.insert(part.id()) {
                let included =
                    self.files.target(part)?.into_iter().chain(part.get("allOf").items());
                stack.extend(included.collect::<Vec<_>>().into_iter().rev());
                parts.push(part);
            }
        }
        Ok(parts)
    }

    fn schema(&mut self, node: Node<'a>, at: Position<'a>) -> Result<Value, String> {
        if let Some(reference) = sole_reference(node) {
            let target = self.files.target(reference)?.unwrap_or(reference);
            self.files.resolve(target)?;
            let mut schema = self.refer(target, reference.reference().unwrap_or_default());
            keywords::copy_notes(node, &mut schema);
            self.allowance.spend(schema.values().filter_map(|v| size_of(v, usize::MAX)).sum());
            return Ok(keywords::finish(schema, keywords::is_nullable(node) == Some(true)));
        }
        // Merging within a copy could go on for ever, as a schema may extend its own parent.
        if at.depth > DEEPEST_INLINE || (at.in_copy && is_composed(node)) {
            return Ok(self.refer(node, at.property.unwrap_or("part")).into());
        }
        self.merged(node, at)
    }

    /// Makes one schema of the parts of an `allOf`. A model reads that better, and `readOnly` and
    /// `additionalProperties` then mean what their authors meant.
    fn merged(&mut self, node: Node<'a>, at: Position<'a>) -> Result<Value, String> {
        self.allowance.check().map_err(|error| error.message)?;
        if *node.value == false {
            return Ok(false.into());
        }
        let parts = self.parts(node)?;
        let (mut schema, mut read_only) = (JsonObject::new(), HashSet::new());
        for (index, &part) in parts.iter().enumerate() {
            let inner = Position { depth: at.depth + 1, in_copy: at.in_copy || index > 0, ..at };
            let mut keywords = keywords::plain(part, &self.patterns);
            self.allowance
                .spend(8 + keywords.values().filter_map(|v| size_of(v, usize::MAX)).sum::<usize>());
            self.add_fields(part, inner, &mut keywords, &mut read_only)?;
            self.add_subschemas(part, inner, &mut keywords)?;
            keywords::merge(&mut schema, keywords);
            self.add_alternatives(part, &parts, inner, &mut schema)?;
        }
        keywords::remove_fields(&mut schema, &read_only);
        self.release_read_only(&parts, &mut schema);
        let is_nullable = parts.iter().find_map(|&part| keywords::is_nullable(part));
        Ok(keywords::finish(schema, is_nullable == Some(true)))
    }

    /// A field may be required in one place and read-only in another that is not merged with it:
    /// an alternative, or another part's schema for the same property.
    fn release_read_only(&self, parts: &[Node<'a>], schema: &mut JsonObject) {
        let release = |nodes: Vec<Node<'a>>, schema: &mut JsonObject| {
            let family = LazyCell::new(|| relations::family(self.files, nodes));
            keywords::release(schema, &|name| {
                let mut fields = family.iter().filter_map(|it| it.get("properties").find(name));
                fields.any(|field| self.is_read_only(field))
            });
        };
        if schema.contains_key("anyOf") || schema.contains_key("allOf") {
            release(parts.to_vec(), schema);
        }
        let properties = schema.get_mut("properties").and_then(Value::as_object_mut);
        for (name, field) in properties.filter(|_| parts.len() > 1).into_iter().flatten() {
            let nodes: Vec<_> =
                parts.iter().filter_map(|it| it.get("properties").find(name)).collect();
            if let (Value::Object(field), [_, _, ..]) = (field, nodes.as_slice()) {
                release(nodes, field);
            }
        }
    }

    fn add_fields(
        &mut self,
        part: Node<'a>,
        at: Position<'a>,
        keywords: &mut JsonObject,
        read_only: &mut HashSet<&'a str>,
    ) -> Result<(), String> {
        for keyword in ["properties", "patternProperties", "dependentSchemas"] {
            let Some(written) = part.find(keyword) else { continue };
            let mut fields = JsonObject::new();
            // A property may be named `$ref`; then its value is a schema, not a string.
            for (name, field) in self.files.resolve(written)?.members() {
                self.allowance.spend(name.len());
                if keyword == "properties" && self.is_read_only(field) {
                    read_only.insert(name);
                } else if keyword == "patternProperties" && !self.patterns.is_usable(name) {
                    keywords.insert("additionalProperties".into(), true.into());
                } else {
                    fields.insert(
                        name.into(),
                        self.schema(field, Position { property: Some(name), ..at })?,
                    );
                }
            }
            keywords.insert(keyword.into(), fields.into());
        }
        Ok(())
    }

    fn add_subschemas(
        &mut self,
        part: Node<'a>,
        at: Position<'a>,
        keywords: &mut JsonObject,
    ) -> Result<(), String> {
        let is_exact = |node| relations::is_checked_exactly(self.files, node, &self.patterns);
        let (keeps_not, keeps_if) = (is_exact(part.get("not"))?, is_exact(part.get("if"))?);
        for (keyword, node) in part.members() {
            let (keyword, schema) = match (keyword, node.value) {
                // A check that is lost within these would refuse more values, not fewer.
                ("not", _) if !keeps_not => continue,
                ("if" | "then" | "else", _) if !keeps_if => continue,
                // Authors write a list of one where they mean every item.
                ("items", Value::Array(items)) if items.len() == 1 => {
                    (keyword, self.schema(node.at(&items[0]), at)?)
                }
                ("items" | "prefixItems", Value::Array(items)) if !items.is_empty() => (
                    "prefixItems",
                    node.items().map(|item| self.schema(item, at)).collect::<Result<_, _>>()?,
                ),
                ("items" | "additionalProperties", Value::Bool(_)) => (keyword, node.value.clone()),
                (
                    "items"
                    | "additionalProperties"
                    | "not"
                    | "if"
                    | "then"
                    | "else"
                    | "contains"
                    | "propertyNames",
                    Value::Object(_),
                ) => (keyword, self.schema(node, at)?),
                _ => continue,
            };
            keywords.entry(keyword).or_insert(schema);
        }
        Ok(())
    }

    /// `oneOf` becomes `anyOf`: real alternatives overlap, and their APIs tell them apart.
    fn add_alternatives(
        &mut self,
        part: Node<'a>,
        parts: &[Node<'a>],
        at: Position<'a>,
        schema: &mut JsonObject,
    ) -> Result<(), String> {
        for list in ["oneOf", "anyOf"].into_iter().filter_map(|keyword| part.find(keyword)) {
            // A parent may list its children. Within one of them, that choice is already made.
            let mut targets = list.items().filter_map(|item| self.files.resolve(item).ok());
            if targets.any(|target| parts.iter().any(|part| part.id() == target.id())) {
                continue;
            }
            let choices: Vec<_> =
                list.items().map(|item| self.schema(item, at)).collect::<Result<_, _>>()?;
            if !choices.is_empty() {
                keywords::merge(schema, JsonObject::from_iter([("anyOf".into(), choices.into())]));
            }
        }
        Ok(())
    }

    fn is_read_only(&self, field: Node<'a>) -> bool {
        let stated =
            self.parts(field).ok().and_then(|parts| parts.iter().find_map(|p| p.flag("readOnly")));
        stated == Some(true)
    }

    /// A `$ref` to `node`, which is named after the end of `reference` when it is first met.
    fn refer(&mut self, node: Node<'a>, reference: &'a str) -> JsonObject {
        let name = self.name_by_node.entry(node.id()).or_insert_with(|| {
            let last = reference.rsplit(['/', '#']).find(|word| !word.is_empty()).unwrap_or("root");
            let plain = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c } else { '_' };
            let stem: String = last.chars().take(LONGEST_NAME).map(plain).collect();
            let uses = self.uses_of_name.entry(stem.clone()).or_default();
            *uses += 1;
            let name = if *uses == 1 { stem } else { format!("{stem}-{uses}") };
            self.pending.push_back((name.clone(), node, reference));
            name
        });
        JsonObject::from_iter([("$ref".to_owned(), reference_to(name))])
    }
}

fn is_composed(node: Node<'_>) -> bool {
    node.reference().is_some() || node.find("allOf").is_some()
}

/// The `$ref` that a schema amounts to, if all else in it only describes.
fn sole_reference(node: Node<'_>) -> Option<Node<'_>> {
    let reference = match (node.reference(), node.value["allOf"].as_array().map(Vec::as_slice)) {
        (Some(_), None) => node,
        (None, Some([only])) if only["$ref"].is_string() => node.at(only),
        _ => return None,
    };
    let mut keywords = node.members().chain(reference.members());
    keywords.all(|(keyword, _)| !keywords::adds_to_reference(keyword)).then_some(reference)
}
