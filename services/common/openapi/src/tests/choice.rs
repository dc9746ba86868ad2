use super::*;
use crate::Choice;

async fn chosen(tags: &[&str], operations: &[&str]) -> Result<ImportedApi, ToolError> {
    let document = json!({"openapi": "3.0.3", "paths": {
        "/pets": {"get": {"operationId": "listPets", "tags": ["Pets"]}},
        "/pets/{id}": {
            "get": {"operationId": "getPet", "tags": ["Pets"]},
            "delete": {"operationId": "deletePet", "tags": ["Pets", "admin"]},
        },
        "/orders": {"get": {"operationId": "listOrders"}},
        "/broken": {"post": {"requestBody": 5}},
    }});
    let choice: Choice =
        serde_json::from_value(json!({"tags": tags, "operations": operations})).unwrap();
    client().choosing(choice).import(Spec::Inline(document), None, &HeaderMap::new()).await
}

#[tokio::test]
async fn tags_and_patterns_choose_what_they_say() {
    let cases: [(&[&str], &[&str], &str); 6] = [
        (&["pets"], &[], "listPets getPet deletePet"),
        (&["pets", "!admin"], &["/orders"], "listPets getPet listOrders"),
        (&[], &["list*"], "listPets listOrders"),
        (&[], &["/pets/{id}"], "getPet deletePet"),
        (&[], &["get /pets*"], "listPets getPet"),
        (&[], &["!DELETE *", "!/broken"], "listPets getPet listOrders"),
    ];
    for (tags, operations, expected) in cases {
        let api = chosen(tags, operations).await.unwrap();
        let ids: Vec<_> = api.operations.iter().map(|it| it.id.as_str()).collect();
        assert_eq!(ids.join(" "), expected);
        assert!(api.skipped.is_empty() && api.warnings.is_empty(), "{api:?}");
    }
}

#[tokio::test]
async fn a_pattern_that_matches_nothing_is_named() {
    let api = chosen(&["pets"], &["!remove*"]).await.unwrap();
    assert_eq!(api.warnings, [r#"`operations`: "!remove*" matches no operation."#]);
    let error = chosen(&["pet"], &[]).await.unwrap_err();
    assert!(error.message.ends_with("Its tags include: Pets, admin."), "{error}");
    assert!(chosen(&[], &[" "]).await.unwrap_err().message.contains("`operations`: expected"));
}

#[tokio::test]
async fn a_base_url_warns_only_if_it_drops_a_path() {
    for (server, base_url, warns) in [
        ("https://api.test/v1/", "http://127.0.0.1:9", true),
        ("https://api.test/v1", "http://127.0.0.1:9/v2", false),
        ("https://api.test/", "http://127.0.0.1:9", false),
        ("/v1", "http://127.0.0.1:9", false),
    ] {
        let mut document = openapi("get", "/c", json!({}));
        document["servers"] = json!([{"url": server}]);
        let (client, headers) = (client(), HeaderMap::new());
        let api = client.import(Spec::Inline(document), base_url.parse().ok(), &headers).await;
        let warnings = api.unwrap().warnings;
        assert_eq!(warnings.len(), usize::from(warns), "{server} {base_url}");
        assert!(warnings.iter().all(|it| it.contains("give http://127.0.0.1:9/v1 as")));
    }
}
