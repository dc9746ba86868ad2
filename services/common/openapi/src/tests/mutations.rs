//! Whatever is done to a document, it is refused or it gives tools with valid schemas.

use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed, TestRunner},
};
use toolyard_tools::ArgumentValidator;

use super::*;

const DOCUMENT: &str = r##"{
  "openapi": "3.0.3",
  "paths": {"/pets/{id}": {
    "parameters": [{"name": "id", "in": "path", "style": "label", "schema": {"type": "integer"}}],
    "get": {"operationId": "get", "parameters": [{"$ref": "#/tag"}]},
    "put": {"requestBody": {"content": {"application/json": {"schema": {"$ref": "#/Cat"}}}}},
    "post": {"requestBody": {"content": {"multipart/form-data": {
      "schema": {"allOf": [{"$ref": "#/Pet"}], "properties": {"photo": {"format": "binary"}}},
      "encoding": {"photo": {"contentType": "image/*"}, "name": {"explode": true}}}}}},
    "patch": {"parameters": [{"name": "f", "in": "formData", "type": "file", "required": true}]}
  }},
  "tag": {"name": "id", "in": "query", "type": "array", "items": {"enum": ["a"], "type": "string"}},
  "Pet": {"oneOf": [{"$ref": "#/Cat"}], "required": ["name"], "properties": {
    "name": {"type": "string", "pattern": "^a+$", "nullable": true, "maxLength": 9},
    "friend": {"allOf": [{"$ref": "#/Pet"}, {"additionalProperties": false}]}}},
  "Cat": {"allOf": [{"$ref": "#/Pet"}, {"properties": {"name": {"readOnly": true, "minimum": 1}}}]}
}"##;

fn pointers(value: &Value, pointer: String, found: &mut Vec<String>) {
    let members =
        value.as_object().into_iter().flatten().map(|(key, v)| (key.replace('/', "~1"), v));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(n, v)| (n.to_string(), v));
    for (step, inner) in members.chain(items) {
        pointers(inner, format!("{pointer}/{step}"), found);
    }
    found.push(pointer);
}

/// Replaces one part with another, with a reference to another, or with junk.
fn mutate(document: &mut Value, (target, source, kind): (Index, Index, u8)) {
    let mut all = Vec::new();
    pointers(document, String::new(), &mut all);
    let junk = json!([null, true, false, -1, 1e300, "", "é{", [], {}, [[]], {"$ref": "#"}]);
    let replacement = match kind {
        0 => document.pointer(&all[source.index(all.len())]).unwrap().clone(),
        1 => json!({"$ref": format!("#{}", source.get(&all))}),
        _ => source.get(junk.as_array().unwrap()).clone(),
    };
    *document.pointer_mut(&all[target.index(all.len())]).unwrap() = replacement;
}

#[test]
fn a_mutated_document_is_refused_or_gives_valid_tools() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let (client, imported) = (client(), std::cell::Cell::new(0));
    let config = Config {
        cases: 400,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    };
    let changes = prop::collection::vec((any::<Index>(), any::<Index>(), 0..3_u8), 1..8);
    let damage = prop::option::weighted(0.2, (any::<Index>(), any::<char>()));
    let outcome = TestRunner::new(config).run(&(changes, damage), |(changes, damage)| {
        let mut document: Value = DOCUMENT.parse().unwrap();
        changes.into_iter().for_each(|change| mutate(&mut document, change));
        let mut text = document.to_string();
        if let Some((at, character)) = damage {
            text.insert(text.floor_char_boundary(at.index(text.len())), character);
        }
        let api = match runtime.block_on(client.import(
            Spec::Inline(text.into()),
            None,
            &HeaderMap::new(),
        )) {
            Ok(api) => api,
            Err(error) => {
                prop_assert_eq!(error.kind, ErrorKind::InvalidArguments, "{}", error);
                return Ok(());
            }
        };
        imported.set(imported.get() + 1);
        let api = ImportedApi::from_stored(&api.to_stored().unwrap()).unwrap();
        let tools = client.tools("api", api, &HeaderMap::new());
        for spec in tools.specs().iter() {
            for schema in [&*spec.input_schema, &tools.full_schema(&spec.name).unwrap()] {
                let validator = ArgumentValidator::new(schema).map_err(TestCaseError::fail)?;
                let arguments = json!({"body": {"name": "a", "friend": {}}, "unknown": 1});
                prop_assert!(validator.check(&spec.name, &arguments).is_err());
            }
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(imported.get() > 200, "only {} documents were imported", imported.get());
}
