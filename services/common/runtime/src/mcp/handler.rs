use std::{pin::pin, sync::Arc, time::Duration};

use futures::StreamExt;
use http::request::Parts;
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{self, CacheScope, CallToolResult, ContentBlock, PaginatedRequestParams},
    service::{RequestContext, SubscriptionContext},
};
use tokio_util::sync::CancellationToken;
use toolyard_tools::{
    CallContext, Caller, Changes, Content, ErrorKind, JsonObject, Resources, Scope, ToolError,
    ToolOutput, ToolSpec, Toolset,
};
use tracing::{Instrument, Span};

use super::{EFFECT_KEY, connect_link::Asking, next_change, span, streamable_http::Agent};
use crate::{
    Host, Identity, VERSION,
    calls::{CallEvent, call_events},
    telemetry,
};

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

    pub(super) fn changes(&self) -> Option<Changes> {
        self.tools.changes()
    }

    /// A call that reports no progress, and so needs no rmcp service. Dropping it cancels it.
    pub(super) fn call_plainly(
        &self,
        name: String,
        arguments: JsonObject,
        parts: &Parts,
        meta: &model::RequestMetaObject,
        asking: Option<Asking>,
        cancellation: CancellationToken,
    ) -> impl Future<Output = Result<model::CallToolResponse, ErrorData>> + Send + use<> {
        let span = span::new(Some(parts), meta, "tools/call", Some(&name));
        let (tools, context) = (self.tools.clone(), self.context_of(Some(parts), &cancellation));
        async move {
            let _cancel_on_drop = context.cancellation.drop_guard_ref();
            let outcome = tools.call(&name, arguments, &context).instrument(span.clone()).await;
            wire_result(outcome, asking, &span)
        }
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

    fn resources<Method: model::ConstString>(&self) -> Result<&dyn Resources, ErrorData> {
        self.tools.resources().ok_or_else(ErrorData::method_not_found::<Method>)
    }
}

impl ServerHandler for ToolsetHandler {
    fn get_info(&self) -> model::ServerConfig {
        let mut capabilities = model::ServerCapabilities::builder().enable_tools().build();
        if let Some(tools) = &mut capabilities.tools {
            tools.list_changed = Some(self.tools.changes().is_some());
        }
        capabilities.resources = self.tools.resources().map(|_| Default::default());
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
        let token = request.meta.get_progress_token();
        let is_stateless =
            request.protocol_version() >= Some(model::ProtocolVersion::NO_INITIALIZE);
        // A client that has been asked once gets the error, so that it cannot go round for ever.
        let client = request.client_capabilities().filter(|_| params.input_responses.is_none());
        let asking = client.and_then(|client| Asking::of(&client, is_stateless));
        let span = span::of(&request, "tools/call", Some(&params.name));
        let mut events = pin!(span.in_scope(|| call_events(
            self.tools.clone(),
            params.name.into_owned(),
            params.arguments.unwrap_or_default(),
            self.context(&request),
            token.is_some(),
        )));
        while let Some(event) = events.next().await {
            match (event, &token) {
                (CallEvent::Finished(outcome), _) => {
                    return wire_result(outcome, asking, &span);
                }
                (CallEvent::Progress(progress), Some(token)) => {
                    let mut report =
                        model::ProgressNotificationParam::new(token.clone(), progress.done);
                    (report.total, report.message) = (progress.total, progress.message);
                    // A client that has gone misses the report; the call goes on.
                    let _ = request.peer.notify_progress(report).await;
                }
                (CallEvent::Progress(_), None) => {}
            }
        }
        Err(ErrorData::internal_error("The call ended with no result.", None))
    }

    fn accepted_subscription_filter(
        &self,
        requested: &model::SubscriptionFilter,
    ) -> Option<model::SubscriptionFilter> {
        // rmcp narrows this to the capabilities.
        Some(requested.clone())
    }

