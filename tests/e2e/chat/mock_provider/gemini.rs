//! Gemini's `generateContent` and `streamGenerateContent`.

use serde_json::{Value, json};

use super::{
    MODEL, Refusal, Request, Seen, Step, Wire,
    rules::{check_key_and_model, check_no_ref, data, items, pieces, require, text, thought},
};

pub(super) struct Gemini;

impl Wire for Gemini {
    fn base_path(&self) -> &'static str {
        "/v1beta"
    }

    fn is_streaming(&self, request: &Request) -> bool {
        request.uri.to_string().ends_with(":streamGenerateContent?alt=sse")
    }

    fn check(&self, request: &Request) -> Result<Seen, Refusal> {
        let body = &request.body;
        let route = request.uri.path().strip_prefix("/v1beta/models/");
        let (model, method) = route.and_then(|route| route.split_once(':')).unwrap_or_default();
        require(method == "generateContent" || self.is_streaming(request), "unknown route")?;
        check_key_and_model(request.header("x-goog-api-key"), model)?;
        let max_tokens = body["generationConfig"]["maxOutputTokens"].as_u64();
        let mut seen = Seen { max_tokens, ..Seen::default() };
        for function in items(&body["tools"][0]["functionDeclarations"]) {
            let name = text(&function["name"]);
            let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
            require(starts_well && !name.contains([' ', '/']), "Invalid function name.")?;
            // `parameters` takes only OpenAPI's subset of JSON Schema.
            let subset = function["parameters"].to_string();
            require(
                !subset.contains("additionalProperties"),
                "Unknown name \"additionalProperties\"",
            )?;
            seen.tools.push(name);
        }

        let unanswered =
            "The number of function response parts must equal that of function call parts.";
        let mut open: Vec<&Value> = Vec::new();
        for content in items(&body["contents"]) {
            let parts = items(&content["parts"]);
            require(!parts.is_empty(), "contents.parts must not be empty.")?;
            let responses = || parts.iter().filter_map(|part| part.get("functionResponse"));
            require(responses().map(|response| &response["name"]).eq(open.drain(..)), unanswered)?;
            responses().try_for_each(|response| check_no_ref(&response["response"]))?;
            seen.results.extend(responses().map(|response| text(&response["response"]["content"])));
            seen.texts.extend(parts.iter().filter_map(|part| part.get("text")).map(text));
            for part in parts.iter().filter(|part| part.get("functionCall").is_some()) {
                let call = &part["functionCall"];
                require(call["args"].is_object(), "Invalid value at 'function_call.args'")?;
                // Of calls made together, only the first is signed.
                let signatures =
                    [thought(&text(&call["id"])), "skip_thought_signature_validator".into()];
                require(
                    !open.is_empty() || signatures.contains(&text(&part["thoughtSignature"])),
                    "Function call is missing a thought_signature in functionCall parts.",
                )?;
                open.push(&call["name"]);
            }
        }
        require(open.is_empty(), unanswered)?;
        Ok(seen)
    }

    fn refuse(&self, refusal: Refusal) -> (u16, Value) {
        let (code, status, message) = match refusal {
            Refusal::Key(_) => (400, "INVALID_ARGUMENT", "API key not valid.".to_owned()),
            Refusal::Model(model) => (404, "NOT_FOUND", format!("models/{model} is not found.")),
            Refusal::Invalid(message) => (400, "INVALID_ARGUMENT", message),
            Refusal::Status(code) => (code, "UNAVAILABLE", "Please try again later.".to_owned()),
        };
        (code, json!({"error": {"code": code, "message": message, "status": status}}))
    }

    fn whole(&self, step: &Step) -> Value {
        let said = (!step.text.is_empty()).then(|| json!({"text": step.text}));
        response([summary()].into_iter().chain(said).chain(calls(step)).collect(), Some(step))
    }

    fn frames(&self, step: &Step) -> (Vec<String>, Vec<String>) {
        let said = pieces(step.text).into_iter().map(|piece| json!({"text": piece}));
        let parts = [summary()].into_iter().chain(said).chain(calls(step));
        let frames = parts.map(|part| data(response(vec![part], None)));
        // An answer's signature comes last, on an empty text.
        let mut last = json!({"text": ""});
        if step.calls.is_empty() {
            last["thoughtSignature"] = thought("answer").into();
        }
        (frames.collect(), vec![data(response(vec![last], Some(step)))])
    }
}

fn summary() -> Value {
    json!({"text": "What is being asked?", "thought": true})
}

fn calls(step: &Step) -> impl Iterator<Item = Value> {
    step.calls.iter().enumerate().map(|(place, (id, name, arguments))| {
        let mut part = json!({"functionCall": {"id": id, "name": name, "args": arguments}});
        if place == 0 {
            part["thoughtSignature"] = thought(id).into();
        }
        part
    })
}

fn response(parts: Vec<Value>, finished: Option<&Step>) -> Value {
    let mut candidate = json!({"content": {"role": "model", "parts": parts}, "index": 0});
    if let Some(step) = finished {
        candidate["finishReason"] = step.ending("STOP", "MAX_TOKENS", "RECITATION").into();
    }
    json!({"candidates": [candidate], "usageMetadata": {"totalTokenCount": 12}, "modelVersion": MODEL})
}
