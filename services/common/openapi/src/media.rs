//! The kinds of media type that are written and read differently.

pub(crate) const JSON: &str = "application/json";
pub(crate) const FORM: &str = "application/x-www-form-urlencoded";
pub(crate) const MULTIPART: &str = "multipart/form-data";
pub(crate) const BYTES: &str = "application/octet-stream";

/// In order of preference, for an operation that takes several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Media {
    Json,
    Form,
    Multipart,
    JsonLines,
    Yaml,
    Text,
    Binary,
}

impl Media {
    pub(crate) fn of(media_type: &str) -> Self {
        let essence = essence(media_type);
        let (kind, subtype) = essence.split_once('/').unwrap_or(("", &essence));
        match (kind, subtype.rsplit('+').next().unwrap_or(subtype)) {
            (_, "json" | "x-json" | "x-amz-json-1.0" | "x-amz-json-1.1") => Self::Json,
            (_, "x-www-form-urlencoded") => Self::Form,
            ("multipart", _) => Self::Multipart,
            (_, "jsonl" | "ndjson" | "x-ndjson" | "jsonlines" | "x-jsonlines") => Self::JsonLines,
            (_, "yaml" | "x-yaml") => Self::Yaml,
            ("text", _) | (_, "xml" | "javascript" | "graphql" | "sql" | "sdp") => Self::Text,
            _ => Self::Binary,
        }
    }
}

/// The type and subtype alone, in lower case.
pub(crate) fn essence(media_type: &str) -> String {
    media_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}
