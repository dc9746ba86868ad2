//! Between the tool types and their protobuf messages.

use bytes::Bytes;
use serde::{Serialize, de::DeserializeOwned};
use toolyard_proto::current::{self as wire, content::Kind};
use toolyard_tools::{
    Annotations, CallContext, Content, CredentialFault, Effect, ErrorKind, Origin, PendingApproval,
    ToolError, ToolList, ToolOutput, ToolSpec,
};

use crate::Identity;

const ERROR_KINDS: [(ErrorKind, wire::ErrorKind); 11] = [
    (ErrorKind::UnknownTool, wire::ErrorKind::UnknownTool),
    (ErrorKind::InvalidArguments, wire::ErrorKind::InvalidArguments),
    (ErrorKind::NotFound, wire::ErrorKind::NotFound),
    (ErrorKind::Conflict, wire::ErrorKind::Conflict),
    (ErrorKind::Denied, wire::ErrorKind::Denied),
    (ErrorKind::NeedsApproval, wire::ErrorKind::NeedsApproval),
    (ErrorKind::TooLarge, wire::ErrorKind::TooLarge),
    (ErrorKind::Unavailable, wire::ErrorKind::Unavailable),
    (ErrorKind::Upstream, wire::ErrorKind::Upstream),
    (ErrorKind::Timeout, wire::ErrorKind::Timeout),
    (ErrorKind::Cancelled, wire::ErrorKind::Cancelled),
];

const EFFECTS: [(Effect, wire::Effect); 4] = [
    (Effect::None, wire::Effect::None),
    (Effect::Done, wire::Effect::Done),
    (Effect::Unknown, wire::Effect::Unknown),
    (Effect::Partial, wire::Effect::Partial),
];

const INGEST_FAILURE_KINDS: [(ErrorKind, wire::IngestFailureKind); 5] = [
    (ErrorKind::InvalidArguments, wire::IngestFailureKind::Invalid),
    (ErrorKind::TooLarge, wire::IngestFailureKind::TooLarge),
    (ErrorKind::Conflict, wire::IngestFailureKind::Exists),
    (ErrorKind::Denied, wire::IngestFailureKind::Denied),
    (ErrorKind::NeedsApproval, wire::IngestFailureKind::NeedsApproval),
];

pub(super) fn encode_json(value: &impl Serialize) -> Bytes {
    serde_json::to_vec(value).expect("JSON values always serialise").into()
}

fn decode_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, ToolError> {
    serde_json::from_slice(bytes).map_err(ToolError::internal)
}

#[doc(hidden)]
pub fn encode_context(context: &CallContext) -> wire::CallContext {
    let origin = match context.origin {
        Origin::Direct => wire::Origin::Direct,
        Origin::Chat => wire::Origin::Chat,
    };
    wire::CallContext {
        agent: context.agent.clone(),
        origin: origin.into(),
        select: context.select.clone(),
        room: context.room.map(|bytes| bytes as u64),
    }
}

#[doc(hidden)]
pub fn decode_context(
    given: wire::CallContext,
    identity: &Identity,
    timeout: std::time::Duration,
) -> CallContext {
    let mut context = identity.context(timeout);
    if given.origin() == wire::Origin::Chat {
        context.origin = Origin::Chat;
    }
    (context.agent, context.select) = (given.agent, given.select);
    context.room = given.room.and_then(|bytes| bytes.try_into().ok());
    context
}

pub(super) fn encode_tools(tools: &ToolList) -> wire::ListToolsResponse {
    wire::ListToolsResponse { tools: tools.iter().map(encode_tool).collect() }
}

pub(super) fn decode_tools(list: wire::ListToolsResponse) -> Result<ToolList, ToolError> {
    list.tools.into_iter().map(decode_tool).collect()
}

#[doc(hidden)]
pub fn encode_tool(tool: &ToolSpec) -> wire::Tool {
    wire::Tool {
        name: tool.name.clone(),
        description: tool.description.clone(),
        input_schema_json: encode_json(&tool.input_schema),
        output_schema_json: tool.output_schema.as_ref().map(encode_json),
        read_only: tool.annotations.read_only,
        destructive: tool.annotations.destructive,
        idempotent: tool.annotations.idempotent,
        open_world: tool.annotations.open_world,
    }
}

#[doc(hidden)]
pub fn decode_tool(tool: wire::Tool) -> Result<ToolSpec, ToolError> {
    Ok(ToolSpec {
        input_schema: decode_json(&tool.input_schema_json)?,
        output_schema: tool.output_schema_json.as_deref().map(decode_json).transpose()?,
        annotations: Annotations {
            read_only: tool.read_only,
            destructive: tool.destructive,
            idempotent: tool.idempotent,
            open_world: tool.open_world,
        },
        name: tool.name,
        description: tool.description,
    })
}

