//! The tools that were offered lately. Most turns are offered the same, so each is parsed once.

use std::{num::NonZeroUsize, sync::LazyLock};

use bytes::Bytes;
use lru::LruCache;
use parking_lot::Mutex;
use toolyard_proto::current::Tool;
use toolyard_runtime::grpc::decode_tool;
use toolyard_tools::{ToolError, ToolSpec};

pub(crate) const MOST_KEPT_TOOLS: NonZeroUsize = NonZeroUsize::new(256).expect("it is not zero");
/// In bytes of JSON.
pub(crate) const LARGEST_KEPT_TOOL: usize = 16 << 10;

static DECODED: LazyLock<Mutex<LruCache<Tool, ToolSpec>>> =
    LazyLock::new(|| Mutex::new(LruCache::new(MOST_KEPT_TOOLS)));

pub(crate) fn offered_tool(mut tool: Tool) -> Result<ToolSpec, ToolError> {
    let output_size = tool.output_schema_json.as_ref().map_or(0, Bytes::len);
    if tool.description.len() + tool.input_schema_json.len() + output_size > LARGEST_KEPT_TOOL {
        return decode_tool(tool);
    }
    if let Some(spec) = DECODED.lock().get(&tool) {
        return Ok(spec.clone());
    }
    // As slices they would keep the whole message in memory.
    tool.input_schema_json = Bytes::copy_from_slice(&tool.input_schema_json);
    tool.output_schema_json = tool.output_schema_json.as_deref().map(Bytes::copy_from_slice);
    let spec = decode_tool(tool.clone())?;
    DECODED.lock().put(tool, spec.clone());
    Ok(spec)
}
