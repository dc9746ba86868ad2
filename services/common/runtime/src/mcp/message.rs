//! Reads JSON-RPC messages, and gives a broken one the error that JSON-RPC specifies.

use rmcp::{
    ErrorData,
    model::{ClientJsonRpcMessage, ClientRequest, ErrorCode, RequestId, ServerJsonRpcMessage},
};
use serde_json::Value;

/// With wrong params, rmcp takes these for methods that it does not know.
const METHODS_WITH_PARAMS: [&str; 5] =
    ["initialize", "tools/list", "resources/list", "resources/read", "prompts/get"];

/// A JSON-RPC error reply.
pub(super) type Refusal = Box<ServerJsonRpcMessage>;

pub(super) fn refusal(
    code: ErrorCode,
    message: impl Into<String>,
    id: Option<RequestId>,
) -> Refusal {
    Box::new(ServerJsonRpcMessage::error(ErrorData::new(code, message.into(), None), id))
}

/// serde_json stops at 128 levels, so a deeply nested body is a parse error too.
pub(super) fn parse_json(bytes: &[u8]) -> Result<Value, Refusal> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    serde_json::from_slice(bytes)
        .map_err(|error| refusal(ErrorCode::PARSE_ERROR, format!("Parse error: {error}"), None))
}

/// Checks the envelope first, since rmcp would read a request with a bad id as a notification.
fn check_envelope(message: &Value) -> Result<(), Refusal> {
    let id = request_id(message);
    let is_reply = message.get("result").is_some() || message.get("error").is_some();
    let problem = if !message.is_object() {
        "a message must be a JSON object"
    } else if message["jsonrpc"] != "2.0" {
        r#"`jsonrpc` must be "2.0""#
    } else if is_reply && message.get("method").is_none() {
        return Ok(());
    } else if !message["method"].is_string() {
        "`method` must be a string"
    } else if message.get("id").is_some() && id.is_none() {
        "`id` must be a string or an integer"
    } else if !matches!(message["params"], Value::Null | Value::Object(_)) {
        "`params` must be an object"
    } else {
        return Ok(());
    };
    Err(refusal(ErrorCode::INVALID_REQUEST, format!("Invalid request: {problem}"), id))
}

/// Readies a message for rmcp.
pub(super) fn tidy(message: &mut Value) -> Result<(), Refusal> {
    check_envelope(message)?;
    // Some clients write `null` for "no arguments", which rmcp refuses.
    if let Some(Value::Object(params)) = message.get_mut("params")
        && params.get("arguments").is_some_and(Value::is_null)
    {
        params.shift_remove("arguments");
    }
    Ok(())
}

pub(super) fn decode(mut message: Value) -> Result<ClientJsonRpcMessage, Refusal> {
    tidy(&mut message)?;
    let id = request_id(&message);
    let invalid_params = || refusal(ErrorCode::INVALID_PARAMS, "Invalid params", id.clone());
    // From a `Value`, an untagged enum cannot take an integer of more than 64 bits.
    match serde_json::from_str(&message.to_string()) {
        Ok(ClientJsonRpcMessage::Notification(_)) | Err(_) if id.is_some() => Err(invalid_params()),
        Ok(ClientJsonRpcMessage::Request(request))
            if let ClientRequest::CustomRequest(custom) = &request.request
                && METHODS_WITH_PARAMS.contains(&custom.method.as_str()) =>
        {
            Err(invalid_params())
        }
        Ok(message) => Ok(message),
        Err(error) => {
            Err(refusal(ErrorCode::INVALID_REQUEST, format!("Invalid request: {error}"), None))
        }
    }
}

pub(super) fn request_id(message: &Value) -> Option<RequestId> {
    id_of(message.get("id")?)
}

pub(super) fn id_of(id: &Value) -> Option<RequestId> {
    match id {
        Value::String(text) => Some(RequestId::String(text.as_str().into())),
        number => number.as_i64().map(RequestId::Number),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;

    fn any_field() -> impl Strategy<Value = Value> {
        prop::sample::select(vec![
            json!(null),
            json!("2.0"),
            json!("tools/call"),
            json!("initialize"),
            json!(7),
            json!(1.5),
            json!(u64::MAX),
            json!([]),
            json!({}),
            json!({"name": 5}),
            json!({"name": "a", "arguments": null}),
            json!({"name": "a", "_meta": 3}),
        ])
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        /// A client that sent an id waits for a reply, so its message may never go unanswered.
        #[test]
        fn a_message_with_an_id_is_a_request_or_is_refused(
            id in any_field(),
            method in any_field(),
            params in any_field(),
        ) {
            let message = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
            prop_assert!(matches!(decode(message), Ok(ClientJsonRpcMessage::Request(_)) | Err(_)));
        }
    }
}
