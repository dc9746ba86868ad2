use axum::http::StatusCode;

use super::*;

/// Serves files. A number stands for a status.
async fn hosting(files: Value) -> Recorder {
    Recorder::answering(move |sent: &Sent| match files.get(&sent.target) {
        Some(Value::Number(status)) => (status.to_string().parse().unwrap(), String::new()),
        Some(Value::String(text)) => (StatusCode::OK, text.clone()),
        Some(file) => (StatusCode::OK, file.to_string()),
        None => (StatusCode::NOT_FOUND, String::new()),
    })
    .await
}

async fn import_from(host: &Recorder, base_url: Option<&str>) -> Result<ImportedApi, ToolError> {
    let spec = Spec::Url(host.url.join("/docs/api.json").unwrap());
    client().import(spec, base_url.map(|url| url.parse().unwrap()), &with_key()).await
}

#[tokio::test]
async fn yaml_is_read_as_people_write_it() {
    let text = "\u{feff}openapi: 3.1\r
paths:\r
  /c:\r
    get:\r
      summary: Lists.\r
      description: '**All** of  them.'\r
      parameters:\r
        - {name: on, in: query, schema: {enum: [NO, 2024-01-01], maximum: 99999999999999999999}}\r
      responses: {200: {}, 200: {}}\r
";
    let api = Fixture::new(json!(text)).await;
    let spec = &api.tools.specs()[0];
    assert_eq!((&*spec.name, &*spec.description), ("api__get_c", "Lists.\n\n**All** of  them."));
    assert_eq!(
        spec.input_schema["properties"]["on"],
        json!({"enum": ["NO", "2024-01-01"], "maximum": 1e20})
    );
    assert!(spec.annotations.read_only);
}

