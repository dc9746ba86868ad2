//! An imported REST API as a source.

use std::sync::Arc;

use async_trait::async_trait;
use toolyard_openapi::{ApiTools, Route};
use toolyard_tools::{CallContext, JsonObject, ToolError, ToolList, ToolOutput, ToolSpec, Toolset};

use super::{SourceTools, api_health::Health};
use crate::connections::{Access, AuthKind, Proof, Ticket};

pub(crate) struct Api {
    tools: ApiTools,
    access: Arc<Access>,
    health: Health,
}

impl Api {
    pub(crate) fn new(tools: ApiTools, access: Arc<Access>) -> Self {
        Self { tools, access, health: Health::default() }
    }

    async fn send(
        &self,
        name: &str,
        arguments: JsonObject,
        proof: &Proof,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let mut call = self.tools.prepare(name, arguments, &proof.headers).await?;
        if let Some(url) = call.url_for_keys() {
            proof.put_keys(url);
        }
        let (status, outcome) = call.exchange(context).await;
        let outcome = proof.secrets().hide_in(outcome);
        let has_credential =
            !proof.headers.is_empty() || self.access.terms.auth.kind != AuthKind::None;
        let shares_credential = has_credential && !self.access.is_per_person();
        self.health.note(name, status, outcome.as_ref().err(), shares_credential);
        outcome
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
        if let Some(proof) = self.access.unchanging() {
            return self.send(name, arguments, proof, context).await;
        }
        let arguments = &arguments;
        let sending = |ticket: Arc<Ticket>| async move {
            self.send(name, arguments.clone(), &ticket.proof, context).await
        };
        self.access.with_ticket(context, sending).await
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
        let proof = match self.access.unchanging() {
            Some(proof) => proof.clone(),
            None => self.access.ticket(context).await?.proof,
        };
        self.tools.prepare(tool, arguments.clone(), &proof.headers).await.map(drop)
    }

    fn access(&self) -> Option<&Arc<Access>> {
        Some(&self.access)
    }

    fn fault(&self) -> Option<String> {
        self.health.fault()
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

    fn reply_shape(&self, tool: &str) -> Option<String> {
        self.tools.reply_shape(tool).map(str::to_owned)
    }

    fn fingerprint(&self, tool: &str) -> Option<u64> {
        self.tools.fingerprint(tool)
    }
}
