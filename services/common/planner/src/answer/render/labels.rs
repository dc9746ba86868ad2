//! Leaving out of a document's record what only a program needs.

use serde_json::Value;
use toolyard_tools::documents::DEFAULT_COLLECTION;

/// Takes one document or a list of them. The date and the address stay only beside a whole text.
pub(crate) fn without_labels(result: &Value) -> Value {
    let mut result = result.clone();
    match result.get_mut("documents").and_then(Value::as_array_mut) {
        Some(documents) => documents.iter_mut().for_each(trim),
        None => trim(&mut result),
    }
    result
}

fn trim(record: &mut Value) {
    let Some(fields) = record.as_object_mut() else { return };
    if !["document_id", "collection", "format"].iter().all(|name| fields.contains_key(*name)) {
        return;
    }
    let is_whole = fields.contains_key("text");
    fields.retain(|name, value| match name.as_str() {
        "format" => false,
        "collection" => value != DEFAULT_COLLECTION,
        "updated_at" | "url" => is_whole,
        _ => true,
    });
    if let Some(Value::String(time)) = fields.get_mut("updated_at") {
        time.truncate(time.find('T').unwrap_or(time.len()));
    }
}
