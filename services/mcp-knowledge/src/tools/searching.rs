//! The two searches.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_tools::CallContext;

use super::view;
use crate::base::KnowledgeBase;
use crate::document::Passage;
use crate::search::{Found, Search};
use crate::store::Result;

#[derive(Deserialize, JsonSchema)]
pub(super) struct Question {
    /// The question, or keywords, to search the documents for.
    question: String,
    #[serde(flatten)]
    options: SearchOptions,
    /// The question before, in case this one is a follow-up such as "and dental?".
    context: Option<String>,
    /// Whether a cross-encoder reads the best passages. Without it a search is quicker, and worse.
    #[serde(default = "default_rerank")]
    rerank: bool,
    /// Also give each passage's `matched_words`.
    highlight: Option<bool>,
}

fn default_rerank() -> bool {
    true
}

#[derive(Deserialize, JsonSchema)]
pub(super) struct Similar {
    /// The text to find similar passages to.
    text: String,
    #[serde(flatten)]
    options: SearchOptions,
}

#[derive(Deserialize, JsonSchema)]
struct SearchOptions {
    /// How many passages to return.
    #[serde(default = "default_top_k")]
    #[schemars(range(min = 1, max = 100))]
    top_k: usize,
    /// Search only the documents that have all of these tags.
    tags: Option<Vec<String>>,
    /// Search only these collections.
    collections: Option<Vec<String>>,
}

fn default_top_k() -> usize {
    5
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Passages {
    /// Best first.
    passages: Vec<Passage>,
}

pub(super) async fn query(
    base: Arc<KnowledgeBase>,
    asked: Question,
    context: CallContext,
    follows_links: bool,
) -> Result<Found> {
    let SearchOptions { top_k, tags, collections } = asked.options;
    let view = &view(&base, &context, collections, tags).await?;
    let (text, context, reranks) = (&asked.question, asked.context.as_deref(), asked.rerank);
    let mut found =
        base.search(&Search { text, context, view, top_k, follows_links, reranks }).await?;
    if asked.highlight == Some(true) {
        found.note_matched_words(text);
    }
    Ok(found)
}

pub(super) async fn search_similar_content(
    base: Arc<KnowledgeBase>,
    Similar { text, options }: Similar,
    context: CallContext,
) -> Result<Passages> {
    let view = view(&base, &context, options.collections, options.tags).await?;
    Ok(Passages { passages: base.similar(&text, &view, options.top_k).await? })
}
