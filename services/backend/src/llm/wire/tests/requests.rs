use serde_json::{Value, json};

use super::{config, exchange, of};
use crate::{
    llm::{Provider, habits::Habits},
    model::{Entry, Step, ToolCall},
};

fn request(provider: Provider, transcript: &[Entry]) -> Value {
    exchange(provider, Habits::of(&config(provider)), transcript, &[]).0
}

fn turn_with(step: Step) -> Vec<Entry> {
    let results = step.calls.iter().map(|_| Ok(json!("paid"))).collect();
    vec![Entry::User("Pay".into()), Entry::Assistant(step), Entry::Results(results)]
}

fn turn_with_state(id: &str, state: Value) -> Vec<Entry> {
    let call = ToolCall { id: id.into(), name: "pay".into(), arguments: json!({}) };
    turn_with(Step { state: Some(state), ..Step::calling(vec![call]) })
}

#[test]
fn the_state_that_version_0_1_stored_is_sent_back() {
    let redacted = json!({"type": "redacted_thinking", "data": "D"});
    let thoughts = json!([{"signature": "S"}, {"reasoning": "R"}, {"block": redacted}]);
    let state = json!({"author": "anthropic/m", "thoughts": thoughts, "call_signatures": [["S"]]});
    assert_eq!(
        request(Provider::Anthropic, &turn_with_state("1", state))["messages"][1]["content"],
        json!([
            {"type": "thinking", "thinking": "R", "signature": "S"},
            redacted,
            {"type": "tool_use", "id": "1", "name": "pay", "input": {}},
        ])
    );

    let state =
        json!({"author": "gemini/m", "thoughts": [{"signature": "S"}], "call_signatures": [["S"]]});
    assert_eq!(
        request(Provider::Gemini, &turn_with_state("call#pay#0", state))["contents"][1]["parts"],
        json!([{"functionCall": {"name": "pay", "args": {}}, "thoughtSignature": "S"}])
    );

    let state = json!({"author": "deepseek/m", "thoughts": [{"reasoning": "R"}], "call_signatures": [null]});
    let body = request(Provider::DeepSeek, &turn_with_state("1", state));
    assert_eq!(body["messages"][2]["reasoning_content"], "R");

    let state = json!({"author": "openai/m", "thoughts": [], "call_signatures": [null]});
    let body = request(Provider::OpenAi, &turn_with_state("1", state));
    assert_eq!(
        body["input"][2],
        json!({"type": "function_call_output", "call_id": "1", "output": "paid"})
    );
}

#[test]
fn another_models_calls_are_shown_only_in_the_turn_that_goes_on() {
    let state = json!({"author": "anthropic/m", "thoughts": [], "call_signatures": [null]});
    let mut transcript = turn_with_state("1", state);
    let contents = request(Provider::Gemini, &transcript)["contents"].take();
    assert_eq!(contents[1]["parts"][0]["thoughtSignature"], "skip_thought_signature_validator");
    assert_eq!(contents[2]["parts"][0]["functionResponse"]["response"]["content"], "paid");

    transcript.extend([Entry::Assistant(Step::answer("Done.")), Entry::User("Thanks".into())]);
    assert!(!request(Provider::Gemini, &transcript).to_string().contains("functionCall"));
}

#[test]
fn a_step_goes_back_in_the_order_in_which_it_came() {
    let round_trip = |provider, reply| {
        let step = exchange(
            provider,
            Habits::of(&config(provider)),
            &[Entry::User("Pay".into())],
            &[reply],
        )
        .1;
        request(provider, &turn_with(step.unwrap()))
    };
    let blocks = json!([
        {"type": "text", "text": "First é. "},
        {"type": "thinking", "thinking": "", "signature": "S"},
        {"type": "tool_use", "id": "1", "name": "pay", "input": {"a": 1}},
        {"type": "redacted_thinking", "data": "D"},
        {"type": "text", "text": "Last."},
    ]);
    let body = round_trip(Provider::Anthropic, json!({"type": "message", "content": blocks}));
    assert_eq!(body["messages"][1]["content"], blocks);

    let reasoning =
        json!({"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "E"});
    let output = json!([
        {"type": "reasoning", "id": "not kept at OpenAI", "summary": []},
        reasoning,
        {"type": "message", "id": "m", "phase": "commentary", "content": [{"text": "Paying."}]},
        {"type": "function_call", "id": "f", "call_id": "1", "name": "pay", "arguments": "{}"},
        reasoning,
    ]);
    let body = round_trip(Provider::OpenAi, json!({"status": "completed", "output": output}));
    assert_eq!(body["store"], false);
    assert_eq!(
        body["input"],
        json!([
            {"role": "user", "content": "Pay"},
            reasoning,
            {"role": "assistant", "content": "Paying.", "phase": "commentary"},
            {"type": "function_call", "call_id": "1", "name": "pay", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "1", "output": "paid"},
        ])
    );
}

#[test]
fn thinking_that_anthropic_has_refused_is_not_sent_again() {
    let mut transcript = vec![Entry::User("Pay".into())];
    let mut take_step = |signature: &str, habits| {
        let reply = json!({"content": [
            {"type": "thinking", "thinking": "", "signature": signature},
            {"type": "tool_use", "id": signature, "name": "pay", "input": {}},
        ]});
        let (body, step) = exchange(Provider::Anthropic, habits, &transcript, &[reply]);
        transcript.extend(turn_with(step.unwrap()).into_iter().skip(1));
        let messages = body["messages"].as_array().unwrap().iter();
        messages.filter_map(|it| it["content"][0]["signature"].as_str()).collect::<String>()
    };
    let objection =
        "Invalid `signature` in `thinking` block. The block is bound to a different conversation.";
    let (mut refused, mut later) = (Habits::default(), Habits::default());
    refused.learn(of(Provider::Anthropic, &refused).lesson(objection).unwrap());
    later.keep(&refused);

    assert_eq!(take_step("a", Habits::default()), "");
    assert_eq!(take_step("b", Habits::default()), "a");
    assert_eq!(take_step("c", refused), "");
    assert_eq!(take_step("d", later.clone()), "c");
    assert_eq!(take_step("e", later), "cd");
}

#[test]
fn a_compatible_servers_objections_change_the_request() {
    let state =
        json!({"author": "openai/m", "thoughts": [{"reasoning": "R"}], "call_signatures": []});
    let transcript = turn_with_state("1", state);
    let sent = |habits: &Habits| {
        exchange(Provider::OpenAi, habits.clone(), &transcript, &[]).0.to_string()
    };
    let mut habits = Habits::default();
    for (objection, field) in [
        ("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.", "max_tokens"),
        ("stream_options: Extra inputs are not permitted", "stream_options"),
        ("property 'reasoning_content' is unsupported", "reasoning_content"),
        ("This model is only supported in v1/responses", "\"messages\""),
    ] {
        assert!(sent(&habits).contains(field));
        assert!(habits.learn(of(Provider::OpenAi, &habits).lesson(objection).unwrap()));
        assert!(!sent(&habits).contains(field), "{field}");
    }
}
