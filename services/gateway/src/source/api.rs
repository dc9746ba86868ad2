//! An imported REST API as a source.

use async_trait::async_trait;
use toolyard_openapi::{ApiTools, Route};
use toolyard_tools::{CallContext, JsonObject, ToolError, ToolList, ToolOutput, ToolSpec, Toolset};

use super::{SourceTools, credentials::Credentials};

pub(crate) struct Api {
    tools: ApiTools,
    credentials: Box<dyn Credentials>,
}

impl Api {
    pub(crate) fn new(tools: ApiTools, credentials: impl Credentials) -> Self {
        Self { tools, credentials: Box::new(credentials) }
    }
}

#[async_trait]
impl Toolset for Api {
    async fn list(&self, _: &CallContext) -> Result<ToolList, ToolError> {
        Ok(self.specs())
    }

    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let headers = self.credentials.resolve(context).await?;
        self.tools.prepare(name, arguments, &headers).await?.send(context).await
    }
}

#[async_trait]
impl SourceTools for Api {
    fn specs(&self) -> ToolList {
        self.tools.specs().clone()
    }

    fn identity(&self, tool: &str) -> Option<String> {
        self.tools.label(tool)
    }

    fn address(&self, tool: &str) -> String {
        self.tools.server(tool).map(ToString::to_string).unwrap_or_default()
    }

    async fn check(
        &self,
        tool: &str,
        arguments: &JsonObject,
        context: &CallContext,
    ) -> Result<(), ToolError> {
        let headers = self.credentials.resolve(context).await?;
        self.tools.prepare(tool, arguments.clone(), &headers).await.map(drop)
    }

    /// A method says little: a POST may pay out money or delete an account.
    fn may_harm(&self, _: &ToolSpec) -> bool {
        true
    }

    fn route(&self, tool: &str) -> Option<Route<'_>> {
        self.tools.route(tool)
    }

    fn full_schema(&self, tool: &str) -> Option<JsonObject> {
        self.tools.full_schema(tool)
    }

    fn fingerprint(&self, tool: &str) -> Option<u64> {
        self.tools.fingerprint(tool)
    }
}
