//! The short way for the usual request: a well-formed `tools/call` that asks for no progress.
//!
//! rmcp starts a service with three tasks for each request, which costs more than most tools do.
//! Whatever is unusual in any way is left to it, so that each error is still worded in one place.

use axum::response::{IntoResponse, Response};
use futures::{FutureExt, StreamExt};
use http::{HeaderMap, request::Parts};
use rmcp::model::{
    JsonRpcVersion2_0, ProtocolVersion, RequestId, RequestMetaObject, ServerJsonRpcMessage,
    ServerResult,
};
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use tokio_util::sync::CancellationToken;
use toolyard_tools::JsonObject;

use super::{REVISION_HEADER, SESSION_HEADER, Transport, revision, session_era::respond};
use crate::{
    http::{Json, accepts_event_stream},
    mcp::{ToolsetHandler, message::id_of},
};

const METHOD: &str = "tools/call";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Message<'a> {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    id: Value,
    method: &'a str,
    params: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Params {
    name: String,
    #[serde(default)]
    arguments: JsonObject,
    #[serde(default, rename = "_meta")]
    meta: RequestMetaObject,
}

/// `None` if the request is not a plain call.
pub(super) async fn answer(
    transport: &Transport,
    handler: &ToolsetHandler,
    parts: &Parts,
    body: &[u8],
) -> Option<Response> {
    let (id, Params { name, arguments, meta }) = parse(body)?;
    let is_stateless = revision(&parts.headers).ok()? == ProtocolVersion::NO_INITIALIZE;
    let is_in_order = if is_stateless {
        mirrors_body(&parts.headers, &name, &meta)
    } else {
        !meta.contains_key("io.modelcontextprotocol/protocolVersion")
    };
    if !is_in_order || meta.contains_key("progressToken") {
        return None;
    }

    let (session, cancellation) = (transport.session(parts).ok()?, CancellationToken::new());
    let may_be_asked = match &session {
        Some(session) => handler.may_ask(&session.claims.capabilities),
        None => meta.client_capabilities().is_some_and(|client| handler.may_ask(&client)),
    };
    if may_be_asked {
        return None;
    }
    let call = handler.call_plainly(name, arguments, parts, &meta, cancellation.clone());
    let request_id = id.clone();
    let reply = call.map(move |outcome| match outcome {
        Ok(result) => ServerJsonRpcMessage::response(
            shaped(ServerResult::CallToolResult(result), is_stateless),
            id,
        ),
        Err(error) => ServerJsonRpcMessage::error(error, Some(id)),
    });
    let Some(session) = session else { return Some(Json(reply.await).into_response()) };
    let place = transport.places.clone().try_acquire_owned().ok()?;
    let replies = session.exchanges.start_plainly(request_id, reply, cancellation, place);
    Some(respond(replies.boxed(), accepts_event_stream(&parts.headers)).await)
}

fn parse(body: &[u8]) -> Option<(RequestId, Params)> {
    // Serde would also read a struct from an array.
    let is_object = |json: &[u8]| json.starts_with(b"{");
    let Message { id, method, params, .. } = serde_json::from_slice(body).ok()?;
    if method != METHOD || !is_object(body) || !is_object(params.get().as_bytes()) {
        return None;
    }
    Some((id_of(&id)?, serde_json::from_str(params.get()).ok()?))
}

/// The stateless revision repeats the method, the tool and itself in headers.
fn mirrors_body(headers: &HeaderMap, tool: &str, meta: &RequestMetaObject) -> bool {
    let revision = ProtocolVersion::NO_INITIALIZE;
    let is_only = |(name, value): (&str, &str)| headers.get_all(name).iter().eq([value]);
    // Any other name would be sent in Base64.
    let is_verbatim = tool.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'=');
    let expected =
        [(REVISION_HEADER, revision.as_str()), ("mcp-method", METHOD), ("mcp-name", tool)];
    expected.into_iter().all(is_only)
        && is_verbatim
        && !headers.contains_key(SESSION_HEADER)
        && meta.client_capabilities().is_some()
        && meta.protocol_version() == Some(revision)
}

fn shaped(mut result: ServerResult, is_stateless: bool) -> ServerResult {
    if is_stateless {
        result.fill_missing_result_type();
    } else {
        result.strip_result_type_for_legacy_peer();
        result.strip_non_object_output_for_legacy_peer();
    }
    result
}
