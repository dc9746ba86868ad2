use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::watch;

use crate::{CallContext, JsonObject, Relay, Resources, ToolError, ToolOutput, ToolSpec};

/// A snapshot of a toolset's tools, cheap to clone.
pub type ToolList = Arc<[ToolSpec]>;

/// Wakes its holder whenever a toolset's list has changed.
pub type Changes = watch::Receiver<()>;

/// Lists tools and calls them. Every door (MCP, REST, gRPC) serves any toolset.
#[async_trait]
pub trait Toolset: Send + Sync + 'static {
    async fn list(&self, context: &CallContext) -> Result<ToolList, ToolError>;

    /// Runs one tool. The caller drops the future to cancel it; see [`CallContext::bound`].
    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError>;

    /// `None` if the list never changes.
    fn changes(&self) -> Option<Changes> {
        None
    }

    /// What this caller should know before using the tools, beyond what the service says of itself.
    fn instructions(&self, _context: &CallContext) -> Option<String> {
        None
    }

    /// The documents that this toolset offers beside its tools, if any.
    fn resources(&self) -> Option<&dyn Resources> {
        None
    }

    /// The resources and prompts of the MCP servers behind it. It takes the place of `resources`.
    #[doc(hidden)]
    fn relay(&self) -> Option<&dyn Relay> {
        None
    }
}
