//! The resources and prompts of MCP servers, beside the documents.
//!
//! Each is judged by a name, as a tool that only reads would be: a prompt by its own, and all of a
//! server's resources by `{source}__read_resource`.

mod addresses;
mod knowledge_base;

use std::time::Duration;

use async_trait::async_trait;
use futures::future::join_all;
use serde_json::{Value, json};
use toolyard_runtime::relay::OwnResources;
use toolyard_tools::{
    CallContext, Changes, Content, Entries, Errand, ErrorKind, JsonObject, Relay, Shelf, ToolError,
    ToolOutput, admission::Admission, documents,
};

use self::addresses::{Addresses, Stock};
use crate::{
    approvals::Form,
    catalogue::no_such,
    checkpoint::{Checkpoint, Request},
    source::source_of,
};

/// A server that takes longer is left out of a list, so that it does not hold up the others.
const LISTING_TIME: Duration = Duration::from_secs(3);

#[async_trait]
impl Relay for Checkpoint {
    async fn browse(
        &self,
        shelf: Shelf,
        cursor: Option<String>,
        context: &CallContext,
    ) -> Result<Entries, ToolError> {
        if shelf == Shelf::Prompts {
            return Ok(Entries { items: Some(self.prompts(context).await?), next_cursor: None });
        }
        // Later pages hold only documents.
        let is_first = cursor.is_none();
        let own = OwnResources(self).browse(shelf, cursor, context).await;
        let mut items =
            if is_first { self.addresses(context).await?.entries(shelf) } else { Vec::new() };
        let own = if items.is_empty() { own? } else { own.unwrap_or_default() };
        items.extend(own.items.into_iter().flatten());
        Ok(Entries { items: Some(items), next_cursor: own.next_cursor })
    }

    async fn fetch(
        &self,
        errand: Errand,
        params: JsonObject,
        context: &CallContext,
    ) -> Result<Value, ToolError> {
        match errand {
            Errand::ReadResource => self.read_resource(params, context).await,
            Errand::GetPrompt => self.get_prompt(params, context).await,
            Errand::Complete => self.complete(params.into(), context).await,
        }
    }

    fn prompt_changes(&self) -> Option<Changes> {
        Some(self.catalogue.changes())
    }
}

impl Checkpoint {
    /// Makes sure that reading a link in a server's result will lead back to that server.
    pub(crate) async fn tie_links(
        &self,
        source: &str,
        output: &mut ToolOutput,
        context: &CallContext,
    ) {
        let blocks = output.content.iter_mut().filter_map(|content| match content {
            Content::Block(block) => Some(block),
            Content::Text(_) => None,
        });
        self.tie_blocks(source, blocks.collect(), context).await;
    }

    async fn tie_blocks(&self, source: &str, mut blocks: Vec<&mut Value>, context: &CallContext) {
        blocks.retain(|block| block["type"] == "resource_link");
        if !blocks.is_empty()
            && let Ok(addresses) = self.addresses(context).await
        {
            for link in blocks {
                link["uri"] = addresses.of_link(source, text(&link["uri"])).into();
            }
        }
    }

    async fn read_resource(
        &self,
        params: JsonObject,
        context: &CallContext,
    ) -> Result<Value, ToolError> {
        let asked = params.get("uri").map(text).unwrap_or_default().to_owned();
        if asked.starts_with(documents::URI) {
            return OwnResources(self).fetch(Errand::ReadResource, params, context).await;
        }
        let (source, uri) = match addresses::split(&asked) {
            Some((source, uri)) => (source.to_owned(), uri),
            None => (self.addresses(context).await?.source_of(&asked)?.to_owned(), &*asked),
        };
        let name = resources_of(&source);
        let mut result =
            self.send(Errand::ReadResource, &name, json!({"uri": uri}), context).await?;
        let parts = result["contents"].as_array_mut().filter(|_| uri != asked);
        for part in parts.into_iter().flatten().filter(|part| part.is_object()) {
            part["uri"] = addresses::qualified(&source, text(&part["uri"])).into();
        }
        Ok(result)
    }

