//! Documents as MCP resources.

use std::sync::Arc;

use async_trait::async_trait;
use toolyard_tools::{
    CallContext, ResourcePage, ResourceTemplate, ResourceText, Resources, documents,
};

use crate::base::{KnowledgeBase, changed};
use crate::document::TextFormat;
use crate::store::{PART_BYTES, Result, Summary};

pub(super) struct DocumentResources(pub Arc<KnowledgeBase>);

#[async_trait]
impl Resources for DocumentResources {
    fn templates(&self) -> Vec<ResourceTemplate> {
        vec![documents::template()]
    }

    async fn list(&self, cursor: Option<String>, context: &CallContext) -> Result<ResourcePage> {
        let view = self.0.view(context.caller.as_deref(), &[]).await?;
        let (summaries, next_cursor) =
            self.0.page(&view, cursor.as_deref(), documents::PAGE).await?;
        let resources = summaries.into_iter().map(|summary| {
            let is_markdown = is_markdown(&summary);
            documents::resource(summary.id, summary.title, is_markdown)
        });
        Ok(ResourcePage { resources: resources.collect(), next_cursor })
    }

    async fn read(&self, uri: &str, context: &CallContext) -> Result<ResourceText> {
        let view = self.0.view(context.caller.as_deref(), &[]).await?;
        let summary = self.0.summary(&view, &documents::id_of(uri)?).await?;
        documents::check_size(summary.parts * PART_BYTES)?;
        let parts = self.0.store.text(&summary, 0..summary.parts).await?;
        if parts.len() < summary.parts {
            return Err(changed(&summary.id));
        }
        Ok(ResourceText {
            mime_type: documents::mime_type(is_markdown(&summary)),
            text: parts.concat(),
        })
    }
}

fn is_markdown(summary: &Summary) -> bool {
    summary.label().format == TextFormat::Markdown
}
