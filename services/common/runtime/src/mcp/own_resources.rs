//! A toolset's own resources, in the form in which those of other servers are relayed.

use async_trait::async_trait;
use serde_json::{Value, json};
use toolyard_tools::{
    CallContext, Entries, Errand, JsonObject, Relay, Resources, Shelf, ToolError,
};

pub struct OwnResources<'a>(pub &'a dyn Resources);

#[async_trait]
impl Relay for OwnResources<'_> {
    async fn browse(
        &self,
        shelf: Shelf,
        cursor: Option<String>,
        context: &CallContext,
    ) -> Result<Entries, ToolError> {
        Ok(match shelf {
            Shelf::Resources => {
                let page = self.0.list(cursor, context).await?;
                let items = page.resources.into_iter().map(|it| {
                    json!({"uri": it.uri, "name": it.name, "title": it.title, "mimeType": it.mime_type})
                });
                Entries { items: Some(items.collect()), next_cursor: page.next_cursor }
            }
            Shelf::Templates => {
                let items = self.0.templates().into_iter().map(|it| {
                    json!({"uriTemplate": it.uri_template, "name": it.name, "description": it.description})
                });
                Entries { items: Some(items.collect()), next_cursor: None }
            }
            Shelf::Prompts => Entries::default(),
        })
    }

    async fn fetch(
        &self,
        errand: Errand,
        params: JsonObject,
        context: &CallContext,
    ) -> Result<Value, ToolError> {
        let uri =
            params.get("uri").and_then(Value::as_str).filter(|_| errand == Errand::ReadResource);
        let uri = uri.ok_or_else(|| ToolError::not_found("This server has no prompts."))?;
        let resource = self.0.read(uri, context).await?;
        Ok(
            json!({"contents": [{"uri": uri, "mimeType": resource.mime_type, "text": resource.text}]}),
        )
    }
}
