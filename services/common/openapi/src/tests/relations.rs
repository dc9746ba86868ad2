use super::*;

async fn taking(schema: Value) -> Fixture {
    let mut document = posting("application/json", json!({"schema": schema}));
    document["stored"] = json!({"properties": {"id": {"readOnly": true}, "n": {}}});
    Fixture::new(document).await
}

#[tokio::test]
async fn a_read_only_field_is_not_required_from_elsewhere() {
    let (stored, required) = (json!({"$ref": "#/stored"}), json!({"required": ["id", "n"]}));
    let holding = |schema: &Value| json!({"properties": {"o": schema}});
    for schema in [
        holding(&json!({"required": ["id", "n"], "oneOf": [stored]})),
        holding(&json!({"allOf": [stored], "oneOf": [required]})),
        json!({"allOf": [holding(&stored), holding(&required)]}),
    ] {
        let api = taking(schema).await;
        api.sent(json!({"body": {"o": {"n": 1}}})).await;
        api.assert_refused(json!({"body": {"o": {}}}), "\"n\" is a required").await;
    }
}

#[tokio::test]
async fn a_condition_is_kept_only_if_all_of_it_is_checked() {
    for schema in [
        json!({"not": {"format": "email"}}),
        json!({"not": {"anyOf": [{"type": "string", "pattern": "(["}]}}),
        json!({"if": {"format": "email"}, "then": {"minLength": 5}}),
    ] {
        taking(schema).await.sent(json!({"body": "x"})).await;
    }
    for schema in [
        json!({"not": {"enum": ["x"]}}),
        json!({"if": {"type": "string"}, "then": {"minLength": 5}}),
    ] {
        taking(schema).await.assert_refused(json!({"body": "x"}), "`body`").await;
    }
}