    async fn get_prompt(
        &self,
        params: JsonObject,
        context: &CallContext,
    ) -> Result<Value, ToolError> {
        let mut params = Value::Object(params);
        let name = take_source(&mut params["name"])?;
        let mut result = self.send(Errand::GetPrompt, &name, params, context).await?;
        let messages = result["messages"].as_array_mut().into_iter().flatten();
        let blocks = messages.filter_map(|message| message.get_mut("content")).collect();
        self.tie_blocks(source_of(&name).unwrap_or_default(), blocks, context).await;
        Ok(result)
    }

    /// Nobody is asked to approve a keystroke, so what needs approval has no completions.
    async fn complete(&self, mut params: Value, context: &CallContext) -> Result<Value, ToolError> {
        let none = json!({"completion": {"values": []}});
        let name = match params["ref"]["uri"].as_str().map(str::to_owned) {
            Some(uri) if uri.starts_with(documents::URI) => return Ok(none),
            Some(uri) => match addresses::split(&uri) {
                Some((source, own)) => {
                    params["ref"]["uri"] = own.into();
                    resources_of(source)
                }
                None => resources_of(self.addresses(context).await?.source_of(&uri)?),
            },
            None => take_source(&mut params["ref"]["name"])?,
        };
        let request = Request { form: Form::Errand(Errand::Complete), ..Request::call(&name) };
        if self.judge(request, context).await.is_ok_and(|it| it.admission == Admission::Hold) {
            return Ok(none);
        }
        self.send(Errand::Complete, &name, params, context).await
    }

    async fn send(
        &self,
        errand: Errand,
        name: &str,
        params: Value,
        context: &CallContext,
    ) -> Result<Value, ToolError> {
        let request = Request { form: Form::Errand(errand), ..Request::call(name) };
        let params = params.as_object().cloned().unwrap_or_default();
        let result = self.run(request, params, context).await?.structured;
        let not_valid =
            || ToolError::new(ErrorKind::Upstream, "The server's result is not valid MCP.");
        result.filter(Value::is_object).ok_or_else(not_valid)
    }

    async fn prompts(&self, context: &CallContext) -> Result<Vec<Value>, ToolError> {
        let (snapshot, listing) = (self.catalogue.snapshot(), context.within(LISTING_TIME));
        let view = snapshot.seen_by(context)?;
        let of_each = snapshot.servers().map(async |(source, server)| {
            let listed = listing.bound(server.browse(Shelf::Prompts, None, &listing)).await;
            let mut prompts = listed.unwrap_or_default().items.unwrap_or_default();
            prompts.retain_mut(|prompt| {
                prompt["name"] = format!("{source}__{}", text(&prompt["name"])).into();
                view.admit_reading(text(&prompt["name"])).is_ok()
            });
            prompts
        });
        Ok(join_all(Vec::from_iter(of_each)).await.concat())
    }

    /// What the servers have whose resources the caller may read.
    async fn addresses(&self, context: &CallContext) -> Result<Addresses, ToolError> {
        let (snapshot, listing) = (self.catalogue.snapshot(), context.within(LISTING_TIME));
        let view = snapshot.seen_by(context)?;
        let mut stocks = Vec::new();
        for (source, server) in snapshot.servers() {
            if view.admit_reading(&resources_of(source)).is_ok() {
                stocks.push(Stock::read(source, server, &listing));
            }
        }
        Ok(Addresses(join_all(stocks).await.into_iter().flatten().collect()))
    }
}

fn resources_of(source: &str) -> String {
    format!("{source}__read_resource")
}

/// Leaves the server's own name for a prompt, and returns ours.
fn take_source(name: &mut Value) -> Result<String, ToolError> {
    let ours = text(name).to_owned();
    *name = ours.split_once("__").ok_or_else(|| no_such("prompt", &ours))?.1.into();
    Ok(ours)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