#[tokio::test]
async fn what_is_not_a_document_is_refused_with_the_cause() {
    let aliases: String = (1..30).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    for (text, cause) in [
        ("<!doctype html>".to_owned(), "HTML"),
        ("{\"openapi\": ".into(), "not valid JSON"),
        ("name: x".into(), "no `openapi` or `swagger` field"),
        ("openapi: 4.0.0".into(), "version 4.0.0"),
        (format!("a: {}", "[".repeat(9999)), "not valid YAML"),
        (format!("a0: &a0 x\n{aliases}"), "not valid YAML"),
    ] {
        let error = import(json!(text)).await.unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_bad_operation_is_skipped_with_its_reason_and_place() {
    let mut document = posting("application/json", json!({"schema": {"$ref": "#/x/Outer"}}));
    document["x"] =
        json!({"Outer": {"items": {"$ref": "#/x/Inner"}}, "Inner": {"not": {"$ref": "#/gone"}}});
    document["paths"]["/c"] = json!({"get": {}, "put": {"parameters": [{"name": "a"}]}});
    let api = import(document).await.unwrap();
    assert_eq!(api.operations.len(), 1);
    assert_eq!(
        json!(api.skipped),
        json!([
            {"operation": "PUT /c", "reason": "the parameter `a` has no `in` (at #/paths/~1c/put/parameters/0)"},
            {"operation": "POST /things", "reason": "the reference `#/gone` points to nothing (in #/x/Inner)"},
        ])
    );
}

#[test]
fn names_are_distinct_short_and_independent_of_order() {
    let long = "x".repeat(70);
    let mut tools =
        [("list", "GET /a"), ("list", "GET /b"), (long.as_str(), "GET /c"), ("a.b/é", "GET /d")];
    let names = crate::tool_names("api", tools);
    assert!(names[0].starts_with("api__list_") && names[0] != names[1]);
    assert_eq!((names[2].len(), &*names[3]), (64, "api__a_b__"));
    tools.reverse();
    assert!(crate::tool_names("api", tools).iter().eq(names.iter().rev()));
}

#[tokio::test]
async fn references_reach_files_on_the_documents_origin_only() {
    let elsewhere = Recorder::answering(|_| "{}").await;
    let mut root = openapi("get", "/a", json!({"$ref": "parts/a.json"}));
    root["paths"]["/b"] = json!({"$ref": "b.json"});
    root["paths"]["/c"] = json!({"$ref": elsewhere.url});
    root["shared"] = json!({"name": "n", "in": "query"});
    let part = json!({"parameters": [{"$ref": "../api.json#/shared"}]});
    let host = hosting(json!({"/docs/api.json": root, "/docs/parts/a.json": part})).await;

    let api = import_from(&host, None).await.unwrap();
    assert_eq!(api.operations[0].parameters[0].name, "n");
    assert!(api.skipped[0].reason.contains("`b.json` is missing: its server answered 404"));
    assert!(api.skipped[1].reason.contains("not on the document's own origin"));
    assert!(elsewhere.take().is_empty());

    let error = import(root).await.unwrap_err();
    assert!(error.message.contains("`parts/a.json` is missing"), "{error}");
}

#[tokio::test]
async fn the_host_of_a_document_does_not_get_another_apis_headers() {
    let host = hosting(json!({"/docs/api.json": 401})).await;
    for base_url in [None, Some("http://api.test")] {
        let error = import_from(&host, base_url).await.unwrap_err();
        assert!(error.message.contains("401") && error.message.contains("`base_url`"), "{error}");
        assert!(matches!(&host.take()[..], [only] if only.header("x-key").is_empty()));
    }
    import_from(&host, Some(host.url.as_str())).await.unwrap_err();
    assert_eq!(host.take()[0].header("x-key"), "secret");
}

#[tokio::test]
async fn only_a_file_that_is_gone_or_not_needed_may_fail_to_load() {
    let mut root = openapi("get", "/a", json!({}));
    root["paths"]["/b"] = json!({"$ref": "b.json"});
    root["x-sample"] = json!({"$ref": "unused.json"});
    let import_with = async |answer: Value| {
        let files =
            json!({"/docs/api.json": root, "/docs/b.json": answer, "/docs/unused.json": 403});
        import_from(&hosting(files).await, None).await
    };
    for answer in [json!(401), json!(403), json!(408), json!(503), json!("<html>"), json!("")] {
        let error = import_with(answer).await.unwrap_err();
        assert!(error.message.contains("/docs/b.json cannot be read"), "{error}");
    }
    for status in [404, 410] {
        assert_eq!(import_with(json!(status)).await.unwrap().skipped.len(), 1);
    }
}

#[tokio::test]
async fn yaml_may_have_a_closing_mark_control_characters_and_deep_parts() {
    let start = "---\nopenapi: 3.0.0\npaths: {/a: {get: {summary: \"it\u{92}s \u{8}é\"}}}\n";
    let flow = |depth| format!("x: {}1{}\n", "{a: ".repeat(depth), "}".repeat(depth));
    let block: String = (0..120).map(|depth| format!("{}a:\n", " ".repeat(depth))).collect();
    for end in ["---\n".to_owned(), "...\n---\n# end\n".to_owned(), flow(120), block] {
        let api = import(json!(format!("{start}{end}"))).await.unwrap();
        assert_eq!(api.operations[0].description, "it\u{92}s \u{8}é");
    }
    for (end, cause) in [("---\na: 1".to_owned(), "2 YAML documents"), (flow(200), "YAML")] {
        let error = import(json!(format!("{start}{end}"))).await.unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn the_server_follows_the_document_and_the_base_url() {
    let variables = json!({"v": {"default": "v2"}});
    for (fields, base_url, expected) in [
        (json!({}), None, "HOME"),
        (json!({"servers": [{"url": "/{v}", "variables": variables}]}), None, "HOMEv2"),
        (json!({"servers": [{"url": "v1.0"}]}), None, "HOMEdocs/v1.0"),
        (json!({"servers": [{"url": "api.test/v1"}]}), None, "https://api.test/v1"),
        (
            json!({"host": "api.test", "basePath": "/v1", "schemes": ["http"]}),
            None,
            "http://api.test/v1",
        ),
        (json!({"servers": [{"url": "/v1"}]}), Some("HOME"), "HOMEv1"),
        (json!({"servers": [{"url": "https://api.test/v1"}]}), Some("HOME"), "HOME"),
        (json!({"basePath": "/v1"}), Some("HOMEv3"), "HOMEv3"),
    ] {
        let mut document = fields;
        document["openapi"] = json!("3.0.0");
        document["paths"] = json!({"/c": {"get": {}}});
        let host = hosting(json!({"/docs/api.json": document})).await;
        let on_host = |url: &str| url.replace("HOME", host.url.as_str());
        let api = import_from(&host, base_url.map(on_host).as_deref()).await.unwrap();
        assert_eq!(api.operations[0].server.as_ref().unwrap().as_str(), on_host(expected));
    }
}

#[tokio::test]
async fn the_size_limit_covers_what_references_expand_to() {
    let client = client_with(&Settings::default().with("TOOLYARD_MAX_SPEC_SIZE", "8KiB"));
    let paths: Value = (0..50).map(|n| (format!("/{n}"), json!({"$ref": "#/item"}))).collect();
    let item = json!({"get": {"description": "x".repeat(1000)}});
    let expanding = json!({"openapi": "3.1.0", "paths": paths, "item": item});
    for text in [expanding.to_string(), " ".repeat(9000)] {
        let error =
            client.import(Spec::Inline(json!(text)), None, &HeaderMap::new()).await.unwrap_err();
        assert!(error.message.contains("TOOLYARD_MAX_SPEC_SIZE"), "{error}");
    }
}

#[test]
fn a_newer_stored_format_is_refused() {
    let error = ImportedApi::from_stored(r#"{"format": 3, "api": []}"#).unwrap_err();
    assert!(error.to_string().contains("a newer release"), "{error}");
}
