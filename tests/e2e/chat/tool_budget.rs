//! Which tools and instructions a language model is given.

use serde_json::json;

use super::{
    Backend, Tools, assert_mentions, call, each, launch,
    mock_provider::{Act, MockProvider, Provider},
};
use crate::harness::Site;

const DISCOVERY: [&str; 5] = ["list_agents", "list_skills", "list_tools", "get_details", "execute"];

#[tokio::test]
async fn past_its_budget_a_model_gets_the_best_matches_and_finds_the_rest() {
    let tools = Tools::start().await;
    for provider in Provider::ALL {
        let model = MockProvider::start(provider);
        let backend =
            Backend::start(launch(&tools.site, &model).with("TOOLYARD_CHAT_MAX_TOOLS", 6)).await;
        model.script([
            call("list_tools", json!({"query": "look up a user"})),
            call("execute", json!({"name": "get_user", "params": {"user_id": "2"}})),
            Act::Say("Done."),
        ]);
        let reply = backend.ask("Is 7 prime?", false).await;
        assert_eq!(model.last_request().tools, [&["is_prime"][..], &DISCOVERY].concat(), "{reply}");
        assert_eq!(each(&reply["tool_calls"], "name"), ["list_tools", "get_user"]);
        assert_eq!(reply["tool_calls"][1]["arguments"], json!({"user_id": "2"}));
        assert_eq!(reply["tool_calls"][1]["result"]["name"], "Bob");
    }
}

#[tokio::test]
async fn a_read_only_turn_stays_so_through_execute() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::OpenAi));
    let backend =
        Backend::start(launch(&tools.site, &model).with("TOOLYARD_CHAT_MAX_TOOLS_SIZE", 1)).await;
    let execute = |name, params| ("execute", json!({"name": name, "params": params}));
    let (bob, delete) = (json!({"user_id": "2"}), execute("DeleteUser", json!({"user_id": "2"})));
    let calls = vec![delete.clone(), execute("execute", delete.1), execute("get_user", bob)];
    model.script([Act::Call(calls), Act::Say("Done.")]);

    let reply = backend.client.get("/chat?message=Delete+Bob").await.ok();
    assert_eq!(model.last_request().tools, DISCOVERY);
    assert_eq!(each(&reply["tool_calls"], "is_error"), [true, true, false]);
    assert_mentions(&reply["tool_calls"][0]["result"], "only read-only tools");
}

#[tokio::test]
async fn an_agents_turn_has_its_prompts_and_no_other_tools() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::OpenAi));
    let backend =
        Backend::start(launch(&tools.site, &model).with("TOOLYARD_CHAT_MAX_TOOLS", 6)).await;
    let bob = json!({"name": "get_user", "params": {"user_id": "2"}});
    let calls = vec![
        ("execute", bob.clone()),
        // The backend passes this on as it is, so the gateway is what refuses it.
        ("execute", json!({"name": "execute", "params": bob})),
        ("get_details", json!({"name": "get_user", "type": "tool"})),
        ("list_tools", json!({"query": "get a user"})),
    ];
    model.script([Act::Call(calls), Act::Say("I cannot.")]);

    let reply = backend.post(json!({"message": "Who is user 2?", "agent": "analyst"})).await.ok();
    assert_eq!(each(&reply["tool_calls"], "is_error"), [true, true, true, false]);
    assert_mentions(&reply["tool_calls"][1]["result"], "Only the tools of the agent analyst");
    assert!(!reply["tool_calls"][3]["result"].to_string().contains("get_user"));
    let sent = model.last_request().body.to_string();
    assert!(sent.contains("never in your head") && !sent.contains("Look a user up"), "{sent}");
    backend.post(json!({"message": "Hi", "agent": "nobody"})).await.assert_problem(404, "no agent");
}

#[tokio::test]
async fn document_search_and_the_tools_in_use_stay_on_offer_and_leave_no_trail() {
    let (stack, model) = (Site::new().up().await, MockProvider::start(Provider::DeepSeek));
    let backend = Backend::start(launch(&stack, &model).with("TOOLYARD_CHAT_MAX_TOOLS", 8)).await;
    let bob = json!({"name": "get_user", "params": {"user_id": "2"}});
    model.script([call("execute", bob), Act::Say("Bob."), Act::Say("Fine."), Act::Say("Yes.")]);
    let id = backend.ask("Who is number 2?", false).await["conversation_id"].take();
    for message in ["How is the weather?", "Is 7 prime?"] {
        backend.post(json!({"message": message, "conversation_id": id})).await.ok();
    }
    let offered = model.last_request().tools;
    assert_eq!((&*offered[0], &*offered[1]), ("query_knowledge_base", "get_user"));
    assert_eq!(offered.len(), 8);
    assert_eq!(each(&stack.gateway.get("/audit").await.ok()["records"], "tool"), ["get_user"]);
}

#[tokio::test]
async fn a_model_is_told_the_date_and_can_list_what_has_changed() {
    let (stack, model) = (Site::new().up().await, MockProvider::start(Provider::OpenAi));
    let backend = Backend::start(launch(&stack, &model).with("TOOLYARD_CHAT_MAX_TOOLS", 10)).await;
    model.script([call("list_documents", json!({"updated_since": "7d"})), Act::Say("Much.")]);
    backend.ask("What changed this week?", false).await;

    let seen = model.last_request();
    assert!(seen.tools.contains(&"list_documents".to_owned()), "{:?}", seen.tools);
    let sent = seen.body.to_string();
    assert!(sent.contains("with updated_since") && sent.contains("Today is "), "{sent}");
    assert!(seen.results[0].contains("Team handbook") && seen.results[0].contains("updated_at"));
}
