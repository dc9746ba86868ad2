//! What the knowledge base holds, and the rules for its ids, titles and tags.

use std::path::Path;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use toolyard_retrieval::text;
use toolyard_tools::ToolError;

use crate::formats;

const MAX_ID_BYTES: usize = 1024;
const MAX_TITLE_CHARS: usize = 500;
const MAX_TAGS: usize = 64;
const MAX_TAG_BYTES: usize = 128;
const MAX_SLUG_WORDS: usize = 8;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Document {
    pub id: String,
    pub collection: String,
    /// When its text, title or tags last changed, in milliseconds since 1970.
    pub updated_at: Option<i64>,
    pub origin: Origin,
    pub title: String,
    pub tags: Vec<String>,
    /// Of everything that the document was made from; see [`fingerprint`].
    pub fingerprint: String,
    pub text: String,
    pub chunks: Vec<Chunk>,
}

/// Where a document came from, and how it was read. The first release kept none of this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Origin {
    pub url: Option<String>,
    /// That of the original, if a sync stored the document.
    pub version: Option<String>,
    /// The version of the parser that read it.
    pub parser: u32,
    pub is_markdown: Option<bool>,
    /// Sentences about the parts of its file that could not be read, or not well.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// What is shown of a document with each of its passages, and in lists.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub(crate) struct Label {
    pub collection: String,
    /// When the document last changed, in RFC 3339; null if that is not known.
    pub updated_at: Option<String>,
    /// Where the original is.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    pub format: TextFormat,
}

/// `text` is to be shown as it is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum TextFormat {
    Markdown,
    #[default]
    Text,
}

/// A passage short enough to be embedded whole.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Chunk {
    /// The headings above it, joined by " > ".
    pub section: String,
    pub page: Option<u32>,
    pub text: String,
    /// The addresses that its explicit links lead to.
    pub links: Vec<String>,
    /// Empty until the chunk is embedded.
    pub vector: Vec<f32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub(crate) struct Passage {
    pub document_id: String,
    pub title: String,
    /// The headings above the passage, joined by " > "; empty if there are none.
    pub section: String,
    /// The page, from 1, in a document that has pages.
    pub page: Option<u32>,
    pub text: String,
    /// `get_document` finds the passage by it.
    pub anchor: String,
    #[serde(flatten)]
    pub label: Label,
    pub score: f64,
    /// The reranker's logit, if it read the passage: above 0 for a likely answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relevance: Option<f64>,
    /// The document whose link or mention led to this passage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reached_from: Option<Referrer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matched_words: Option<Vec<String>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub(crate) struct Referrer {
    pub document_id: String,
    pub title: String,
}

impl Origin {
    /// The folder in a document's id that a link such as `/guide.md` starts from.
    pub(crate) fn root<'a>(&self, collection: &'a str) -> &'a str {
        if self.version.is_some() { collection } else { "" }
    }
}

impl Label {
    pub(crate) fn new(
        id: &str,
        collection: String,
        updated_at: Option<i64>,
        origin: Origin,
    ) -> Self {
        // A file's id was its name unless someone chose one, and all that was no file was Markdown.
        let by_id = || Path::new(id).extension().is_none() || formats::is_markdown(id);
        let is_markdown = origin.is_markdown.unwrap_or_else(by_id);
        let time = updated_at.and_then(|time| Timestamp::from_millisecond(time).ok());
        Self {
            collection,
            updated_at: time.map(|time| format!("{time:.3}")),
            url: origin.url,
            format: if is_markdown { TextFormat::Markdown } else { TextFormat::Text },
        }
    }
}

/// A hash that changes whenever one of `parts` does.
pub(crate) fn fingerprint<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hex::encode(hash.finalize())
}

/// Names a passage within its document, also after an edit of other passages.
pub(crate) fn anchor(section: &str, page: Option<u32>, text: &str) -> String {
    let page = page.unwrap_or_default().to_le_bytes();
    fingerprint([section.as_bytes(), &page, text.as_bytes()])[..8].to_owned()
}

/// A readable id for a document that was given none. Two documents share it only if they are the
/// same, so one cannot replace another by accident.
pub(crate) fn derived_id(title: &str, content: &[u8]) -> String {
    let title_start = &title[..title.floor_char_boundary(MAX_TITLE_CHARS)];
    let mut words = text::words(&title_start.to_lowercase());
    words.truncate(MAX_SLUG_WORDS);
    words.push(fingerprint([title.as_bytes(), content])[..8].to_owned());
    words.join("-")
}

pub(crate) fn check_id(id: &str) -> Result<(), ToolError> {
    if id.trim().is_empty() {
        Err(ToolError::invalid("The document id is empty."))
    } else if id.len() > MAX_ID_BYTES {
        Err(ToolError::invalid(format!(
            "The document id is over the limit of {MAX_ID_BYTES} bytes."
        )))
    } else if id.contains(char::is_control) {
        Err(ToolError::invalid("The document id holds a control character."))
    } else {
        Ok(())
    }
}

/// The title on one line.
pub(crate) fn clean_title(title: &str) -> Result<String, ToolError> {
    let words = title.split(|c: char| c.is_whitespace() || c.is_control());
    let title = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if title.is_empty() {
        Err(ToolError::invalid("The title is empty."))
    } else if title.chars().count() > MAX_TITLE_CHARS {
        Err(ToolError::invalid(format!(
            "The title is over the limit of {MAX_TITLE_CHARS} characters."
        )))
    } else {
        Ok(title)
    }
}

/// The tags trimmed, in order, without blanks or repeats.
pub(crate) fn clean_tags<'a>(
    tags: impl IntoIterator<Item = &'a String>,
) -> Result<Vec<String>, ToolError> {
    let mut clean: Vec<String> = Vec::new();
    for tag in tags.into_iter().map(|tag| tag.trim()).filter(|tag| !tag.is_empty()) {
        if tag.len() > MAX_TAG_BYTES {
            let message = format!("A tag is over the limit of {MAX_TAG_BYTES} bytes.");
            return Err(ToolError::invalid(message));
        }
        if tag.contains(char::is_control) {
            return Err(ToolError::invalid("A tag holds a control character."));
        }
        if !clean.iter().any(|earlier| earlier == tag) {
            clean.push(tag.to_owned());
        }
        if clean.len() > MAX_TAGS {
            return Err(ToolError::invalid(format!(
                "There are more than the limit of {MAX_TAGS} tags."
            )));
        }
    }
    Ok(clean)
}
