//! History that the caller owns, and conversations that the backend keeps.

use reqwest::Method;
use serde_json::json;

use super::{
    Backend, Tools, call, each, launch,
    mock_provider::{Act, MockProvider, Provider},
};
use crate::harness::Reply;

#[tokio::test]
async fn the_callers_history_is_trimmed_and_not_kept() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::Anthropic));
    let launch = launch(&tools.site, &model).with("TOOLYARD_CHAT_MAX_HISTORY_SIZE", "1KiB");
    let backend = Backend::start(launch).await;
    model.script([Act::Say("Ada.")]);
    let history = json!([
        {"role": "user", "content": "x".repeat(2000)},
        {"role": "assistant", "content": "That is long."},
        {"role": "user", "content": "I am Ada."},
        {"role": "assistant", "content": ""},
        {"role": "assistant", "content": "Hello."},
    ]);
    let reply =
        backend.post(json!({"message": "Who am I?", "conversation_history": history})).await.ok();
    assert_eq!(model.last_request().texts, ["I am Ada.", "Hello.", "Who am I?"]);
    assert_eq!(reply.get("conversation_id"), None);
    assert_eq!(backend.client.get("/api/conversations").await.ok()["total"], 0);
}

/// The mock refuses a request in which a call has no result.
#[tokio::test]
async fn a_long_conversation_is_trimmed_and_each_call_keeps_its_result() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::Anthropic));
    let launch = launch(&tools.site, &model).with("TOOLYARD_CHAT_MAX_HISTORY_SIZE", "4KiB");
    let backend = Backend::start(launch).await;
    let mut id = json!(null);
    for turn in 0..30 {
        let shout = json!({"text": "x".repeat(10 * turn), "operation": "upper"});
        model.script([call("process_text", shout), Act::Say("Done.")]);
        let request = json!({"message": format!("Turn {turn}"), "conversation_id": id});
        id = backend.post(request).await.ok()["conversation_id"].take();
    }
    let seen = model.last_request();
    assert!(seen.texts[0].starts_with("Turn ") && seen.texts[0] != "Turn 0", "{:?}", seen.texts);
    assert_eq!(model.refused(), 0, "thinking was sent back after the history had changed");
    let messages = seen.body["messages"].to_string();
    let calls = messages.matches(r#""type":"tool_use""#).count();
    assert!(calls > 1 && calls == messages.matches(r#""type":"tool_result""#).count());
    let path = format!("/api/conversations/{}", id.as_str().unwrap());
    assert_eq!(backend.client.get(&path).await.ok()["total"], 30);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn replicas_share_conversations_on_postgres() {
    let url = std::env::var("DATABASE_URL").expect("run this through scripts/with-postgres.sh");
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::DeepSeek));
    let replica =
        || launch(&tools.site, &model).with("DATABASE_URL", &url).with("TOOLYARD_PORT", 0);
    let (first, second) = tokio::join!(Backend::start(replica()), Backend::start(replica()));
    model.script([Act::Say("Hello."), Act::Say("Ada.")]);

    let id = first.ask("I am Ada.", false).await["conversation_id"].take();
    second.post(json!({"message": "Who am I?", "conversation_id": id})).await.ok();
    assert_eq!(model.last_request().texts, ["I am Ada.", "Hello.", "Who am I?"]);
    let path = format!("/api/conversations/{}", id.as_str().unwrap());
    assert_eq!(first.client.get("/api/conversations").await.ok()["total"], 1);
    assert_eq!(first.client.get(&path).await.ok()["total"], 2);
    Reply::to(second.client.request(Method::DELETE, &path)).await.ok();
    assert_eq!(first.client.get(&path).await.status, 404);
    assert!(!tools.site.path().join("data/backend.db").exists());
}

#[tokio::test]
async fn a_conversation_outlives_its_backend_and_its_model() {
    let (tools, gemini) = (Tools::start().await, MockProvider::start(Provider::Gemini));
    gemini.script([call("get_user", json!({"user_id": "2"})), Act::Say("That is Bob.")]);
    let id =
        tools.backend(&gemini).await.ask("Who is user 2?", false).await["conversation_id"].take();

    let deepseek = MockProvider::start(Provider::DeepSeek);
    deepseek.script([Act::Say("B-o-b.")]);
    let backend = tools.backend(&deepseek).await;
    let reply = backend.post(json!({"message": "Spell it", "conversation_id": id})).await.ok();
    assert_eq!(reply["conversation_id"], id);
    assert_eq!(deepseek.last_request().texts, ["Who is user 2?", "That is Bob.", "Spell it"]);

    let path = format!("/api/conversations/{}", id.as_str().unwrap());
    let conversation = backend.client.get(&path).await.ok();
    assert_eq!(conversation["title"], "Who is user 2?");
    assert_eq!(each(&conversation["turns"], "response"), ["That is Bob.", "B-o-b."]);
    assert_eq!(conversation["turns"][0]["tool_calls"][0]["result"]["name"], "Bob");
    assert_eq!(backend.client.get(&format!("{path}?limit=1")).await.ok()["next_cursor"], "1");
    let rest = backend.client.get(&format!("{path}?cursor=1")).await.ok();
    assert_eq!(each(&rest["turns"], "message"), ["Spell it"]);

    let delete = async || Reply::to(backend.client.request(Method::DELETE, &path)).await;
    assert_eq!(delete().await.status, 204);
    delete().await.assert_problem(404, "no conversation");
    let again = json!({"message": "Still there?", "conversation_id": id});
    backend.post(again).await.assert_problem(404, "no conversation");
}

#[tokio::test]
async fn conversations_are_listed_in_pages_and_concurrent_turns_are_all_kept() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::OpenAi));
    let backend = tools.backend(&model).await;
    model.script(vec![Act::Say("Noted."); 11]);
    let id = backend.ask("one", false).await["conversation_id"].take();
    backend.ask("two\nlines", false).await;
    backend.ask("it's \"three\"; --", false).await;
    let turns = (0..8).map(|_| backend.post(json!({"message": "More", "conversation_id": id})));
    futures::future::join_all(turns).await;
    let path = format!("/api/conversations/{}", id.as_str().unwrap());
    assert_eq!(each(&backend.client.get(&path).await.ok()["turns"], "message").len(), 9);

    let first = backend.client.get("/api/conversations?limit=2").await.ok();
    assert_eq!(each(&first["conversations"], "title"), ["one", "it's \"three\"; --"]);
    let cursor = first["next_cursor"].as_str().unwrap();
    let last =
        backend.client.get(&format!("/api/conversations?limit=2&cursor={cursor}")).await.ok();
    assert_eq!(each(&last["conversations"], "title"), ["two"]);
    assert_eq!((&last["total"], &last["next_cursor"]), (&json!(3), &json!(null)));
    backend.client.get("/api/conversations?limit=0").await.assert_problem(400, "`limit`");
    backend.client.get("/api/conversations?cursor=x").await.assert_problem(400, "`cursor`");
}
