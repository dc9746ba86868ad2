//! `select`, `read`, and results that are too large.

use serde_json::{Value, json};

use super::{assert_fails, call, shop::Shop, value};
use crate::harness::{Client, Locked, Site};

async fn select(gateway: &Client, count: u32, filter: &str) -> Value {
    call(
        gateway,
        "read",
        json!({"name": "shop__items", "params": {"count": count}, "select": filter}),
    )
    .await
}

#[tokio::test]
async fn a_filter_sees_the_whole_reply_and_no_environment_and_a_bad_one_costs_no_write() {
    let site = Site::new();
    let process = site.serve("gateway").await;
    let (gateway, shop) = (process.client(), Shop::open(&process.client()).await);
    let details =
        value(call(&gateway, "get_details", json!({"name": "shop__items", "type": "tool"})).await);
    assert_eq!(details["reply"], "[{id: integer, name: string}]");
    for (count, filter, selection) in [
        (10_000, "length", json!({"result": 10_000})),
        (2, ".[1] | {name}", json!({"name": "Item 1"})),
        (2, ".[].id", json!({"result": [0, 1]})),
        (2, ".[] | select(.id > 5)", json!({"result": []})),
        (
            2,
            r#"map(select(.id | IN(1, 5)) | [.id, "a\"b", null] | @csv)"#,
            json!({"result": [r#"1,"a""b","#]}),
        ),
        (
            1,
            r#"INDEX(.id)["0"] | [.name, "a\tb", ""] | @tsv"#,
            json!({"result": "Item 0\ta\\tb\t"}),
        ),
        (0, "{all: env}", json!({"all": {}})),
    ] {
        assert_eq!(value(select(&gateway, count, filter).await), selection, "{filter}");
    }

    let order = |tool, filter| {
        call(
            &gateway,
            tool,
            json!({"name": "shop__order", "params": {"body": {"n": 1}}, "select": filter}),
        )
    };
    assert_fails(&order("read", ".n").await, &["cannot be run with read"]);
    assert_fails(&order("execute", "map(.n").await, &["not valid jq"]);
    assert_fails(&order("execute", "nonsense").await, &["`nonsense`"]);
    assert_eq!(shop.orders().len(), 0);
    let late = order("execute", ".n[0]").await;
    assert_fails(
        &late,
        &["The filter failed", "{n: number}", "kept_result", "The call itself was done"],
    );
    assert_eq!((shop.orders().len(), &late["_meta"]["toolyard/effect"]), (1, &json!("done")));
}

#[tokio::test]
async fn a_large_result_is_outlined_and_kept_for_its_caller_on_any_replica() {
    let stack = Locked::up(Site::new()).await;
    let replica = stack.program("gateway", &["--port", "0"]).start("gateway").await;
    let _shop = Shop::open(&stack.admin).await;
    let (key, others) = (stack.key(&["read"]).await, stack.key(&["read"]).await);
    let result = call(
        &stack.gateway.with_key(&key),
        "read",
        json!({"name": "shop__items", "params": {"count": 5000}}),
    )
    .await;
    let outline: Value = result["content"][0]["text"].as_str().unwrap().parse().unwrap();
    assert_eq!((&outline["count"], &outline["first"][0]["name"]), (&json!(5000), &json!("Item 0")));
    assert_eq!(outline["shape"], "[{id: number, name: string, about: string}]");

    let again =
        json!({"name": "kept_result", "params": {"id": outline["kept_id"]}, "select": ".[-1].id"});
    let there = replica.client().with_key(&key);
    there.get("/tools").await.ok();
    assert_eq!(value(call(&there, "read", again.clone()).await)["result"], 4999);
    assert_fails(
        &call(&stack.gateway.with_key(&others), "read", again.clone()).await,
        &["No result of yours"],
    );
    assert_eq!(stack.admin.get("/audit?tool=shop__items").await.ok()["total"], 1);
    let script = super::run(&there, "return tools.shop__items({count: 5000})").await;
    let of_script = json!({"name": "kept_result", "params": {"id": value(script)["kept_id"]}, "select": ".result[0].id"});
    assert_eq!(value(call(&there, "read", of_script.clone()).await)["result"], 0);
    stack.admin.post("/policies", json!({"tools": "shop__items", "action": "deny"})).await.ok();
    assert_fails(&call(&stack.gateway.with_key(&key), "read", again).await, &["A policy denies"]);
    assert_fails(
        &call(&stack.gateway.with_key(&key), "read", of_script).await,
        &["A policy denies"],
    );
}
