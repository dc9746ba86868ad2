//! What fits in a model's context: how much of a tool's result, and how much of the past.

use serde_json::Value;

use super::{Entry, ToolResult};

/// A result as a model reads it, in at most `limit` bytes.
pub(crate) fn readable(result: &ToolResult, limit: usize) -> String {
    let mut text = match result {
        Ok(Value::String(text)) => text.clone(),
        Ok(value) => content_blocks(value).unwrap_or_else(|| value.to_string()),
        Err(message) => format!("Error: {message}"),
    };
    if text.len() > limit {
        let mut notice = format!(
            "\n[Cut: the result has {} bytes and the limit is {limit}. Ask for less.]",
            text.len()
        );
        if let Some(headers) = last_note(result).filter(|note| note.len() <= limit / 2) {
            notice = format!("{notice}\n{headers}");
        }
        text.truncate(text.floor_char_boundary(limit.saturating_sub(notice.len())));
        text.push_str(&notice);
    }
    text
}

/// Drops from a finished turn the parts of its results that no model will be shown.
pub(crate) fn cut_results(turn: &mut [Entry], limit: usize) {
    for entry in turn {
        let Entry::Results(results) = entry else { continue };
        for result in results.iter_mut().filter(|result| size(result) > limit) {
            *result = Ok(readable(result, limit).into());
        }
    }
}

/// Gathers a conversation's newest turns within a budget of bytes.
///
/// A turn is kept whole, or as its question and answer alone, so no call is parted from its result.
pub(crate) struct History {
    room: usize,
    newest_first: Vec<Vec<Entry>>,
}

impl History {
    pub(crate) fn new(budget: usize) -> Self {
        Self { room: budget, newest_first: Vec::new() }
    }

    /// The newest turns of `transcript` that fit `budget`.
    pub(crate) fn trim(transcript: &[Entry], budget: usize) -> Vec<Entry> {
        let mut history = Self::new(budget);
        for turn in transcript.chunk_by(|_, next| !matches!(next, Entry::User(_))).rev() {
            if !history.add_older(turn.to_vec()) {
                break;
            }
        }
        history.into_transcript()
    }

    /// Returns false if the turn does not fit; offer no older one after that.
    pub(crate) fn add_older(&mut self, mut turn: Vec<Entry>) -> bool {
        if size(&turn) > self.room {
            turn.retain(|entry| match entry {
                Entry::User(_) => true,
                Entry::Assistant(step) => step.calls.is_empty(),
                Entry::Results(_) => false,
            });
        }
        let Some(room) = self.room.checked_sub(size(&turn)) else { return false };
        self.room = room;
        self.newest_first.push(turn);
        true
    }

    pub(crate) fn into_transcript(self) -> Vec<Entry> {
        self.newest_first.into_iter().rev().flatten().collect()
    }
}

/// The text of an unstructured MCP result. Base64 would fill the context and tell a model nothing.
fn content_blocks(result: &Value) -> Option<String> {
    let blocks = result.as_object().filter(|fields| fields.len() == 1)?.get("content")?;
    let texts = blocks.as_array()?.iter().map(|block| {
        let kind = block["type"].as_str()?;
        let inner = block.get("resource").unwrap_or(block);
        Some(match inner["text"].as_str() {
            Some(text) => text.to_owned(),
            None if inner.get("data").or(inner.get("blob")).is_some() => {
                format!("[{kind}: {}, not shown]", inner["mimeType"].as_str().unwrap_or("binary"))
            }
            None => block.to_string(),
        })
    });
    texts.collect::<Option<Vec<_>>>().filter(|texts| !texts.is_empty()).map(|all| all.join("\n"))
}

/// The block that ends an unstructured result with its reply's headers. They say how to get the rest.
fn last_note(result: &ToolResult) -> Option<&str> {
    let block = result.as_ref().ok()?["content"].as_array()?.last()?;
    block.get("_meta").and(block["text"].as_str())
}

fn size(value: &impl serde::Serialize) -> usize {
    serde_json::to_vec(value).map_or(usize::MAX, |json| json.len())
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};
    use serde_json::json;

    use super::*;
    use crate::model::{Step, ToolCall};

    fn turn(question: &str, result_sizes: &[usize]) -> Vec<Entry> {
        let call = ToolCall { id: "1".into(), name: "read".into(), arguments: json!({}) };
        let steps = result_sizes.iter().flat_map(|&size| {
            let result = Ok("x".repeat(size).into());
            [Entry::Assistant(Step::calling(vec![call.clone()])), Entry::Results(vec![result])]
        });
        let answer = Entry::Assistant(Step::answer("Done."));
        [Entry::User(question.into())].into_iter().chain(steps).chain([answer]).collect()
    }

    #[test]
    fn a_long_result_is_cut_between_characters_with_a_notice() {
        let text = readable(&Ok(json!({"text": "é".repeat(2000)})), 1024);
        assert!((1023..=1024).contains(&text.len()));
        assert!(
            text.ends_with(
                "é\n[Cut: the result has 4011 bytes and the limit is 1024. Ask for less.]"
            )
        );
    }

    #[test]
    fn a_cut_spares_the_headers() {
        let result = json!({"content": [
            {"type": "text", "text": "x".repeat(2000)},
            {"type": "text", "text": "Link: </2>", "_meta": {}},
        ]});
        let text = readable(&Ok(result), 1024);
        assert!(text.len() == 1024 && text.ends_with("Ask for less.]\nLink: </2>"), "{text}");
    }

    #[test]
    fn an_image_is_named_and_not_spelled_out() {
        let result = json!({"content": [
            {"type": "text", "text": "A chart"},
            {"type": "image", "mimeType": "image/png", "data": "AAAA"},
        ]});
        assert_eq!(readable(&Ok(result), 1024), "A chart\n[image: image/png, not shown]");
    }

    #[test]
    fn a_turn_that_is_too_large_keeps_its_question_and_answer() {
        let transcript = [turn("small", &[10]), turn("large", &[5000])].concat();
        let expected = [turn("small", &[10]), turn("large", &[])].concat();
        assert_eq!(History::trim(&transcript, 2000), expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn trimming_fits_the_budget_and_never_parts_a_call_from_its_result(
            turns in prop::collection::vec(prop::collection::vec(0..600_usize, 0..4), 1..8),
            budget in 200..4000_usize,
        ) {
            let transcript: Vec<Entry> = turns.iter().flat_map(|sizes| turn("Why?", sizes)).collect();
            let kept = History::trim(&transcript, budget);
            prop_assert!(size(&kept) <= budget);
            prop_assert!(matches!(kept[0], Entry::User(_)));
            prop_assert_eq!(kept.last(), transcript.last());
            for pair in kept.windows(2) {
                let has_calls = matches!(&pair[0], Entry::Assistant(step) if !step.calls.is_empty());
                prop_assert_eq!(has_calls, matches!(pair[1], Entry::Results(_)));
            }
        }
    }
}
