//! A server that sends without end, or strangely.

use std::{
    convert::Infallible,
    sync::{Arc, Mutex},
};

use axum::{
    Router,
    body::{Body, Bytes},
    http::StatusCode,
};
use futures::stream;
use serde_json::{Value, json};

use super::{
    Backend, Tools, assert_mentions, events, launch,
    mock_provider::{MockProvider, Provider},
};
use crate::harness::{Site, serve_mock};

/// A status, the start of the body, and what then repeats for ever.
type Script = Arc<Mutex<(u16, String, String)>>;

async fn backend_of(tools: &Tools, script: Script) -> Backend {
    let answer = async move || {
        let (status, start, repeated) = script.lock().unwrap().clone();
        let repeated = (!repeated.is_empty()).then(|| Bytes::from(repeated));
        let pieces = [Bytes::from(start)].into_iter().chain(repeated.into_iter().cycle());
        let body = Body::from_stream(stream::iter(pieces.map(Ok::<_, Infallible>)));
        (StatusCode::from_u16(status).unwrap(), body)
    };
    let url = serve_mock(Router::new().fallback(answer));
    let launch = launch(&tools.site, &MockProvider::start(Provider::OpenAi));
    Backend::start(launch.with("LLM_BASE_URL", url).with("TOOLYARD_LLM_RETRIES", 0)).await
}

fn delta(delta: Value) -> String {
    format!("data: {}\n\n", json!({"choices": [{"delta": delta}]}))
}

#[tokio::test]
async fn a_reply_without_end_meets_a_limit_and_the_backend_goes_on() {
    let (tools, script) = (Tools::on(Site::new().capped()).await, Script::default());
    let backend = backend_of(&tools, script.clone()).await;
    let filler = "x".repeat(1 << 16);
    let of_call = |call: Value| delta(json!({"tool_calls": [call]}));
    let begun =
        of_call(json!({"id": "1", "function": {"name": "is_prime", "arguments": "{\"a\": \""}}));
    let whole = r#"{"choices": [{"message": {"content": "#;
    for (status, start, repeated, cause) in [
        (200, format!("{whole}\""), filler.clone(), "4 MiB for one piece"),
        (200, format!("{whole}["), "1,\n".repeat(9999), "4 MiB for one piece"),
        (200, "data: ".to_owned(), filler.clone(), "4 MiB for one piece"),
        (200, String::new(), delta(json!({"content": filler})), "4 MiB for its text"),
        (200, String::new(), delta(json!({"reasoning": filler})), "4 MiB for its text"),
        (200, begun, of_call(json!({"function": {"arguments": filler}})), "1 MiB for a call's"),
        (
            200,
            String::new(),
            of_call(json!({"function": {"name": "f", "arguments": {"a": 1}}})),
            "128 tool calls",
        ),
        (200, String::new(), format!(": {filler}\n\n"), "16 MiB for the whole stream"),
        (500, String::new(), filler.clone(), "It answered 500: xxx"),
    ] {
        *script.lock().unwrap() = (status, start, repeated);
        for stream in [false, true] {
            assert_mentions(&backend.ask("Hello", stream).await["detail"], cause);
        }
    }
    // Nothing is read past the end of a reply.
    *script.lock().unwrap() = (200, delta(json!({"content": "Hi."})) + "data: [DONE]\n\n", filler);
    assert_eq!(backend.ask("Hello", true).await["response"], "Hi.");
}

#[tokio::test]
async fn thinking_that_only_a_closing_tag_marks_is_streamed_at_most_once() {
    let (tools, script) = (Tools::start().await, Script::default());
    let backend = backend_of(&tools, script.clone()).await;
    let pieces =
        ["Let me see.", "\n</thi", "nk>\n\nHel", "lo."].map(|it| delta(json!({"content": it})));
    *script.lock().unwrap() = (200, pieces.concat() + "data: [DONE]\n\n", String::new());
    assert_eq!(backend.ask("Hello", true).await["response"], "Hello.");

    let events = events(&backend.post(json!({"message": "Hello", "stream": true})).await);
    let streamed: Vec<_> = events.iter().filter_map(|(_, data)| data["text"].as_str()).collect();
    assert_eq!(streamed, ["Hel", "lo."]);
}