pub(super) fn encode_output(output: ToolOutput) -> wire::ToolOutput {
    let encode = |content| wire::Content {
        kind: Some(match content {
            Content::Text(text) => Kind::Text(text),
            Content::Block(block) => Kind::BlockJson(encode_json(&block)),
        }),
    };
    wire::ToolOutput {
        structured_json: output.structured.as_ref().map(encode_json),
        content: output.content.into_iter().map(encode).collect(),
    }
}

pub(super) fn decode_output(output: wire::ToolOutput) -> Result<ToolOutput, ToolError> {
    let decode = |kind| match kind {
        Kind::Text(text) => Ok(Content::Text(text)),
        Kind::BlockJson(block) => decode_json(&block).map(Content::Block),
    };
    let content = output.content.into_iter().filter_map(|content| content.kind);
    Ok(ToolOutput {
        content: content.map(decode).collect::<Result<_, _>>()?,
        structured: output.structured_json.as_deref().map(decode_json).transpose()?,
    })
}

#[doc(hidden)]
pub fn encode_error(error: ToolError) -> wire::ToolError {
    let kind = ERROR_KINDS.iter().find(|(kind, _)| *kind == error.kind);
    wire::ToolError {
        kind: kind.map_or(wire::ErrorKind::Internal, |&(_, kind)| kind).into(),
        effect: encode_effect(error.effect),
        connect_link: error.connect_link().unwrap_or_default().to_owned(),
        message: error.message,
        output: error.output.map(|output| encode_output(*output)),
        approval: error.approval.as_deref().map(encode_approval),
    }
}

#[doc(hidden)]
pub fn decode_error(error: wire::ToolError) -> ToolError {
    if let Some(approval) = error.approval {
        return decode_approval(approval);
    }
    let kind = ERROR_KINDS.iter().find(|(_, kind)| *kind == error.kind());
    let effect = decode_effect(error.effect());
    let mut decoded =
        ToolError::new(kind.map_or(ErrorKind::Internal, |&(kind, _)| kind), error.message);
    decoded.effect = effect.unwrap_or(decoded.effect);
    if !error.connect_link.is_empty() {
        decoded = decoded.with_credential(CredentialFault::Wanted { link: error.connect_link });
    }
    match error.output.map(decode_output) {
        Some(Ok(output)) => decoded.with_output(output),
        _ => decoded,
    }
}

fn encode_effect(effect: Effect) -> i32 {
    let known = EFFECTS.iter().find(|(known, _)| *known == effect);
    known.map_or(wire::Effect::Unknown, |&(_, effect)| effect).into()
}

fn decode_effect(effect: wire::Effect) -> Option<Effect> {
    EFFECTS.iter().find(|(_, known)| *known == effect).map(|&(effect, _)| effect)
}

fn encode_approval(approval: &PendingApproval) -> wire::PendingApproval {
    let PendingApproval { id, name, arguments } = approval;
    wire::PendingApproval {
        id: id.clone(),
        name: name.clone(),
        arguments_json: encode_json(arguments),
    }
}

/// The error that tells a caller of this approval.
fn decode_approval(approval: wire::PendingApproval) -> ToolError {
    let wire::PendingApproval { id, name, arguments_json } = approval;
    match decode_json(&arguments_json) {
        Ok(arguments) => ToolError::needs_approval(PendingApproval { id, name, arguments }),
        Err(error) => error,
    }
}

/// Why a document of an upload was not stored.
pub fn encode_ingest_failure(error: ToolError) -> wire::IngestFailure {
    let kind = INGEST_FAILURE_KINDS.iter().find(|(kind, _)| *kind == error.kind);
    wire::IngestFailure {
        kind: kind.map_or(wire::IngestFailureKind::Unavailable, |&(_, kind)| kind).into(),
        approval: error.approval.as_deref().map(encode_approval),
        message: error.message,
    }
}

pub fn decode_ingest_failure(failure: wire::IngestFailure) -> ToolError {
    let kind = INGEST_FAILURE_KINDS.iter().find(|(_, kind)| *kind == failure.kind());
    let kind = kind.map_or(ErrorKind::Unavailable, |&(kind, _)| kind);
    failure.approval.map_or_else(|| ToolError::new(kind, failure.message), decode_approval)
}

/// The status of a document that was not stored, or is not known to be.
#[doc(hidden)]
pub fn failed_document(document_id: String, error: ToolError) -> wire::DocumentStatus {
    wire::DocumentStatus {
        document_id,
        outcome: wire::IngestOutcome::Failed.into(),
        effect: encode_effect(error.effect),
        failure: Some(encode_ingest_failure(error)),
        ..Default::default()
    }
}

/// The reverse of [`failed_document`].
#[doc(hidden)]
pub fn document_error(status: &wire::DocumentStatus) -> Option<ToolError> {
    let effect = decode_effect(status.effect()).unwrap_or_default();
    Some(decode_ingest_failure(status.failure.clone()?).with_effect(effect))
}
