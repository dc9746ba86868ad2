//! What a server turns out to need. Its address and its model's name seldom tell.

use std::collections::BTreeSet;

use super::{LlmConfig, Provider};

/// A change to the request that answers a server's objection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lesson {
    UseResponses,
    UseMaxCompletionTokens,
    OmitStreamOptions,
    OmitPlainReasoning,
    /// The signed thinking of earlier steps is no longer valid.
    OmitThinking,
    /// The text has more tokens than its size suggests.
    ExpectDenseText,
}

#[derive(Clone, Default)]
pub(super) struct Habits {
    lessons: BTreeSet<Lesson>,
    /// The context that Ollama has loaded its model with, in tokens.
    pub(super) context: usize,
    /// Whether the last reply closed a `<think>` block that it had not opened.
    pub(super) thinks_unopened: bool,
}

impl Habits {
    pub(super) fn of(config: &LlmConfig) -> Self {
        let host = config.base_url.host_str().unwrap_or_default();
        let is_openai = host == "api.openai.com" || host.ends_with(".api.openai.com");
        let first =
            (config.provider == Provider::OpenAi && is_openai).then_some(Lesson::UseResponses);
        Self { lessons: first.into_iter().collect(), ..Self::default() }
    }

    pub(super) fn has(&self, lesson: Lesson) -> bool {
        self.lessons.contains(&lesson)
    }

    /// Returns false if the lesson is not new.
    pub(super) fn learn(&mut self, lesson: Lesson) -> bool {
        self.lessons.insert(lesson)
    }

    /// Takes over, from a request that was accepted, what holds for the server and not only for
    /// that conversation.
    pub(super) fn keep(&mut self, accepted: &Self) {
        let lasts =
            |lesson: &&Lesson| !matches!(lesson, Lesson::OmitThinking | Lesson::ExpectDenseText);
        self.lessons.extend(accepted.lessons.iter().filter(lasts));
        self.context = self.context.max(accepted.context);
    }
}
