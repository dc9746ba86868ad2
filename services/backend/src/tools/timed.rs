//! The gateway's tools, each with the time that it may take.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use toolyard_tools::{
    CallContext, Changes, EXECUTE, JsonObject, READ, RUN_SCRIPT, ToolError, ToolList, ToolOutput,
    Toolset,
};

/// Only the gateway knows an API's or a server's time limit, so such a call is left to it.
pub(crate) struct Timed {
    pub(crate) gateway: Arc<dyn Toolset>,
    pub(crate) usual_time: Duration,
}

#[async_trait]
impl Toolset for Timed {
    async fn list(&self, context: &CallContext) -> Result<ToolList, ToolError> {
        self.gateway.list(&context.within(self.usual_time)).await
    }

    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        if name.contains("__") || [EXECUTE, READ, RUN_SCRIPT].contains(&name) {
            return self.gateway.call(name, arguments, context).await;
        }
        self.gateway.call(name, arguments, &context.within(self.usual_time)).await
    }

    fn changes(&self) -> Option<Changes> {
        self.gateway.changes()
    }
}
