//! Numbers a turn's passages, so that a model's `[2]` is the second of the reply's `sources`.

use std::{borrow::Cow, collections::HashMap};

use serde::Deserialize;
use serde_json::Value;

use super::ToolResult;
use crate::reply::Passage;

/// The passages met so far, each once.
#[derive(Default)]
pub(crate) struct Sources {
    passages: Vec<Passage>,
    /// By document and text.
    numbers: HashMap<(String, String), usize>,
}

pub(crate) fn distinct_passages<'a>(found: impl IntoIterator<Item = &'a Value>) -> Vec<Passage> {
    let mut sources = Sources::default();
    for passage in found {
        sources.number(passage);
    }
    sources.passages
}

impl Sources {
    /// The result with a `cite` at the head of each passage, where a cut leaves it standing.
    pub(crate) fn numbered<'a>(&mut self, result: &'a ToolResult) -> Cow<'a, ToolResult> {
        let mut value = match result {
            Ok(value) if value["passages"].is_array() => value.clone(),
            _ => return Cow::Borrowed(result),
        };
        for passage in value["passages"].as_array_mut().into_iter().flatten() {
            if let (Some(number), Some(fields)) = (self.number(passage), passage.as_object_mut()) {
                fields.shift_insert(0, "cite".to_owned(), format!("[{number}]").into());
            }
        }
        Cow::Owned(Ok(value))
    }

    /// From 1. `None` if it is not a passage.
    fn number(&mut self, passage: &Value) -> Option<usize> {
        let passage = Passage::deserialize(passage).ok()?;
        let known = self.numbers.entry((passage.document_id.clone(), passage.text.clone()));
        Some(*known.or_insert_with(|| {
            self.passages.push(passage);
            self.passages.len()
        }))
    }
}
