use super::*;

fn named(name: impl std::fmt::Display) -> Value {
    json!({"$ref": format!("#/components/schemas/{name}")})
}

/// An API whose one operation takes the schema named `Body`.
fn document_with(schemas: Value) -> Value {
    let mut document = posting("application/json", json!({"schema": named("Body")}));
    document["components"] = json!({"schemas": schemas});
    document
}

async fn with_schemas(schemas: Value) -> Fixture {
    Fixture::new(document_with(schemas)).await
}

#[tokio::test]
async fn all_of_is_merged_without_its_read_only_fields() {
    let api = with_schemas(json!({
        "Base": {
            "type": "object",
            "additionalProperties": false,
            "properties": {"id": {"readOnly": true}, "name": {"type": "string", "nullable": true}},
        },
        "Body": {"allOf": [named("Base"), {
            "required": ["id", "age"],
            "properties": {"age": {"type": "int", "minimum": 0, "exclusiveMinimum": true}},
        }]},
    }))
    .await;
    assert_eq!(
        api.tools.specs()[0].input_schema["properties"]["body"],
        json!({
            "type": "object",
            "additionalProperties": false,
            "required": ["age"],
            "properties": {
                "name": {"type": ["string", "null"]},
                "age": {"type": "integer", "exclusiveMinimum": 0},
            },
        })
    );
    api.sent(json!({"body": {"name": null, "age": 1}})).await;
    api.assert_refused(json!({"body": {"age": 0}}), "`body.age`").await;
}

#[tokio::test]
async fn an_error_names_the_field_of_the_alternative_that_was_meant() {
    let pet = |kind: &str, field: &str| {
        let properties = json!({"kind": {"enum": [kind]}, field: {"type": "integer"}});
        json!({"allOf": [named("Body"), {"properties": properties}]})
    };
    let api = with_schemas(json!({
        "Body": {"oneOf": [named("Cat"), named("Dog")], "discriminator": {"propertyName": "kind"}},
        "Cat": pet("cat", "lives"),
        "Dog": pet("dog", "tricks"),
    }))
    .await;
    api.sent(json!({"body": {"kind": "dog", "tricks": 2}})).await;
    api.assert_refused(json!({"body": {"kind": "dog", "tricks": "x"}}), "`body.tricks`").await;
}

#[tokio::test]
async fn a_recursive_schema_is_checked_at_every_depth() {
    let child = json!({"allOf": [named("Body"), {"required": ["n"]}]});
    let api =
        with_schemas(json!({"Body": {"properties": {"n": {"type": "integer"}, "child": child}}}))
            .await;
    let nested =
        |n: Value| json!({"body": {"child": {"n": 1, "child": {"n": 2, "child": {"n": n}}}}});
    api.sent(nested(json!(3))).await;
    api.assert_refused(nested(json!("3")), "`body.child.child.child.n`").await;
}

/// Written out, this would have 2 to the power of 1,000 fields.
fn doubling_chain(last_type: &str) -> Value {
    let link = |next| json!({"type": "object", "properties": {"a": named(next), "b": named(next)}});
    let mut schemas: Value = (0..1000).map(|n| (n.to_string(), link(n + 1))).collect();
    schemas["Body"] = link(0);
    schemas["1000"] = json!({"type": last_type});
    schemas
}

#[tokio::test]
async fn a_huge_schema_is_listed_in_outline_and_kept_whole() {
    let api = with_schemas(doubling_chain("string")).await;
    let spec = &api.tools.specs()[0];
    let listed = json!(spec.input_schema).to_string();
    assert!(listed.len() < 8 << 10 && listed.contains("get_details") && !listed.contains("$ref"));
    assert_eq!(api.tools.full_schema(&spec.name).unwrap()["$defs"]["1000"]["type"], "string");
    api.assert_refused(json!({"body": {"a": {"b": 1}}}), "`body.a.b`").await;
}

#[tokio::test]
async fn a_deep_change_shows_in_the_fingerprint() {
    let mut fingerprints = Vec::new();
    for last_type in ["string", "string", "number"] {
        let api = import(document_with(doubling_chain(last_type))).await.unwrap();
        let tools = client().tools("api", api, &HeaderMap::new());
        fingerprints.push(tools.fingerprint("api__post_things").unwrap());
    }
    assert_eq!(fingerprints[0], fingerprints[1]);
    assert_ne!(fingerprints[0], fingerprints[2]);
}

#[tokio::test]
async fn a_mistake_in_a_schema_costs_only_that_check() {
    let api = with_schemas(json!({"Body": {"properties": {
        "a": {"type": "String", "pattern": "([", "required": true, "enum": [1, "x"]},
        "b": {"type": "whatever", "minLength": "3"},
    }}}))
    .await;
    api.sent(json!({"body": {"a": "1", "b": ""}})).await;
    api.assert_refused(json!({"body": {"a": "y"}}), "`body.a`").await;
}

#[tokio::test]
async fn a_wide_body_keeps_its_field_names_in_the_list() {
    let field = json!({"type": "string", "description": "word ".repeat(50)});
    let fields: Value = (0..80).map(|n| (format!("f{n}"), field.clone())).collect();
    let api = with_schemas(json!({"Body": {"properties": fields}})).await;
    let body = &api.tools.specs()[0].input_schema["properties"]["body"];
    assert_eq!(body["properties"]["f79"], json!({"type": "string"}));
}
