//! Documents as MCP resources. They are read through the knowledge base's tools, so the same rights,
//! policies and audit hold.

use async_trait::async_trait;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use toolyard_tools::{
    CallContext, ErrorKind, JsonObject, ResourcePage, ResourceTemplate, ResourceText, Resources,
    ToolError, Toolset, admission::Admission, documents,
};

use crate::checkpoint::{Checkpoint, Request};

const LIST: &str = "list_documents";
const GET: &str = "get_document";

#[derive(Default, Deserialize)]
struct Page {
    documents: Vec<Listed>,
    next_cursor: Option<String>,
}

#[derive(Deserialize)]
struct Listed {
    document_id: String,
    title: String,
    #[serde(default)]
    format: String,
}

#[derive(Deserialize)]
struct Part {
    text: String,
    #[serde(default)]
    format: String,
    next_cursor: Option<String>,
}

#[async_trait]
impl Resources for Checkpoint {
    fn templates(&self) -> Vec<ResourceTemplate> {
        vec![documents::template()]
    }

    async fn list(
        &self,
        cursor: Option<String>,
        context: &CallContext,
    ) -> Result<ResourcePage, ToolError> {
        // Clients ask as soon as they connect, so one who may not list is shown none.
        let Page { documents, next_cursor } = match self.judge(Request::call(LIST), context).await {
            Ok(target) if target.admission == Admission::Run => {
                let arguments = json!({"limit": documents::PAGE, "cursor": cursor});
                self.ask(LIST, arguments, context).await?
            }
            Err(error) if error.kind == ErrorKind::Unavailable => return Err(error),
            _ => Page::default(),
        };
        let resources = documents.into_iter().map(|listed| {
            documents::resource(listed.document_id, listed.title, listed.format != "text")
        });
        Ok(ResourcePage { resources: resources.collect(), next_cursor })
    }

    async fn read(&self, uri: &str, context: &CallContext) -> Result<ResourceText, ToolError> {
        let (id, mut text, mut cursor) = (documents::id_of(uri)?, String::new(), None);
        loop {
            let part: Part =
                self.ask(GET, json!({"document_id": id, "cursor": cursor}), context).await?;
            text += &part.text;
            documents::check_size(text.len())?;
            cursor = part.next_cursor;
            if cursor.is_none() {
                return Ok(ResourceText {
                    mime_type: documents::mime_type(part.format != "text"),
                    text,
                });
            }
        }
    }
}

impl Checkpoint {
    async fn ask<T: DeserializeOwned>(
        &self,
        tool: &str,
        arguments: Value,
        context: &CallContext,
    ) -> Result<T, ToolError> {
        let mut arguments: JsonObject = arguments.as_object().cloned().unwrap_or_default();
        arguments.retain(|_, value| !value.is_null());
        let output = self.call(tool, arguments, context).await?;
        serde_json::from_value(output.into_json()).map_err(ToolError::internal)
    }
}
