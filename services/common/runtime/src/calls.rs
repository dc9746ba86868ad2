//! What every door does around a tool call.

use std::{collections::HashMap, panic::AssertUnwindSafe, sync::Arc, time::Instant};

use async_trait::async_trait;
use futures::{FutureExt, Stream};
use parking_lot::RwLock;
use tokio::sync::mpsc;
use toolyard_tools::{
    CallContext, Changes, Effect, ErrorKind, JsonObject, Progress, ProgressSink, Relay, Resources,
    ToolError, ToolList, ToolOutput, Toolset, fold_name,
};
use tracing::Instrument;

use crate::{
    metrics::{CallMetrics, Metrics},
    telemetry::{self, ContentRecorder},
};

/// Reports that a slow reader has not taken yet; later ones are dropped.
const PROGRESS_BACKLOG: usize = 64;
/// Callers choose the names, so the set of remembered spellings needs a bound.
const MOST_REMEMBERED_NAMES: usize = 50_000;
const LONGEST_REMEMBERED_NAME: usize = 64;

/// A toolset whose calls keep their deadline, survive a panic, and are traced and counted.
pub(crate) struct Observed {
    tools: Arc<dyn Toolset>,
    metrics: Arc<Metrics>,
    content: ContentRecorder,
    series: RwLock<HashMap<String, Option<CallMetrics>>>,
}

pub(crate) enum CallEvent {
    Progress(Progress),
    Finished(Result<ToolOutput, ToolError>),
}

/// Runs a call as a stream of its progress, then its outcome. Dropping the stream cancels it.
pub(crate) fn call_events(
    tools: Arc<dyn Toolset>,
    name: String,
    arguments: JsonObject,
    mut context: CallContext,
    wants_progress: bool,
) -> impl Stream<Item = CallEvent> + Send {
    let span = tracing::Span::current();
    async_stream::stream! {
        let (sender, mut reports) = mpsc::channel(PROGRESS_BACKLOG);
        if wants_progress {
            context.progress = ProgressSink::new(move |progress| drop(sender.try_send(progress)));
        }
        let _cancel_on_drop = context.cancellation.clone().drop_guard();
        let mut call = tools.call(&name, arguments, &context).instrument(span);
        let outcome = loop {
            tokio::select! {
                biased;
                outcome = &mut call => break outcome,
                Some(progress) = reports.recv() => yield CallEvent::Progress(progress),
            }
        };
        reports.close();
        while let Ok(progress) = reports.try_recv() {
            yield CallEvent::Progress(progress);
        }
        yield CallEvent::Finished(outcome);
    }
}

impl Observed {
    pub(crate) fn new(
        tools: Arc<dyn Toolset>,
        metrics: Arc<Metrics>,
        content: ContentRecorder,
    ) -> Self {
        Self { tools, metrics, content, series: RwLock::default() }
    }

    /// Counts a call under its tool's real name, whatever spelling the caller used.
    async fn series_of(
        &self,
        spelling: &str,
        has_failed: bool,
        context: &CallContext,
    ) -> Option<CallMetrics> {
        if let Some(series) = self.series.read().get(spelling) {
            return series.clone();
        }
        let tools = self.list(context).await.ok()?;
        let folded = fold_name(spelling);
        let tool = (tools.iter().find(|tool| tool.name == spelling))
            .or_else(|| tools.iter().find(|tool| fold_name(&tool.name) == folded));
        let series = tool.map(|tool| self.metrics.of_tool(&tool.name));
        // A name that works though it is not listed must not cost a search at every call.
        let is_settled = tool.is_some() || !has_failed;
        let mut remembered = self.series.write();
        if is_settled
            && remembered.len() < MOST_REMEMBERED_NAMES
            && spelling.len() <= LONGEST_REMEMBERED_NAME
        {
            remembered.insert(spelling.to_owned(), series.clone());
        }
        series
    }
}

#[async_trait]
impl Toolset for Observed {
    async fn list(&self, context: &CallContext) -> Result<ToolList, ToolError> {
        context.bound(self.tools.list(context)).await
    }

    async fn call(
        &self,
        name: &str,
        arguments: JsonObject,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let span = tracing::debug_span!(
            "tool",
            otel.name = format!("execute_tool {name:.128}"),
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = format!("{name:.128}"),
        );
        self.content.record(&span, "gen_ai.tool.call.arguments", || &arguments);
        let began = Instant::now();
        let panicked = || ToolError::internal("a tool panicked").with_effect(Effect::Unknown);
        let call = AssertUnwindSafe(self.tools.call(name, arguments, context))
            .catch_unwind()
            .map(|caught| caught.unwrap_or_else(|_| Err(panicked())));
        let outcome = context.bound(call).instrument(span.clone()).await;
        let (took, failure) = (began.elapsed(), outcome.as_ref().err().map(|error| error.kind));
        match &outcome {
            Ok(output) => {
                self.content.record(&span, "gen_ai.tool.call.result", || output.clone().into_json())
            }
            Err(error) => telemetry::record_failure(&span, format!("{:?}", error.kind)),
        }
        if failure != Some(ErrorKind::UnknownTool)
            && let Some(series) = self.series_of(name, failure.is_some(), context).await
        {
            series.record(took, failure.is_some());
        }
        outcome
    }

    fn changes(&self) -> Option<Changes> {
        self.tools.changes()
    }

    fn instructions(&self, context: &CallContext) -> Option<String> {
        self.tools.instructions(context)
    }

    fn resources(&self) -> Option<&dyn Resources> {
        self.tools.resources()
    }

    fn relay(&self) -> Option<&dyn Relay> {
        self.tools.relay()
    }
}
