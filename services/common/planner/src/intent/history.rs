//! What the planner takes from a transcript.

use serde_json::Value;

use super::draft;
use crate::{
    answer::render,
    language::{
        english::{PRONOUNS, Words},
        lexer,
        token::{Clause, Token},
    },
    plan::{Plan, sole_value},
    transcript::{Entry, ToolResult},
};

const MOST_QUESTIONS: usize = 8;
const MOST_FOLLOW_UPS: usize = 8;
/// With more telling words than this, a message's "it" is likely to be one of its own.
const MOST_WORDS_OF_FOLLOW_UP: f32 = 4.0;

/// The user's latest message, with those before it that the planner answered with a question.
pub(crate) struct Exchange<'a> {
    /// Oldest first, each with the question that it follows.
    pub(crate) messages: Vec<(Option<&'a str>, &'a str)>,
    /// The number or text that the turn before the first of them ended with.
    pub(crate) earlier: Option<Value>,
    /// The request that the latest message goes on from, if it cannot stand alone: "and in Rome?".
    pub(crate) topic: Option<&'a str>,
}

impl<'a> Exchange<'a> {
    /// The latest message, unless it may be a value that the planner has asked for.
    pub(crate) fn request(&self) -> Option<&'a str> {
        let &(question, message) = self.messages.last()?;
        (question.is_none() || message.trim_end().ends_with('?')).then_some(message)
    }
}

pub(crate) fn exchange(mut transcript: &[Entry]) -> Exchange<'_> {
    let mut messages = Vec::new();
    while let [before @ .., Entry::User(message)] = transcript {
        transcript = before;
        match before {
            [rest @ .., Entry::Assistant(step)]
                if draft::is_question(&step.text) && messages.len() < MOST_QUESTIONS =>
            {
                messages.push((Some(step.text.as_str()), message.as_str()));
                transcript = rest;
            }
            _ => {
                messages.push((None, message.as_str()));
                break;
            }
        }
    }
    messages.reverse();
    let earlier = match transcript {
        [.., Entry::Results(results), Entry::Assistant(_)] => {
            results.last().and_then(|result| sole_value(&payload(result).ok()?).cloned())
        }
        [.., Entry::Assistant(step)] => render::shown_value(&step.text),
        _ => None,
    };
    let requests = transcript.iter().rev().filter_map(|entry| match entry {
        Entry::User(message) => Some(message.as_str()),
        _ => None,
    });
    let topic = match messages[..] {
        [(_, only)] if goes_on(only) => {
            let requests: Vec<_> = requests.take(MOST_FOLLOW_UPS).collect();
            requests.iter().find(|request| !goes_on(request)).or(requests.last()).copied()
        }
        _ => None,
    };
    Exchange { messages, earlier, topic }
}

fn goes_on(message: &str) -> bool {
    let (tokens, _) = lexer::tokens(message);
    let clause = Clause { message, tokens: &tokens };
    let points_back = |token: &Token| {
        token.is(PRONOUNS) || token.is(Words("its one ones their then there these they those too"))
    };
    clause.has(0, Words("also and but now or same so"))
        || clause.has(0, Words("how what")) && clause.has(1, Words("about if"))
        || clause.weight() <= 1.0 && clause.is_question()
        || clause.weight() <= MOST_WORDS_OF_FOLLOW_UP && tokens.iter().any(points_back)
}

/// The plan of the turn that is under way, and the results of its calls so far.
pub(crate) fn progress(transcript: &[Entry]) -> Option<(Plan, Vec<ToolResult>)> {
    let start = transcript.iter().rposition(|entry| matches!(entry, Entry::User(_)))?;
    let [Entry::Assistant(first), rest @ ..] = &transcript[start + 1..] else { return None };
    let plan = serde_json::from_value(first.state.clone()?).ok()?;
    let results = rest.iter().flat_map(|entry| match entry {
        Entry::Results(results) => results.as_slice(),
        _ => &[],
    });
    Some((plan, results.map(payload).collect()))
}

/// A result without the headers and content blocks that travel beside its own fields.
fn payload(result: &ToolResult) -> ToolResult {
    let mut value = result.clone()?;
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|name, _| name != "_headers" && name != "_content");
    }
    Ok(value)
}
