//! The knowledge base's documents and collections, as far as every service must agree on them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::{ErrorKind, Resource, ResourceTemplate, ToolError};

/// What precedes a document's percent-encoded id in its URI.
pub const URI: &str = "toolyard://documents/";
/// Where documents that name no collection are. It is not stored, and never changes.
pub const DEFAULT_COLLECTION: &str = "default";
/// How many resources are listed at a time.
pub const PAGE: usize = 100;
/// A resource is read in one piece.
const MAX_BYTES: usize = 2 << 20;
/// What RFC 6570 encodes when it fills in `{id}`.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn template() -> ResourceTemplate {
    ResourceTemplate {
        uri_template: format!("{URI}{{id}}"),
        name: "document".into(),
        description: "The text of a document in the knowledge base.".into(),
    }
}

pub fn resource(id: String, title: String, is_markdown: bool) -> Resource {
    let uri = format!("{URI}{}", utf8_percent_encode(&id, RESERVED));
    Resource { uri, name: id, title, mime_type: mime_type(is_markdown) }
}

pub fn mime_type(is_markdown: bool) -> String {
    if is_markdown { "text/markdown" } else { "text/plain" }.to_owned()
}

pub fn id_of(uri: &str) -> Result<String, ToolError> {
    let id =
        uri.strip_prefix(URI).map(|id| percent_decode_str(id).decode_utf8_lossy().into_owned());
    id.ok_or_else(|| ToolError::not_found(format!("A document's URI starts with {URI}.")))
}

pub fn check_size(bytes: usize) -> Result<(), ToolError> {
    if bytes <= MAX_BYTES {
        return Ok(());
    }
    let message = "The document is over the limit of 2 MiB for a resource; use get_document.";
    Err(ToolError::new(ErrorKind::TooLarge, message))
}

/// A name starts ids and is a term of Neo4j's full-text index, so it is kept plain.
pub fn check_collection_name(name: &str) -> Result<(), &'static str> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
    if name == DEFAULT_COLLECTION {
        Err("the collection `default` is built in: everyone may read it, and it cannot be changed")
    } else if name.chars().all(is_plain) && (1..=64).contains(&name.len()) {
        Ok(())
    } else {
        Err("expected 1 to 64 lower-case letters, digits, hyphens and underscores")
    }
}

/// What an id that is made from a file's name or a title becomes in a collection.
pub fn id_within(collection: &str, id: &str) -> String {
    match collection {
        "" | DEFAULT_COLLECTION => id.to_owned(),
        _ => format!("{collection}/{id}"),
    }
}

/// The same for a hidden collection as for one that does not exist.
pub fn no_such_collection(name: &str) -> ToolError {
    ToolError::not_found(format!("There is no collection named \"{name:.100}\"."))
}
