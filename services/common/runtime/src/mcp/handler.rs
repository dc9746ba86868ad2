use std::{pin::pin, sync::Arc, time::Duration};

use futures::{FutureExt, StreamExt};
use http::request::Parts;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{self, CacheScope, PaginatedRequestParams},
    service::{RequestContext, SubscriptionContext},
};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use toolyard_tools::{
    CallContext, Caller, Errand, JsonObject, Progress, Scope, Shelf, ToolError, ToolOutput, Toolset,
};
use tracing::{Instrument, Span};

use super::{
    ListChanges,
    connect_link::Asking,
    protocol_error,
    questions::{self, Dialogue, Reply, Step},
    results::wire_result,
    span,
    streamable_http::Agent,
    wire_tool,
};
use crate::{
    Host, Identity, VERSION,
    calls::{CallEvent, call_events},
    telemetry,
};

mod relayed;

/// Serves a toolset as an rmcp handler.
pub(crate) struct ToolsetHandler {
    tools: Arc<dyn Toolset>,
    host: Host,
    timeout: Duration,
    /// Who is behind a request that did not come by HTTP.
    otherwise: Identity,
}

type Request = RequestContext<RoleServer>;

impl ToolsetHandler {
    pub(crate) fn new(host: &Host, tools: Arc<dyn Toolset>, timeout: Duration) -> Self {
        Self {
            tools: host.observe(tools),
            host: host.clone(),
            timeout,
            otherwise: Identity::nobody(),
        }
    }

    /// Whoever starts a service on standard input has its settings, and so every right.
    pub(crate) fn for_local_user(self) -> Self {
        let admin = || Arc::new(Caller::new("stdio", "stdio", vec![Scope::Admin]));
        Self { otherwise: Identity(self.host.tokens.is_some().then(admin)), ..self }
    }

    pub(super) fn changes(&self) -> ListChanges {
        ListChanges::of(&*self.tools)
    }

    /// Whether a call of this client's may come to put a question to it.
    pub(super) fn may_ask(&self, client: &model::ClientCapabilities) -> bool {
        self.host.mail.is_some() && questions::can_be_asked(client)
    }

    /// A call that reports no progress and asks nothing, and so needs no rmcp service. Dropping it
    /// cancels it.
    pub(super) fn call_plainly(
        &self,
        name: String,
        arguments: JsonObject,
        parts: &Parts,
        meta: &model::RequestMetaObject,
        cancellation: CancellationToken,
    ) -> impl Future<Output = Result<model::CallToolResult, ErrorData>> + Send + use<> {
        let span = span::new(Some(parts), meta, "tools/call", Some(&name));
        let (tools, context) = (self.tools.clone(), self.context_of(Some(parts), &cancellation));
        async move {
            let _cancel_on_drop = context.cancellation.drop_guard_ref();
            let outcome = tools.call(&name, arguments, &context).instrument(span.clone()).await;
            wire_result(noted(outcome, &span))
        }
    }

    /// For work that may outlive its request.
    fn lasting_context(&self, request: &Request) -> CallContext {
        self.context_of(request.extensions.get(), &CancellationToken::new())
    }

    fn context(&self, request: &Request) -> CallContext {
        self.context_of(request.extensions.get(), &request.ct)
    }

    fn context_of(&self, parts: Option<&Parts>, cancellation: &CancellationToken) -> CallContext {
        let identity = parts.map(|parts| Identity::of(&parts.extensions));
        let mut context = identity.as_ref().unwrap_or(&self.otherwise).context(self.timeout);
        context.cancellation = cancellation.child_token();
        context.agent = parts.and_then(|parts| parts.extensions.get()).map(|Agent(id)| id.clone());
        context
    }

    fn instructions(&self, request: &Request) -> String {
        let (about, more) = (self.host.about, self.tools.instructions(&self.context(request)));
        more.map_or_else(|| about.to_owned(), |more| format!("{about} {more}"))
    }
}

