use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

use super::{config, exchange};
use crate::{
    llm::{Failure, Provider, habits::Habits},
    model::Step,
};

fn read(provider: Provider, events: &[Value]) -> Result<Step, String> {
    exchange(provider, Habits::of(&config(provider)), &[], events).1
}

/// The calls that these deltas of Chat Completions come to, as `[name, arguments]`.
fn calls(deltas: &[Value]) -> Value {
    let chunks = deltas.iter().map(|call| json!({"choices": [{"delta": {"tool_calls": [call]}}]}));
    let events: Vec<_> = chunks.chain([json!({"choices": [{"finish_reason": "stop"}]})]).collect();
    let step = read(Provider::DeepSeek, &events).unwrap();
    step.calls.iter().map(|call| json!([call.name, call.arguments])).collect()
}

fn delta(index: Option<usize>, id: &str, name: &str, arguments: impl Into<Value>) -> Value {
    json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments.into()}})
}

#[test]
fn a_call_that_is_sent_strangely_is_one_call() {
    let (at, whole) = (Some(3), r#"{"a": 1}"#);
    for deltas in [
        vec![delta(at, "1", "pay", ""), delta(at, "", "", whole)],
        vec![delta(None, "", "pay", json!({"a": 1}))],
        vec![delta(at, "1", "pay", json!({})), delta(at, "", "", whole)],
        vec![delta(at, "1", "p", ""), delta(at, "", "ay", whole)],
        vec![delta(at, "1", "", ""), delta(at, "", "pay", whole)],
        vec![delta(at, "1", "pay", "{\"a\""), delta(at, "2", "", ": 1}")],
        vec![delta(at, "1", "pay", "{\"a\""), delta(Some(4), "", "", ": 1}")],
        vec![delta(at, "1", "pay", whole), delta(at, "", "", whole)],
        vec![delta(at, "1", "pay", whole), delta(at, "", "pay", "")],
        vec![delta(at, "1", "pay", whole), delta(None, "", "pay", r#"{"a":1}"#)],
        vec![delta(at, "1", "pay", whole), delta(Some(4), "1", "pay", whole)],
    ] {
        assert_eq!(calls(&deltas), json!([["pay", {"a": 1}]]), "{deltas:?}");
    }
}

#[test]
fn calls_may_be_alike_or_interleaved_and_keep_every_digit() {
    let alike = [delta(Some(0), "1", "roll", "{}"), delta(Some(0), "2", "roll", "{}")];
    assert_eq!(calls(&alike), json!([["roll", {}], ["roll", {}]]));
    let interleaved = [
        delta(Some(1), "1", "pay", "{\"a\":"),
        delta(Some(2), "2", "pay", "{\"a\":"),
        delta(Some(1), "", "", "25000000000000000001}"),
        delta(Some(2), "", "", "1234567890123456.78}"),
    ];
    assert_eq!(
        calls(&interleaved).to_string(),
        r#"[["pay",{"a":25000000000000000001}],["pay",{"a":1234567890123456.78}]]"#
    );
}

#[test]
fn a_reply_that_was_cut_or_failed_says_why() {
    let call = json!([delta(None, "1", "pay", "{}")]);
    let choice =
        |reason| json!({"choices": [{"message": {"tool_calls": call}, "finish_reason": reason}]});
    let failed = json!({"status": "failed", "error": {"code": "server_error", "message": "Oops"}});
    for (provider, event, cause) in [
        (Provider::DeepSeek, choice("length"), "reached MAX_TOKENS"),
        (Provider::DeepSeek, choice("content_filter"), "content filter"),
        (Provider::DeepSeek, choice("insufficient_system_resource"), "insufficient_system"),
        (Provider::OpenAi, json!({"type": "response.failed", "response": failed}), "Oops"),
        (Provider::Gemini, json!({"promptFeedback": {"blockReason": "BLOCKLIST"}}), "BLOCKLIST"),
        (Provider::Gemini, json!({"candidates": [{"finishReason": "OTHER"}]}), "OTHER"),
        (
            Provider::Anthropic,
            json!({"content": [], "stop_reason": "model_context_window_exceeded"}),
            "filled its context",
        ),
        (
            Provider::Ollama,
            json!({"done": true, "done_reason": "length", "eval_count": 7}),
            "filled its context",
        ),
    ] {
        let error = read(provider, &[event]).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn an_error_within_a_200_is_retried_unless_its_code_says_otherwise() {
    let may_pass = |event| Failure::check_event(&event).err().map(|failure| failure.may_pass());
    assert_eq!(may_pass(json!({"error": {"code": 402, "message": "No credit"}})), Some(false));
    assert_eq!(may_pass(json!({"error": {"code": 502, "message": "Gone"}})), Some(true));
    assert_eq!(may_pass(json!({"type": "error", "message": "Overloaded"})), Some(true));
    assert_eq!(may_pass(json!({"error": null, "choices": []})), None);
}

/// JSON made of the formats' own words, so that it gets far into each reader.
fn any_event() -> impl Strategy<Value = Value> {
    let words = |all: &'static str| prop::sample::select(all.split(' ').collect::<Vec<_>>());
    let leaf = prop_oneof![
        words(
            "é { } message text thinking tool_use function_call reasoning.text content_block_start \
             content_block_delta thinking_delta response.output_item.done response.output_text.delta"
        )
        .prop_map(Value::from),
        (0..3).prop_map(Value::from),
        Just(Value::Null),
    ];
    let key = words(
        "type choices delta message content text tool_calls function name arguments index item \
         reasoning_details content_block output candidates parts functionCall",
    );
    leaf.prop_recursive(6, 200, 9, move |inner| {
        prop_oneof![
            1 => prop::collection::vec(inner.clone(), 1..3).prop_map(Value::from),
            3 => prop::collection::vec((key.clone(), inner), 4..9).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn calls_come_out_once_however_a_server_numbers_and_names_them(
        sent in prop::collection::vec(("pay|get", r#"[a{}"\\é]{0,6}"#), 1..4),
        (first, step) in (prop::option::of(0..3_usize), 0..2_usize),
        (has_ids, repeats_id, repeats_name) in any::<(bool, bool, bool)>(),
        piece in 1..30_usize,
    ) {
        let (mut deltas, mut expected) = (Vec::new(), Vec::new());
        for (place, (name, text)) in sent.iter().enumerate() {
            let (arguments, id) = (json!({"text": text, "place": place}), format!("id{place}"));
            let characters: Vec<char> = arguments.to_string().chars().collect();
            for (number, piece) in characters.chunks(piece).enumerate() {
                let id = if has_ids && (number == 0 || repeats_id) { &id } else { "" };
                let name = if number == 0 || repeats_name { name } else { "" };
                let index = first.map(|first| first + step * place);
                deltas.push(delta(index, id, name, String::from_iter(piece)));
            }
            expected.push(json!([name, arguments]));
        }
        prop_assert_eq!(calls(&deltas), json!(expected));
    }

    #[test]
    fn no_events_make_a_reader_panic_or_give_an_empty_step(
        events in prop::collection::vec(any_event(), 1..5),
    ) {
        use Provider::{Anthropic, DeepSeek, Gemini, Ollama, OpenAi};
        for provider in [Anthropic, DeepSeek, Gemini, Ollama, OpenAi] {
            if let Ok(step) = read(provider, &events) {
                prop_assert!(!step.text.is_empty() || !step.calls.is_empty());
            }
        }
    }
}
