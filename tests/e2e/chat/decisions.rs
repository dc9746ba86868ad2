//! What becomes of a turn after its approval is decided, withdrawn or left to expire.

use serde_json::{Value, json};

use super::{
    Backend, assert_mentions, call, each, launch,
    mock_provider::Act,
    retries::{Bank, pay, turns},
};
use crate::harness::{Reply, Site, eventually};

fn wire() -> Act {
    call("bank__wire", json!({}))
}

fn approval(reply: &Value) -> &str {
    reply["pending_approval"]["id"].as_str().unwrap_or_else(|| panic!("{reply}"))
}

async fn decide(backend: &Backend, reply: &Value, decision: Value) -> Reply {
    backend.client.post(&format!("/api/approvals/{}", approval(reply)), decision).await
}

#[tokio::test]
async fn a_turn_that_fails_after_its_decision_is_resumed_by_either_request() {
    let bank = Bank::open(Site::new()).await;
    let backend = bank.backend().await;
    for (approve, by_message) in [(true, false), (true, true), (false, false), (false, true)] {
        let before = bank.writes();
        bank.model.script([wire(), Act::Fail(400), Act::Say("Over.")]);
        let held = backend.ask("Wire", false).await;
        let (id, decision) = (&held["conversation_id"], json!({ "approve": approve }));
        let failure = decide(&backend, &held, decision.clone()).await;
        assert_eq!((failure.status, &failure.json["conversation_id"]), (502, id));
        assert_eq!(turns(&backend, id).await[0].get("pending_approval"), None);

        let reply = match by_message {
            true => backend.post(json!({"message": "Wire", "conversation_id": id})).await.ok(),
            false => decide(&backend, &held, decision.clone()).await.ok(),
        };
        assert_eq!(each(&reply["tool_calls"], "is_error"), [!approve]);
        assert_eq!(bank.writes() - before, usize::from(approve));
        decide(&backend, &held, decision).await.assert_problem(409, "decided already");
        assert_eq!(
            decide(&backend, &held, json!({"approve": approve, "resume": true})).await.ok(),
            reply
        );
    }
}

async fn an_approval_expires(site: Site) {
    let bank = Bank::open(site.with("TOOLYARD_APPROVAL_TIMEOUT", "1s")).await;
    let backend = bank.backend().await;
    bank.model.script([pay(), wire()]);
    let held = backend.ask("Pay and wire", false).await;
    let id = &held["conversation_id"];
    let has_ended = async || turns(&backend, id).await[0].get("pending_approval").is_none();
    eventually("the wait's end", has_ended).await;
    let kept = turns(&backend, id).await;
    assert_mentions(&kept[0]["error"], "expired");
    assert_eq!(each(&kept[0]["tool_calls"], "pending"), [json!(null), json!(null)]);
    let late = async || decide(&backend, &held, json!({"approve": true})).await;
    late().await.assert_problem(404, "has expired, and its call did not run");

    let anew = backend.post(json!({"message": "Pay and wire", "conversation_id": id})).await.ok();
    assert_ne!(approval(&anew), approval(&held));
    late().await.assert_problem(404, "has expired");
    assert_eq!(bank.writes(), 1);
}

#[tokio::test]
async fn an_expired_approval_says_so_and_the_message_asks_anew() {
    an_approval_expires(Site::new()).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn an_approval_expires_on_postgres() {
    an_approval_expires(Site::new().with_postgres().await).await;
}

#[tokio::test]
async fn a_call_that_was_approved_at_the_gateway_is_never_called_expired() {
    let bank = Bank::open(Site::new()).await;
    let backend = bank.backend().await;
    let hasty = launch(&bank.site, &bank.model).with("TOOLYARD_APPROVAL_TIMEOUT", "1ms");
    bank.model.script([wire(), Act::Say("Wired.")]);
    let held = Backend::start(hasty).await.ask("Wire", false).await;
    let path = format!("/approvals/{}", approval(&held));
    bank.gateway.client().post(&path, json!({"approve": true})).await.ok();
    let reply = decide(&backend, &held, json!({"approve": true})).await.ok();
    assert_eq!(each(&reply["tool_calls"], "result"), [json!({"receipt": 1})]);
}

#[tokio::test]
async fn a_message_whose_turn_waits_gets_the_same_approval() {
    let bank = Bank::open(Site::new()).await;
    let backend = bank.backend().await;
    bank.model.script([pay(), wire()]);
    let held = backend.ask("Pay and wire", false).await;
    for id in [&held["conversation_id"], &json!(null)] {
        let again = backend.post(json!({"message": "Pay and wire", "conversation_id": id})).await;
        assert_eq!(approval(&again.ok()), approval(&held));
    }
    assert_eq!(bank.writes(), 1);
}

#[tokio::test]
async fn a_decision_at_the_gateway_reaches_whoever_reads_or_repeats_the_turn() {
    let bank = Bank::open(Site::new()).await;
    let backend = bank.backend().await;
    for (approve, is_read_first) in [(true, true), (true, false), (false, true), (false, false)] {
        let before = bank.writes();
        bank.model.script([wire(), Act::Say("Over.")]);
        let held = backend.ask("Wire", false).await;
        let (id, path) = (&held["conversation_id"], format!("/approvals/{}", approval(&held)));
        bank.gateway.client().post(&path, json!({ "approve": approve })).await.ok();
        if is_read_first {
            let kept = turns(&backend, id).await;
            assert_eq!(kept[0].get("pending_approval"), None);
            assert_eq!(each(&kept[0]["tool_calls"], "is_error"), [!approve]);
        }
        let reply = backend.post(json!({"message": "Wire", "conversation_id": id})).await.ok();
        assert_eq!(reply["response"], "Over.");
        assert_eq!(each(&reply["tool_calls"], "is_error"), [!approve]);
        assert_eq!(bank.writes() - before, usize::from(approve));
    }
}

#[tokio::test]
async fn deleting_a_conversation_withdraws_its_call() {
    let bank = Bank::open(Site::new()).await;
    let backend = bank.backend().await;
    bank.model.script([wire()]);
    let held = backend.ask("Wire", false).await;
    let id = held["conversation_id"].as_str().unwrap();
    assert_eq!(backend.client.delete(&format!("/api/conversations/{id}")).await.status, 204);
    let path = format!("/approvals/{}", approval(&held));
    assert_eq!(bank.gateway.client().get(&path).await.ok()["status"], "rejected");
}
