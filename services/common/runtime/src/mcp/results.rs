//! From our tools, outcomes and errors to MCP's.

use rmcp::{
    ErrorData,
    model::{self, CallToolResult, ContentBlock},
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolyard_tools::{Content, ErrorKind, ToolError, ToolOutput, ToolSpec};

use super::EFFECT_KEY;

pub(crate) fn wire_tool(spec: &ToolSpec) -> model::Tool {
    let hints = model::ToolAnnotations::new()
        .read_only(spec.annotations.read_only)
        .destructive(spec.annotations.destructive)
        .idempotent(spec.annotations.idempotent)
        .open_world(spec.annotations.open_world);
    let mut tool =
        model::Tool::new(spec.name.clone(), spec.description.clone(), spec.input_schema.clone());
    tool.output_schema = spec.output_schema.clone();
    tool.with_annotations(hints)
}

/// The specification makes an unknown tool a protocol error, and any other failure a result.
pub(super) fn wire_result(
    outcome: Result<ToolOutput, ToolError>,
) -> Result<CallToolResult, ErrorData> {
    let (output, failure) = match outcome {
        Ok(output) => (output, None),
        Err(error) if error.kind == ErrorKind::UnknownTool => return Err(protocol_error(error)),
        Err(mut error) => {
            let kept = error.output.take().filter(|_| error.effect.is_none());
            let output = kept.map_or_else(|| ToolOutput::text(error.explanation()), |kept| *kept);
            (output, Some(error.effect))
        }
    };
    let blocks = output.content.into_iter().map(|content| match content {
        Content::Text(text) => Ok(ContentBlock::text(text)),
        Content::Block(block) => typed(&block),
    });
    let mut result =
        CallToolResult::success(blocks.collect::<Result<_, _>>().map_err(protocol_error)?);
    (result.structured_content, result.is_error) = (output.structured, Some(failure.is_some()));
    if let Some(effect) = failure.filter(|effect| !effect.is_none()) {
        result.meta.get_or_insert_default().insert(EFFECT_KEY.into(), json!(effect));
    }
    Ok(result)
}

pub(super) fn protocol_error(error: ToolError) -> ErrorData {
    match error.kind {
        ErrorKind::UnknownTool | ErrorKind::InvalidArguments | ErrorKind::NotFound => {
            ErrorData::invalid_params(error.message, None)
        }
        _ => ErrorData::internal_error(error.message, None),
    }
}

/// By way of text, as rmcp's untagged types cannot read a `Value` that keeps a number's digits.
pub(crate) fn typed<T: DeserializeOwned>(json: &Value) -> Result<T, ToolError> {
    serde_json::from_str(&json.to_string()).map_err(|error| {
        ToolError::new(
            ErrorKind::Upstream,
            format!("The server's message is not valid MCP: {error}."),
        )
    })
}
