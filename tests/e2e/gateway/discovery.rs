use serde_json::json;

use super::{assert_tool_error, execute, names, with_math};
use crate::harness::{Site, eventually};

#[tokio::test]
async fn a_few_tools_find_describe_and_run_the_others() {
    let site = Site::new();
    let (gateway, _running) = with_math(&site).await;
    let few = [
        "list_agents",
        "list_skills",
        "list_tools",
        "get_details",
        "execute",
        "read",
        "run_script",
    ];
    assert_eq!(gateway.tool_names("/mcp").await, few);

    let found = gateway.call("list_tools", json!({"query": "square root", "limit": 1})).await.ok();
    assert_eq!(names(&found["tools"]), ["square_root"]);
    let details = json!({"name": "square_root", "type": "tool"});
    let details = gateway.call("get_details", details).await.ok();
    assert_eq!(details["input_schema"]["required"], json!(["number"]));

    for params in [json!({"number": 81}), json!(r#"{"number": 81}"#)] {
        let result = execute(&gateway, "square_root", params).await;
        assert_eq!(result["structuredContent"], json!({"result": 9}));
    }
    assert_tool_error(
        &execute(&gateway, "square_root", json!({})).await,
        "\"number\" is a required",
    );
    assert_tool_error(&execute(&gateway, "squar_root", json!({})).await, "names are: square_root");
    let flat = gateway.call("execute", json!({"name": "square_root", "number": 4})).await;
    flat.assert_problem(400, "inside `params`");
}

#[tokio::test]
async fn search_goes_by_meaning_and_without_a_model_by_words() {
    let search = json!({"query": "shout in capitals", "limit": 1});
    let site = Site::new();
    let (gateway, _running) = with_math(&site).await;
    eventually("the tools embedded", async || {
        gateway.call("list_tools", search.clone()).await.ok()["ranking"] == "hybrid"
    })
    .await;
    assert_eq!(names(&gateway.call("list_tools", search).await.ok()["tools"]), ["process_text"]);

    let site = Site::new().with("TOOLYARD_MODEL_DIR", "no-such-folder");
    let (gateway, _running) = with_math(&site).await;
    let found = gateway.call("list_tools", json!({"query": "primes", "limit": 1})).await.ok();
    assert_eq!((names(&found["tools"]), &found["ranking"]), (vec!["is_prime"], &json!("lexical")));
    eventually("the cause in the health report", async || {
        gateway.get("/health").await.ok()["checks"]["tool-search"]["status"] == "degraded"
    })
    .await;
}

#[tokio::test]
async fn long_lists_and_prompts_come_in_pages_within_the_limit() {
    const LIMIT: usize = 4096;
    let site = Site::new().with("TOOLYARD_MAX_DISCOVERY_SIZE", LIMIT);
    let (gateway, _running) = with_math(&site).await;
    let (description, prompt) = ("\"é".repeat(900), "Mind \"this\" é.\n".repeat(900));
    let all: Vec<String> = (10..22).map(|number| format!("skill-{number}")).collect();
    for name in &all {
        let skill = json!({"name": name, "description": description, "prompt": prompt});
        gateway.post("/skills", skill).await.ok();
    }
    let call = async |tool, arguments| {
        let reply = gateway.call(tool, arguments).await;
        assert!(reply.text.len() <= LIMIT, "{} bytes", reply.text.len());
        reply.ok()
    };

    let (mut listed, mut cursor) = (Vec::new(), json!(""));
    while !cursor.is_null() {
        let mut page = call("list_skills", json!({"cursor": cursor})).await;
        listed.extend(names(&page["skills"]).into_iter().map(str::to_owned));
        cursor = page["next_cursor"].take();
    }
    assert_eq!(listed, all);

    let details =
        |path| call("get_details", json!({"name": all[0], "type": "skill", "path": path}));
    let (mut text, mut path) =
        (String::new(), details(json!(null)).await["prompt"]["x-folded"].take());
    while !path.is_null() {
        let mut page = details(path).await;
        text += page["prompt"].as_str().unwrap();
        path = page["next_path"].take();
    }
    assert_eq!(text, prompt);
}

#[tokio::test]
async fn details_have_no_key_that_gemini_takes_for_a_reference() {
    let site = Site::new();
    let (gateway, _processes) = with_math(&site).await;
    let tree = json!({"$ref": "#/components/schemas/Tree"});
    let fields = json!({"kids": {"type": "array", "items": tree}, "$ref": {"type": "string"}});
    let body = json!({"content": {"application/json": {"schema": tree}}});
    let spec = json!({
        "openapi": "3.0.3",
        "paths": {"/": {"post": {"operationId": "plant", "requestBody": body}}},
        "components": {"schemas": {"Tree": {"type": "object", "properties": fields}}},
    });
    gateway.post("/apis", json!({"name": "t", "spec": spec})).await.ok();
    let call = json!({"name": "get_details", "arguments": {"name": "t__plant", "type": "tool"}});
    let details =
        gateway.rpc("/mcp", "tools/call", call).await["result"]["structuredContent"].take();
    assert!(!details.to_string().contains("\"$ref\""), "{details}");
    let fields = &details["input_schema"]["properties"]["body"]["properties"];
    assert_eq!(fields["kids"]["type"], "array", "{details}");
    assert_eq!(fields["x-ref"]["type"], "string", "{details}");
}
