//! What one request to a provider costs its caller.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::json;

use super::{dialogue::Dialogue, draft::Usage, failure::Failure, tools::Tool};
use crate::model::{Prompt, Step};

/// About what English takes.
const BYTES_IN_A_TOKEN: usize = 4;

/// Puts its tokens on the prompt's meter when dropped. They are estimated where the provider gave no
/// count, so that neither a silent server nor hanging up before the count gets round a budget.
pub(super) struct Charge<'a> {
    prompt: Prompt<'a>,
    dialogue: &'a Dialogue<'a>,
    written: &'a AtomicUsize,
    reported: Usage,
}

impl<'a> Charge<'a> {
    /// `written` counts the bytes of text that are streamed.
    pub(super) fn new(
        prompt: Prompt<'a>,
        dialogue: &'a Dialogue<'a>,
        written: &'a AtomicUsize,
    ) -> Self {
        Self { prompt, dialogue, written, reported: Usage::default() }
    }

    pub(super) fn settle(mut self, reported: Usage, outcome: &Result<Step, Failure>) {
        self.reported = match outcome {
            Err(Failure::Refused { .. } | Failure::Unreachable(_)) => {
                Usage { input: Some(0), output: Some(0) }
            }
            Ok(step) if reported.output.is_none() => {
                let calls = step
                    .calls
                    .iter()
                    .map(|call| call.name.len() + call.arguments.to_string().len());
                Usage { output: Some(tokens(step.text.len() + calls.sum::<usize>())), ..reported }
            }
            _ => reported,
        };
    }
}

impl Drop for Charge<'_> {
    fn drop(&mut self) {
        let Prompt { transcript, meter, .. } = self.prompt;
        let input = self.reported.input.unwrap_or_else(|| {
            let Dialogue { system, tools, .. } = self.dialogue;
            let tools: usize = tools.iter().map(Tool::size).sum();
            tokens(system.len() + json!(transcript).to_string().len() + tools)
        });
        meter.add(
            input,
            self.reported.output.unwrap_or(tokens(self.written.load(Ordering::Relaxed))),
        );
    }
}

fn tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_IN_A_TOKEN) as u64
}