impl ServerHandler for ToolsetHandler {
    fn get_info(&self) -> model::ServerConfig {
        let mut capabilities = model::ServerCapabilities::builder().enable_tools().build();
        if let Some(tools) = &mut capabilities.tools {
            tools.list_changed = Some(self.tools.changes().is_some());
        }
        capabilities.resources = self.has_resources().then(Default::default);
        if self.tools.relay().is_some() {
            capabilities.prompts.get_or_insert_default().list_changed = Some(true);
            capabilities.completions = Some(Default::default());
        }
        model::ServerConfig::new(capabilities)
            .with_server_info(model::Implementation::new(self.host.name, VERSION))
            .with_instructions(self.host.about)
    }

    async fn initialize(
        &self,
        params: model::InitializeRequestParams,
        request: Request,
    ) -> Result<model::InitializeResult, ErrorData> {
        // The default would keep the revision that the client asked for, not the agreed one.
        let mut result = self.negotiate_initialize(&params)?;
        result.instructions = Some(self.instructions(&request));
        request.peer.set_peer_info(params.with_protocol_version(result.protocol_version.clone()));
        Ok(result)
    }

    async fn discover(&self, request: Request) -> Result<model::DiscoverResult, ErrorData> {
        let info = self.get_info().with_instructions(self.instructions(&request));
        let revisions = self.supported_protocol_versions().into_owned();
        let mut result = model::DiscoverResult::from_server_info(revisions, info);
        result.cache_scope = CacheScope::Private;
        Ok(result)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        request: Request,
    ) -> Result<model::ListToolsResult, ErrorData> {
        let (context, span) = (self.context(&request), span::of(&request, "tools/list", None));
        let tools = self.tools.list(&context).instrument(span).await.map_err(protocol_error)?;
        let tools = tools.iter().map(wire_tool).collect();
        Ok(model::ListToolsResult::with_all_items(tools).with_cache_scope(CacheScope::Private))
    }

    async fn call_tool(
        &self,
        params: model::CallToolRequestParams,
        request: Request,
    ) -> Result<model::CallToolResponse, ErrorData> {
        let (name, arguments) = (params.name.to_string(), params.arguments.unwrap_or_default());
        let (tools, own) = (self.tools.clone(), request.clone());
        let asking = Asking::of(&request, params.input_responses.is_some());
        let span = span::of(&request, "tools/call", Some(&name));
        let work = |context| async move {
            let token = own.meta.get_progress_token();
            let events = || call_events(tools, name, arguments, context, token.is_some());
            let mut events = pin!(span.in_scope(events));
            while let Some(event) = events.next().await {
                match (event, &token) {
                    (CallEvent::Finished(outcome), _) => {
                        return reply(noted(outcome, &span), asking);
                    }
                    (CallEvent::Progress(progress), Some(token)) => {
                        report(&own, token, progress).await;
                    }
                    (CallEvent::Progress(_), None) => {}
                }
            }
            Err(ErrorData::internal_error("The call ended with no result.", None))
        };
        let dialogue = Dialogue {
            request: &request,
            mail: self.host.mail.as_ref(),
            subject: &params.name,
            state: params.request_state,
            answers: params.input_responses,
        };
        let context = self.lasting_context(&request);
        dialogue.run(context, |context| work(context).boxed()).await.map(Step::into_response)
    }

    fn accepted_subscription_filter(
        &self,
        requested: &model::SubscriptionFilter,
    ) -> Option<model::SubscriptionFilter> {
        // rmcp narrows this to the capabilities.
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let (wanted, all) = (subscription.accepted(), self.changes());
        let changes = ListChanges {
            tools: all.tools.filter(|_| wanted.tools_list_changed == Some(true)),
            prompts: all.prompts.filter(|_| wanted.prompts_list_changed == Some(true)),
        };
        let mut notifications = changes.notifications();
        loop {
            tokio::select! {
                Some(notification) = notifications.next() => {
                    if subscription.sink().send(notification).await.is_err() {
                        return Ok(());
                    }
                }
                () = subscription.cancelled() => return Ok(()),
                () = self.host.stopping.cancelled() => return Ok(()),
            }
        }
    }

