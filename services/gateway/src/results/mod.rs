//! Makes a result fit its reader: selects from it, and outlines what is too large.

mod kept;
mod outline;

use std::collections::BTreeSet;

use bytesize::ByteSize;
use serde_json::{Value, json};
use toolyard_runtime::Settings;
use toolyard_tools::{CallContext, Content, Effect, OUTLINE, ToolError, ToolOutput, shape};

pub(crate) use self::kept::{KEPT_RESULT, KeptResults, kept_result_spec};
use crate::{
    catalogue::Target,
    checkpoint::Checkpoint,
    paging::json_size,
    sandbox::Outputs,
    source::{cut, source_of},
};

#[derive(Clone, Copy)]
pub(crate) struct ResultLimits {
    /// The most bytes of a result that a caller is given.
    shown: usize,
    /// The most bytes of a reply that can be selected from.
    pub(crate) whole: usize,
}

/// A tool's reply as its upstream sent it.
struct Whole {
    /// Those that it came from: one, or a script and all that it called.
    tools: BTreeSet<String>,
    reply: Value,
    headers: Value,
    /// Set once it is kept.
    id: Option<String>,
}

impl ResultLimits {
    pub(crate) fn read(settings: &Settings, shown: usize) -> Self {
        Self { shown, whole: settings.bytes("TOOLYARD_MAX_SELECT_SIZE", 16 << 20).max(shown) }
    }

    /// The context for the call itself. The selection is the gateway's, and goes no further.
    pub(crate) fn for_call(&self, context: &CallContext) -> CallContext {
        let mut context = context.clone();
        if context.select.take().is_some() {
            context.whole_result = Some(self.whole);
        }
        (context.whole_json, context.room) = (Some(self.whole), None);
        context
    }
}

impl Checkpoint {
    pub(crate) fn passes_as_it_is(
        &self,
        target: &Target,
        output: &ToolOutput,
        context: &CallContext,
    ) -> bool {
        // Toolyard's own tools page their results.
        let is_built_in = || source_of(&target.name).is_none() && target.script().is_none();
        (context.select.is_none() && context.whole_result.is_none() && !target.is_of_server)
            && (size_of(output, false) <= self.room(context) || is_built_in())
    }

    pub(crate) async fn present(
        &self,
        target: &Target,
        output: ToolOutput,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let outcome = self.fit(target, output, context).await;
        let may_have_written = target.writes || (target.script().is_some() && !context.only_reads);
        outcome.map_err(|error| {
            error.with_effect(if may_have_written { Effect::Done } else { Effect::None })
        })
    }

    async fn fit(
        &self,
        target: &Target,
        output: ToolOutput,
        context: &CallContext,
    ) -> Result<ToolOutput, ToolError> {
        let size = size_of(&output, target.is_of_server);
        if let Some(limit) = context.whole_result {
            return if size <= limit { Ok(output) } else { Err(ToolError::not_whole(limit)) };
        }
        if context.select.is_none() && size <= self.room(context) {
            return Ok(cut(output, self.limits.shown));
        }
        let (reply, headers) = output.clone().into_reply();
        let is_json = output.structured.is_some()
            || output.content.iter().all(|it| matches!(it, Content::Text(_)));
        if context.select.is_none() && (reply.is_string() || !is_json) {
            return Ok(cut(output, self.limits.shown));
        }
        let calls = reply["calls"].as_array().filter(|_| target.script().is_some());
        let called = calls.into_iter().flatten().filter(|call| call["outcome"] == "ok");
        let called =
            called.filter_map(|call| call["tool"].as_str()).filter(|&it| it != KEPT_RESULT);
        let tools = called.chain([target.name.as_str()]).map(str::to_owned).collect();
        let mut shown = self.show(Whole { tools, reply, headers, id: None }, context).await?;
        let is_media = |block: &Value| block["type"] == "image" || block["type"] == "audio";
        let media = output
            .content
            .into_iter()
            .filter(|it| matches!(it, Content::Block(block) if is_media(block)));
        shown.content.extend(media.filter(|_| context.select.is_none()));
        Ok(shown)
    }

    async fn show(&self, mut whole: Whole, context: &CallContext) -> Result<ToolOutput, ToolError> {
        let mut selection = None;
        if let Some(filter) = &context.select {
            match self.sandbox.filter(filter, &whole.reply, Outputs::All, context).await {
                Ok(selected) => selection = Some(selected),
                Err(mut error) => {
                    let advice = self.advice(&mut whole, context).await;
                    let shape = shape::of_value(&whole.reply);
                    error.message += &format!(" The reply's shape is {shape:.1000}. {advice}");
                    return Err(error);
                }
            }
        }
        let size = json_size(selection.as_ref().unwrap_or(&whole.reply));
        let mut outline = None;
        if size > self.room(context) {
            let (advice, limit) = (self.advice(&mut whole, context).await, self.room(context));
            let sizes = format!(
                "This is only an outline: the result has {}, and the limit is {}.",
                ByteSize(size as u64),
                ByteSize(limit as u64)
            );
            let mut fields = json!({"too_large": format!("{sizes} {advice}"), "kept_id": whole.id});
            outline::add_to(&mut fields, selection.as_ref().unwrap_or(&whole.reply), limit);
            outline = Some(fields);
        }
        let result = match (outline, as_object(selection.unwrap_or(whole.reply))) {
            (Some(outline), _) if size > self.limits.shown => outline,
            // Only chat's model is short of room, so the turn's record still gets all of it.
            (Some(outline), mut result) => {
                result[OUTLINE] = outline;
                result
            }
            (None, result) => result,
        };
        Ok(ToolOutput::json(result)?
            .with_headers(whole.headers.as_object().cloned().unwrap_or_default()))
    }

    /// Keeps the reply if it can, and says how to select from it.
    async fn advice(&self, whole: &mut Whole, context: &CallContext) -> String {
        if whole.id.is_none() {
            whole.id = self.kept.keep(whole, context).await.ok();
        }
        match &whole.id {
            Some(id) => format!(
                "The whole reply is kept for 10 minutes. To get a part of it without calling again, \
                 use read or execute with {}. If you have neither, ask the tool for less.",
                json!({"name": KEPT_RESULT, "params": {"id": id}, "select": "a jq filter"})
            ),
            None => "To get a part of a reply, give execute a jq filter as `select`.".to_owned(),
        }
    }

    fn room(&self, context: &CallContext) -> usize {
        context.room.map_or(self.limits.shown, |room| room.min(self.limits.shown))
    }
}

/// MCP's structured result is an object.
fn as_object(value: Value) -> Value {
    if value.is_object() { value } else { json!({"result": value}) }
}

/// Only an MCP server's structured result may be larger than its text.
fn size_of(output: &ToolOutput, is_of_server: bool) -> usize {
    let texts = output.content.iter().map(|content| match content {
        Content::Text(text) => text.len(),
        Content::Block(block) => block["resource"]["text"].as_str().map_or(0, str::len),
    });
    let structured = output.structured.as_ref().filter(|_| is_of_server);
    texts.sum::<usize>().max(structured.map_or(0, json_size))
}
