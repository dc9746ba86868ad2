//! What a script can do, and what it is told.

use serde_json::{Value, json};

use super::{assert_fails, call, run, shop::Shop, value};
use crate::harness::{Locked, Site};

#[tokio::test]
async fn a_script_reads_together_catches_errors_and_keeps_long_integers() {
    let site = Site::new();
    let process = site.serve("gateway").await;
    let (gateway, shop) = (process.client(), Shop::open(&process.client()).await);
    let code = r#"
        const met = await Promise.all([1, 2, 3].map(() => tools.shop__meet()));
        console.log("met", met.length, {of: 3});
        const caught = await tools.shop__order({body: {status: 404}}).catch((error) => error.kind);
        const {id} = await tools.shop__order({body: {id: 9007199254740993n}});
        [7].forEach(async (n) => await tools.shop__order({body: {n}}));
        return [(await tools.shop__items({count: 5000})).length, caught, id + 1n, new TextDecoder().decode(Uint8Array.fromBase64("w7w="))];"#;
    let ended = value(run(&gateway, code).await);
    assert_eq!(ended["result"], json!([5000, "not_found", 9007199254740994u64, "ü"]));
    assert_eq!(
        (&ended["logs"], &ended["calls"][3]),
        (&json!([r#"met 3 {"of":3}"#]), &json!({"tool": "shop__order", "outcome": "error"}))
    );
    assert_eq!(shop.orders()[1..], [json!({"id": 9007199254740993u64}), json!({"n": 7})]);

    let run_id = gateway.get("/audit?tool=run_script").await.ok()["records"][0]["script"].take();
    assert_eq!(
        gateway.get(&format!("/audit?script={}", run_id.as_str().unwrap())).await.ok()["total"],
        8
    );
}

#[tokio::test]
async fn an_uncaught_error_names_its_line_and_the_writes_and_one_in_doubt_is_not_sent_again() {
    let site = Site::new();
    let process = site.serve("gateway").await;
    let (gateway, shop) = (process.client(), Shop::open(&process.client()).await);
    assert_fails(
        &run(&gateway, "const a = 1;\nconst = 2;").await,
        &["line 2", "SyntaxError", "written nothing"],
    );
    let failed =
        run(&gateway, "await tools.shop__order({body: {n: 1}});\n\nawait tools.shop__itmes({});")
            .await;
    assert_fails(&failed, &["line 3", "shop__items", r#"were done: shop__order {"body":{"n":1}}"#]);
    assert_fails(&run(&gateway, "return {all: tools.shop__items({count: 1})}").await, &["`await`"]);

    assert_eq!(failed["_meta"]["toolyard/effect"], "partial");
    let stray =
        "[1].forEach(async () => { await tools.shop__items({count: 0});\nnull.x }); return 1";
    assert_fails(&run(&gateway, stray).await, &["line 2", "TypeError"]);
    let paging = "return (await tools.shop__items({count: 2}))._headers['x-total-count']";
    assert_eq!(value(run(&gateway, paging).await)["result"], "2");

    let retrying = "for (let n = 0; n < 3; n++) await tools.shop__order({body: {status: 502}}).catch(() => {})";
    assert_eq!(value(run(&gateway, retrying).await)["calls"][0]["outcome"], "unknown");
    assert_eq!(shop.orders().len(), 2);
}

#[tokio::test]
async fn a_script_has_its_callers_rights_and_nothing_else() {
    let stack = Locked::up(Site::new()).await;
    let (admin, shop) = (&stack.admin, Shop::open(&stack.admin).await);
    let backend = stack.backend.with_key(&stack.admin_token);
    backend.post("/api/collections", json!({"name": "hr", "readers": ["group:hr"]})).await.ok();
    let added = admin
        .call("add_document", json!({"title": "Pay", "text": "Zebra wages.", "collection": "hr"}))
        .await
        .ok();
    admin.post("/policies", json!({"tools": "power", "action": "deny"})).await.ok();
    let reader = stack.gateway.with_key(&stack.key(&["read"]).await);
    let tries = [
        "tools.power({base: 2, exponent: 2})".to_owned(),
        "tools.shop__order({body: {}})".to_owned(),
        format!("tools.get_document({{document_id: {}}})", added["document_id"]),
        "tools.execute({name: 'power'})".to_owned(),
        "tools.run_script({code: 'return 1'})".to_owned(),
        "import('os')".to_owned(),
    ];
    let code = format!(
        "return (await Promise.allSettled([{}])).map((it) => it.reason.kind ?? it.reason.name)",
        tries.join(",")
    );
    let kinds =
        json!(["denied", "denied", "not_found", "unknown_tool", "denied", "ReferenceError"]);
    assert_eq!(value(run(&reader, &code).await)["result"], kinds);
    let absent = "return ['fetch', 'require', 'process', 'std', 'os', 'setTimeout', 'left'].filter((it) => it in globalThis)";
    value(run(&reader, "globalThis.left = 1").await);
    assert_eq!(value(run(&reader, absent).await)["result"], json!([]));
    assert_eq!(shop.orders().len(), 0);

    admin.post("/policies", json!({"tools": "run_script", "action": "deny"})).await.ok();
    assert!(!reader.tool_names("/mcp").await.contains(&"run_script".into()));
    assert_fails(&run(&reader, "return 1").await, &["A policy denies"]);
}

#[tokio::test]
async fn a_saved_script_is_a_tool_and_a_read_only_one_cannot_write() {
    let site = Site::new();
    let process = site.serve("gateway").await;
    let (gateway, shop) = (process.client(), Shop::open(&process.client()).await);
    let save = |name: &str, code: &str| {
        let schema = json!({"properties": {"count": {"type": "integer"}}, "required": ["count"]});
        gateway.post("/scripts", json!({"name": name, "description": "Counts zebras.", "input_schema": schema, "code": code, "read_only": true}))
    };
    save("broken", "return (").await.assert_problem(400, "SyntaxError");
    assert_eq!(
        save("count", "return (await tools.shop__items(args)).length").await.ok()["tool"],
        "script__count"
    );
    save("sly", "await tools.shop__order({body: {}})").await.ok();

    let found = value(call(&gateway, "list_tools", json!({"source": "script"})).await);
    assert_eq!(found["tools"][0]["name"], "script__count");
    let read =
        |name: &str, params: Value| call(&gateway, "read", json!({"name": name, "params": params}));
    assert_eq!(value(read("script__count", json!({"count": 4})).await)["result"], 4);
    assert_fails(&read("script__count", json!({})).await, &["count"]);
    gateway.call("script__sly", json!({"count": 1})).await.assert_problem(400, "may only read");
    assert_eq!(shop.orders().len(), 0);
}