    async fn list_resources(
        &self,
        params: Option<PaginatedRequestParams>,
        request: Request,
    ) -> Result<model::ListResourcesResult, ErrorData> {
        let (items, next_cursor) = self.browse(Shelf::Resources, params, &request).await?;
        let mut result = model::ListResourcesResult::with_all_items(items);
        result.next_cursor = next_cursor;
        Ok(result.with_cache_scope(CacheScope::Private))
    }

    async fn list_resource_templates(
        &self,
        params: Option<PaginatedRequestParams>,
        request: Request,
    ) -> Result<model::ListResourceTemplatesResult, ErrorData> {
        let (items, _) = self.browse(Shelf::Templates, params, &request).await?;
        let result = model::ListResourceTemplatesResult::with_all_items(items);
        Ok(result.with_cache_scope(CacheScope::Private))
    }

    async fn list_prompts(
        &self,
        params: Option<PaginatedRequestParams>,
        request: Request,
    ) -> Result<model::ListPromptsResult, ErrorData> {
        let (items, _) = self.browse(Shelf::Prompts, params, &request).await?;
        Ok(model::ListPromptsResult::with_all_items(items).with_cache_scope(CacheScope::Private))
    }

    async fn read_resource(
        &self,
        params: model::ReadResourceRequestParams,
        request: Request,
    ) -> Result<model::ReadResourceResponse, ErrorData> {
        let (given, retry) =
            (json!({"uri": params.uri}), (params.request_state, params.input_responses));
        let step = self.fetch(Errand::ReadResource, given, retry, &request).await?;
        Ok(match step {
            Step::<model::ReadResourceResult>::Complete(result) => {
                result.with_cache_scope(CacheScope::Private).into()
            }
            Step::InputRequired(questions) => questions.into(),
        })
    }

    async fn get_prompt(
        &self,
        params: model::GetPromptRequestParams,
        request: Request,
    ) -> Result<model::GetPromptResponse, ErrorData> {
        let arguments = Value::Object(params.arguments.unwrap_or_default());
        let given = json!({"name": params.name, "arguments": arguments});
        let retry = (params.request_state, params.input_responses);
        let step = self.fetch::<model::GetPromptResult>(Errand::GetPrompt, given, retry, &request);
        step.await.map(Step::into_response)
    }

    async fn complete(
        &self,
        mut params: model::CompleteRequestParams,
        request: Request,
    ) -> Result<model::CompleteResult, ErrorData> {
        params.meta = None;
        match self.fetch(Errand::Complete, json!(params), (None, None), &request).await? {
            Step::Complete(result) => Ok(result),
            Step::InputRequired(_) => Ok(model::CompleteResult::default()),
        }
    }
}

fn noted(outcome: Result<ToolOutput, ToolError>, span: &Span) -> Result<ToolOutput, ToolError> {
    outcome.inspect_err(|_| telemetry::record_failure(span, "tool_error"))
}

fn reply(
    outcome: Result<ToolOutput, ToolError>,
    asking: Option<Asking>,
) -> Reply<model::CallToolResult> {
    let link =
        asking.zip(outcome.as_ref().err()).and_then(|(asking, error)| asking.reply_to(error));
    link.unwrap_or_else(|| wire_result(outcome).map(Step::Complete))
}

/// A client that has gone misses the report, and so does one that was sent questions instead of the
/// result. The call goes on.
async fn report(request: &Request, token: &model::ProgressToken, progress: Progress) {
    let mut report = model::ProgressNotificationParam::new(token.clone(), progress.done);
    (report.total, report.message) = (progress.total, progress.message);
    request.ct.run_until_cancelled(request.peer.notify_progress(report)).await;
}
