//! With `MCP_SERVER_URL` no gateway stands before the tools, so the backend admits calls itself, by
//! the gateway's own rule. There are no policies, and a held call waits with its turn.

use std::sync::Arc;

use async_trait::async_trait;
use toolyard_tools::{
    CallContext, Changes, JsonObject, Origin, PendingApproval, Scope, ToolError, ToolList,
    ToolOutput, ToolSpec, Toolset,
    admission::{Admission, Subject, admit},
    check_arguments, unknown_tool,
};
use uuid::Uuid;

pub(crate) struct Cautious(pub(crate) Arc<dyn Toolset>);

#[async_trait]
impl Toolset for Cautious {
    async fn list(&self, context: &CallContext) -> Result<ToolList, ToolError> {
        let (tools, caller) = (self.0.list(context).await?, context.caller.as_deref());
        let is_shown = |spec: &&ToolSpec| !is_limited(context) && subject(spec).is_open_to(caller);
        Ok(tools.iter().filter(is_shown).cloned().collect())
    }

    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        if is_limited(context) {
            let message = "A key that is limited to agents or tools needs the gateway, but \
                           MCP_SERVER_URL is set.";
            return Err(ToolError::denied(message));
        }
        let tools = self.0.list(context).await?;
        let may_write = context.caller.as_ref().is_none_or(|caller| caller.has(Scope::Write));
        match tools.iter().find(|spec| spec.name == name) {
            Some(spec) if admit(subject(spec), context)? == Admission::Hold => {
                check_arguments(spec, &arguments)?;
                let (id, name) = (Uuid::now_v7().to_string(), name.to_owned());
                Err(ToolError::needs_approval(PendingApproval { id, name, arguments }))
            }
            // The server may know other spellings, but what they stand for cannot be judged.
            None if !may_write || context.origin == Origin::Chat => {
                let shown = self.list(context).await?;
                Err(unknown_tool(name, shown.iter().map(|spec| spec.name.as_str())))
            }
            _ => self.0.call(name, arguments, context).await,
        }
    }

    fn changes(&self) -> Option<Changes> {
        self.0.changes()
    }
}

fn subject(spec: &ToolSpec) -> Subject<'_> {
    Subject { spec, may_harm: spec.annotations.destructive, rule: None }
}

fn is_limited(context: &CallContext) -> bool {
    context.caller.as_ref().is_some_and(|caller| caller.is_limited())
}
