//! A language model selects from results, and runs scripts.

use serde_json::{Value, json};

use super::{
    Tools, assert_mentions, call, each,
    mock_provider::{Act, MockProvider, Provider},
};
use crate::scripts::shop::Shop;

#[tokio::test]
async fn a_model_is_shown_the_outline_of_a_large_result_and_selects_from_it() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::OpenAi));
    let (_shop, backend) = (Shop::open(&tools.gateway).await, tools.backend(&model).await);
    model.script([call("shop__items", json!({"count": 1000})), Act::Say("Many.")]);
    let reply = backend.ask("Which items are there?", false).await;
    let outline: Value = model.last_request().results[0].parse().unwrap();
    assert_eq!(
        (&outline["count"], &reply["tool_calls"][0]["result"]["result"][999]["id"]),
        (&json!(1000), &json!(999))
    );
    assert!(model.last_request().tools.ends_with(&["execute".into(), "run_script".into()]));

    let again =
        json!({"name": "kept_result", "params": {"id": outline["kept_id"]}, "select": "length"});
    let user = json!({"name": "get_user", "params": {"user_id": "2"}, "select": ".name"});
    model.script([Act::Call(vec![("read", again), ("execute", user)]), Act::Say("Done.")]);
    backend.ask("How many, and who is user 2?", false).await;
    assert_eq!(
        model.last_request().results,
        [r#"{"_headers":{"x-total-count":"1000"},"result":1000}"#, r#"{"result":"Bob"}"#]
    );
}

#[tokio::test]
async fn a_turn_waits_at_each_pause_of_a_script_and_a_rejection_names_what_was_done() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::OpenAi));
    let (shop, backend) = (Shop::open(&tools.gateway).await, tools.backend(&model).await);
    let decide = async |reply: &Value, approve: bool| {
        let id = reply["pending_approval"]["id"].as_str().unwrap_or_else(|| panic!("{reply}"));
        backend.client.post(&format!("/api/approvals/{id}"), json!({"approve": approve})).await.ok()
    };
    let code = "for (const n of [1, 2]) await tools.shop__order({body: {n}}); return 'both';";
    for approves_second in [true, false] {
        shop.orders.send_replace(Vec::new());
        model.script([call("run_script", json!({"code": code})), Act::Say("Done.")]);
        let first = backend.ask("Order two.", false).await;
        assert_eq!(
            each(&first["pending_approval"]["arguments"]["writes"], "arguments"),
            [json!({"body": {"n": 1}})]
        );
        let second = decide(&first, true).await;
        assert_eq!((shop.orders().len(), &second["tool_calls"][0]["pending"]), (1, &json!(true)));
        let record = decide(&second, approves_second).await["tool_calls"][0].take();
        assert_eq!(shop.orders().len(), 1 + usize::from(approves_second));
        match approves_second {
            true => assert_eq!(record["result"]["result"], "both"),
            false => {
                assert_mentions(&record["result"], r#"were done: shop__order {"body":{"n":1}}"#)
            }
        }
    }
}
