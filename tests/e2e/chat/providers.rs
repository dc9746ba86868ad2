//! The tool loop in each provider's wire format, whole and streamed.

use serde_json::json;

use super::{
    Backend, Tools, assert_mentions, call, each, events, launch,
    mock_provider::{Act, KEY, MODEL, MockProvider, Provider},
};
use crate::harness::{Site, serve_mock};

#[tokio::test]
async fn every_provider_takes_several_steps_and_repairs_a_call() {
    let tools = Tools::start().await;
    for provider in Provider::ALL {
        let model = MockProvider::start(provider);
        let backend = tools.backend(&model).await;
        for stream in [false, true] {
            model.script([
                Act::Call(vec![
                    ("add_numbers", json!({"a": 1, "b": 4})),
                    ("list_users", json!({})),
                ]),
                call("multiply_numbers", json!({"a": 5})),
                call("multiply_numbers", json!({"a": 5, "b": 2})),
                Act::Say("It is 10, naïvely 🎉"),
            ]);
            let reply = backend.ask("Add 1 to 4 and multiply the result by 2", stream).await;
            assert_eq!(reply["response"], "It is 10, naïvely 🎉", "{provider:?}: {reply}");
            assert_eq!(reply["model"], MODEL);
            assert_eq!(each(&reply["tool_calls"], "is_error"), [false, false, true, false]);
            assert_eq!(reply["tool_calls"][3]["result"], json!({"result": 10}));

            let seen = model.last_request();
            assert_eq!(seen.results[0], r#"{"result":5}"#, "{provider:?}");
            assert!(seen.results[1].contains("Charlie"), "{seen:?}");
            assert!(seen.results[2].contains(r#""b" is a required"#), "{seen:?}");
            assert!(seen.tools.contains(&"is_prime".to_owned()), "{seen:?}");
            assert_eq!(seen.max_tokens, Some(8192));

            // The signatures and reasoning have now been through the database.
            model.script([Act::Say("Yes.")]);
            let next = json!({"message": "Sure?", "conversation_id": reply["conversation_id"]});
            assert_eq!(backend.post(next).await.ok()["response"], "Yes.");
            assert_eq!(model.last_request().results, seen.results);
        }
    }
}

#[tokio::test]
async fn every_provider_answers_from_a_document_and_a_tool() {
    let site = Site::new();
    let _services = tokio::join!(site.serve("mcp-knowledge"), site.serve("mcp-math"));
    let gateway = site.serve("gateway").await;
    let text = "The greenhouse has 7 benches, and each bench holds 12 orchids.";
    let document = json!({"document_id": "plants", "title": "Plants", "text": text});
    gateway.client().call("add_document", document).await.ok();

    for provider in Provider::ALL {
        let model = MockProvider::start(provider);
        let backend = Backend::start(launch(&site, &model)).await;
        for stream in [false, true] {
            let answer = "There is room for 84 orchids [Plants].";
            model.script([
                call("query_knowledge_base", json!({"question": "How many orchids fit?"})),
                call("multiply_numbers", json!({"a": 7, "b": 12})),
                Act::Say(answer),
            ]);
            let request = json!({"message": "How many orchids fit?", "stream": stream});
            let reply = backend.post(request).await;
            let reply = if stream {
                let mut events = events(&reply);
                let pieces = events.iter().filter(|(name, _)| name == "text");
                let streamed: String =
                    pieces.filter_map(|(_, data)| data["text"].as_str()).collect();
                assert_eq!(streamed, answer, "{provider:?}: {events:?}");
                events.pop_back().unwrap().1
            } else {
                reply.ok()
            };
            assert_eq!(reply["response"], answer, "{provider:?}: {reply}");
            assert_eq!(each(&reply["tool_calls"], "is_error"), [false, false]);
            assert_eq!(each(&reply["sources"], "document_id"), ["plants"]);

            let seen = model.last_request();
            assert_eq!(seen.texts, ["How many orchids fit?"], "{provider:?}");
            assert!(seen.results[0].contains(text), "{provider:?}: {:?}", seen.results);
            assert_eq!(seen.results[1], r#"{"result":84}"#);
        }
        // What a server objects to is learnt from one refusal.
        let has_lesson = matches!(provider, Provider::Responses | Provider::Homemade);
        assert_eq!(model.refused(), usize::from(has_lesson), "{provider:?}");
    }
}

#[tokio::test]
async fn garbled_arguments_go_back_to_the_model() {
    let tools = Tools::start().await;
    for (provider, stream) in [
        (Provider::DeepSeek, false),
        (Provider::OpenAi, true),
        (Provider::Responses, true),
        (Provider::Anthropic, true),
    ] {
        let model = MockProvider::start(provider);
        model.script([
            call("add_numbers", json!("{\"a\": 1, b")),
            call("list_users", json!("")),
            Act::Say("Sorry."),
        ]);
        let reply = tools.backend(&model).await.ask("Add", stream).await;
        assert_eq!(reply["response"], "Sorry.", "{provider:?} {stream}: {reply}");
        assert_eq!(each(&reply["tool_calls"], "is_error"), [true, false]);
        assert!(model.last_request().results[0].contains("valid JSON object"));
    }
}

#[tokio::test]
async fn overload_is_retried_and_then_reported() {
    let tools = Tools::start().await;
    let checks = Provider::ALL.map(async |provider| {
        let model = MockProvider::start(provider);
        let backend =
            Backend::start(launch(&tools.site, &model).with("TOOLYARD_LLM_RETRIES", 2)).await;
        for stream in [false, true] {
            model.script([Act::Fail(429), Act::Fail(503), Act::Say("At last.")]);
            assert_eq!(backend.ask("Hello", stream).await["response"], "At last.", "{provider:?}");
        }
        model.script([Act::Fail(500), Act::Fail(500), Act::Fail(429), Act::Say("Too late.")]);
        backend.post(json!({"message": "Hello"})).await.assert_problem(502, "limiting requests");
        model.script([Act::Fail(400), Act::Say("Never asked.")]);
        backend.post(json!({"message": "Hello"})).await.assert_problem(502, "refused the request");
    });
    futures::future::join_all(checks).await;
}

#[tokio::test]
async fn a_wrong_key_or_a_retired_model_is_named_and_the_key_is_not() {
    let tools = Tools::start().await;
    for provider in Provider::ALL {
        let model = MockProvider::start(provider);
        for (setting, value, cause) in [
            ("LLM_API_KEY", format!("{KEY}-old"), "rejected the key in LLM_API_KEY"),
            ("LLM_MODEL", "retired-1".to_owned(), r#"has no model "retired-1""#),
        ] {
            let launch = launch(&tools.site, &model).with(setting, value).with("RUST_LOG", "trace");
            let backend = Backend::start(launch).await;
            for stream in [false, true] {
                let problem = backend.ask("Hello", stream).await;
                assert_eq!(problem["status"], 502, "{provider:?}: {problem}");
                assert_mentions(&problem["detail"], cause);
                assert!(!problem.to_string().contains(KEY), "{problem}");
            }
            assert!(!backend.process.log().contains(KEY), "{provider:?} logged its key");
        }
    }
}

#[tokio::test]
async fn half_an_answer_is_never_passed_off_as_a_whole_one() {
    let tools = Tools::start().await;
    for provider in Provider::ALL {
        let model = MockProvider::start(provider);
        let backend = tools.backend(&model).await;
        model.script([Act::BreakOff("The answer is"), Act::Say("Text would now repeat.")]);
        let mut stream = events(&backend.post(json!({"message": "Hello", "stream": true})).await);
        let (name, problem) = stream.pop_back().unwrap();
        assert_eq!(name, "error", "{provider:?}: {problem}");
        assert_mentions(&problem["detail"], "broke off");

        model.script([Act::RunOut("The answer is")]);
        assert_mentions(&backend.ask("Hello", false).await["response"], "cut at MAX_TOKENS");
        model.script([Act::RunOut("")]);
        assert_mentions(&backend.ask("Hello", true).await["detail"], "reached MAX_TOKENS");

        // Ollama has no filter.
        for stream in [false, true].into_iter().filter(|_| provider != Provider::Ollama) {
            model.script([
                Act::Filtered("The answer is"),
                Act::Filtered(""),
                Act::Say("Never asked."),
            ]);
            let cut = "The answer is\n\n[The answer was cut by the provider's content filter";
            assert_mentions(&backend.ask("Hello", stream).await["response"], cut);
            assert_mentions(&backend.ask("Hello", stream).await["detail"], "content filter");
        }
    }
}

#[tokio::test]
async fn a_wrong_base_url_is_named() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::OpenAi));
    let web_page = serve_mock(axum::Router::new().fallback(async || axum::response::Html("<p>Hi")));
    let closed = format!("http://127.0.0.1:{}", tools.site.port("backend"));
    for (url, cause) in [(web_page, "not in the format"), (closed, "cannot be reached")] {
        let launch =
            launch(&tools.site, &model).with("LLM_BASE_URL", url).with("TOOLYARD_LLM_RETRIES", 0);
        Backend::start(launch)
            .await
            .post(json!({"message": "Hello"}))
            .await
            .assert_problem(502, cause);
    }
}

#[tokio::test]
async fn googles_key_alone_selects_gemini() {
    let (tools, model) = (Tools::start().await, MockProvider::start(Provider::Gemini));
    let launch = (tools.site.program("backend", &[]))
        .with("GOOGLE_API_KEY", KEY)
        .with("GEMINI_API_KEY", "not-a-setting-of-ours")
        .with("GEMINI_MODEL", MODEL)
        .with("MAX_TOKENS", 100)
        .with("LLM_BASE_URL", model.url.trim_end_matches("/v1beta"));
    model.script([Act::Say("Hello.")]);
    assert_eq!(Backend::start(launch).await.ask("Hi", false).await["response"], "Hello.");
    assert_eq!(model.last_request().max_tokens, Some(100));
}

#[tokio::test]
async fn bad_model_settings_stop_the_start() {
    let site = Site::new();
    let launch = site.program("backend", &[]).with("LLM_PROVIDER", "gpt");
    assert!(launch.run().await.failure().contains("expected gemini, deepseek"));
}