    async fn listen(&self, subscription: SubscriptionContext) -> Result<(), ErrorData> {
        let wanted = subscription.accepted().tools_list_changed == Some(true);
        let mut changes = self.tools.changes().filter(|_| wanted);
        loop {
            tokio::select! {
                () = next_change(&mut changes) => {}
                () = subscription.cancelled() => return Ok(()),
                () = self.host.stopping.cancelled() => return Ok(()),
            }
            if subscription.sink().notify_tool_list_changed().await.is_err() {
                return Ok(());
            }
        }
    }

    async fn list_resources(
        &self,
        params: Option<PaginatedRequestParams>,
        request: Request,
    ) -> Result<model::ListResourcesResult, ErrorData> {
        let resources = self.resources::<model::ListResourcesRequestMethod>()?;
        let (context, cursor) = (self.context(&request), params.and_then(|params| params.cursor));
        let page = context.bound(resources.list(cursor, &context));
        let span = span::of(&request, "resources/list", None);
        let page = page.instrument(span).await.map_err(protocol_error)?;
        let items = page.resources.into_iter().map(|resource| {
            model::Resource::new(resource.uri, resource.name)
                .with_title(resource.title)
                .with_mime_type(resource.mime_type)
        });
        let mut result = model::ListResourcesResult::with_all_items(items.collect());
        result.next_cursor = page.next_cursor;
        Ok(result.with_cache_scope(CacheScope::Private))
    }

    async fn list_resource_templates(
        &self,
        _: Option<PaginatedRequestParams>,
        _: Request,
    ) -> Result<model::ListResourceTemplatesResult, ErrorData> {
        let resources = self.resources::<model::ListResourceTemplatesRequestMethod>()?;
        let templates = resources.templates().into_iter().map(|template| {
            model::ResourceTemplate::new(template.uri_template, template.name)
                .with_description(template.description)
        });
        Ok(model::ListResourceTemplatesResult::with_all_items(templates.collect()))
    }

    async fn read_resource(
        &self,
        params: model::ReadResourceRequestParams,
        request: Request,
    ) -> Result<model::ReadResourceResponse, ErrorData> {
        let resources = self.resources::<model::ReadResourceRequestMethod>()?;
        let context = self.context(&request);
        let span = span::of(&request, "resources/read", None);
        let read = context.bound(resources.read(&params.uri, &context)).instrument(span).await;
        let resource = read.map_err(|error| match error.kind {
            ErrorKind::NotFound => ErrorData::resource_not_found(
                error.message,
                Some(serde_json::json!({ "uri": params.uri })),
            ),
            _ => protocol_error(error),
        })?;
        let contents = model::ResourceContents::text(resource.text, params.uri)
            .with_mime_type(resource.mime_type);
        Ok(model::ReadResourceResult::new(vec![contents])
            .with_cache_scope(CacheScope::Private)
            .into())
    }
}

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
fn wire_result(
    outcome: Result<ToolOutput, ToolError>,
    asking: Option<Asking>,
    span: &Span,
) -> Result<model::CallToolResponse, ErrorData> {
    if let Err(error) = &outcome {
        telemetry::record_failure(span, "tool_error");
        if let Some(reply) = asking.and_then(|asking| asking.reply_to(error)) {
            return reply;
        }
    }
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
        Content::Block(block) => {
            serde_json::from_str(&block.to_string()).map_err(ToolError::internal)
        }
    });
    let mut result =
        CallToolResult::success(blocks.collect::<Result<_, _>>().map_err(protocol_error)?);
    (result.structured_content, result.is_error) = (output.structured, Some(failure.is_some()));
    if let Some(effect) = failure.filter(|effect| !effect.is_none()) {
        result.meta.get_or_insert_default().insert(EFFECT_KEY.into(), serde_json::json!(effect));
    }
    Ok(result.into())
}

fn protocol_error(error: ToolError) -> ErrorData {
    match error.kind {
        ErrorKind::UnknownTool | ErrorKind::InvalidArguments | ErrorKind::NotFound => {
            ErrorData::invalid_params(error.message, None)
        }
        _ => ErrorData::internal_error(error.message, None),
    }
}
