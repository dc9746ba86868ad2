//! A reply as it arrives, in no provider's format, and the step that it comes to.

use serde_json::{Value, json};

use super::{
    LlmConfig,
    failure::Failure,
    limits::{JsonGauge, Limit, weight},
    think_tags::ThinkTags,
    thinking::{Thinking, Thought},
    tools::{self, Tool},
};
use crate::model::{Step, TextSink, ToolCall};

/// All that it keeps counts against [`Limit::Content`].
pub(super) struct Draft<'a> {
    sink: TextSink<'a>,
    text: String,
    /// If set, the text is in here until the end.
    pub(super) tags: Option<ThinkTags>,
    pub(super) calls: Vec<CallDraft>,
    pub(super) thinking: Thinking,
    pub(super) ending: Option<Ending>,
    /// Whether the provider has said that nothing follows.
    pub(super) is_closed: bool,
    pub(super) usage: Usage,
    pub(super) max_tokens: u32,
    kept: usize,
}

#[derive(Default)]
pub(super) struct CallDraft {
    /// The number by which a stream refers to it.
    pub(super) index: Option<u64>,
    pub(super) id: String,
    pub(super) name: String,
    pub(super) signature: Option<String>,
    pub(super) extra: Option<Value>,
    /// Only its name was said again, so it may be the call before it once more.
    pub(super) may_be_echo: bool,
    arguments: String,
    gauge: JsonGauge,
}

pub(super) enum Ending {
    Whole,
    Cut(Cut),
}

pub(super) enum Cut {
    MaxTokens,
    Context,
    /// Holds the provider's word for the reason.
    Filter(String),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub(super) input: Option<u64>,
    pub(super) output: Option<u64>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(sink: TextSink<'a>, config: &LlmConfig) -> Self {
        Self {
            sink,
            text: String::new(),
            tags: None,
            calls: Vec::new(),
            thinking: Thinking::new(config),
            ending: None,
            is_closed: false,
            usage: Usage::default(),
            max_tokens: config.max_tokens,
            kept: 0,
        }
    }

    pub(super) fn count(&mut self, weight: usize) -> Result<(), Limit> {
        self.kept += weight;
        Limit::Content.check(self.kept)
    }

    pub(super) fn say(&mut self, piece: &str) -> Result<(), Limit> {
        self.count(piece.len())?;
        match &mut self.tags {
            Some(tags) => show(self.sink, tags.push(piece)),
            None => {
                self.text.push_str(piece);
                show(self.sink, piece);
            }
        }
        Ok(())
    }

    pub(super) fn text_length(&self) -> usize {
        self.text.len()
    }

    pub(super) fn think(&mut self, thought: Thought) -> Result<(), Limit> {
        self.count(weight(&json!(thought)) + size_of::<Thought>())?;
        self.thinking.thoughts.push(thought);
        Ok(())
    }

    /// Adds to a text among the message's fields, such as `reasoning_content`.
    pub(super) fn reason(&mut self, field: &str, piece: &str) -> Result<(), Limit> {
        self.count(piece.len())?;
        append(self.thinking.fields.entry(field).or_insert(Value::Null), piece);
        Ok(())
    }

    /// Returns the new call's place in `calls`.
    pub(super) fn begin_call(&mut self, id: &str, name: &str) -> Result<usize, Limit> {
        Limit::Calls.check(self.calls.len() + 1)?;
        self.count(id.len() + name.len())?;
        self.calls.push(CallDraft { id: id.into(), name: name.into(), ..CallDraft::default() });
        Ok(self.calls.len() - 1)
    }

    /// Takes the next piece of the arguments' text, or all of them as an object.
    pub(super) fn add_arguments(&mut self, place: usize, given: &Value) -> Result<(), Limit> {
        let piece = match given {
            Value::Null => String::new(),
            Value::String(piece) => piece.clone(),
            whole => whole.to_string(),
        };
        let call = &mut self.calls[place];
        let piece = if call.has_arguments() { piece.as_str() } else { piece.trim_start() };
        // A call may begin with `{}` in place of its arguments, and may end by repeating them.
        if call.is_whole() && (piece.trim().is_empty() || piece == "{}" || piece == call.arguments)
        {
            return Ok(());
        }
        if call.arguments == "{}" {
            (call.arguments, call.gauge) = Default::default();
        }
        Limit::Arguments.check(call.arguments.len() + piece.len())?;
        let before = call.gauge.weight();
        piece.bytes().for_each(|byte| call.gauge.advance(byte));
        call.arguments.push_str(piece);
        let added = call.gauge.weight() - before;
        self.count(added)
    }

    pub(super) fn into_step(mut self, ending: Ending, tools: &[Tool<'_>]) -> Result<Step, Failure> {
        if let Some(tags) = self.tags.take() {
            let (text, shown) = tags.finish(matches!(ending, Ending::Cut(_)));
            show(self.sink, &text[shown..]);
            self.text = text;
        }
        let calls = distinct(self.calls);
        let is_blank = self.text.trim().is_empty();
        match ending {
            // A call that was cut short must not run.
            Ending::Cut(cut) if is_blank || !calls.is_empty() => return Err(Failure::Cut(cut)),
            Ending::Cut(cut) => {
                let notice = format!("\n\n[The answer was cut {}.]", cut.place(self.max_tokens));
                show(self.sink, &notice);
                self.text.push_str(&notice);
            }
            Ending::Whole if is_blank && calls.is_empty() => return Err(Failure::NoAnswer),
            Ending::Whole => {}
        }
        let mut thinking = self.thinking;
        thinking.call_signatures =
            calls.iter().map(|(call, _)| Some(vec![call.signature.clone()?])).collect();
        if calls.iter().any(|(call, _)| call.extra.is_some()) {
            thinking.call_extras = calls.iter().map(|(call, _)| call.extra.clone()).collect();
        }
        let calls = calls.into_iter().map(|(call, given)| call.into_call(given, tools)).collect();
        Ok(Step { calls, state: Some(json!(thinking)), ..Step::answer(self.text) })
    }
}

impl CallDraft {
    pub(super) fn is_whole(&self) -> bool {
        self.gauge.is_whole()
    }

    pub(super) fn has_arguments(&self) -> bool {
        !self.arguments.is_empty()
    }

    /// Arguments that are no JSON stay text, and the model gets an error that it can act on.
    fn parsed_arguments(&self) -> Value {
        match serde_json::from_str(&self.arguments) {
            Ok(Value::Null) => json!({}),
            Ok(arguments) => arguments,
            Err(_) if self.has_arguments() => self.arguments.clone().into(),
            Err(_) => json!({}),
        }
    }

    fn may_repeat(&self, earlier: &Self) -> bool {
        let has_same_id = !self.id.is_empty() && self.id == earlier.id;
        self.name == earlier.name && (has_same_id || self.may_be_echo)
    }

    fn into_call(self, arguments: Value, offered: &[Tool<'_>]) -> ToolCall {
        let mut call = ToolCall { id: self.id, name: self.name, arguments };
        tools::restore_names(&mut call, offered);
        call
    }
}

impl Cut {
    pub(super) fn filter(reason: &str) -> Self {
        Self::Filter(reason.chars().take(40).collect())
    }

    fn place(&self, max_tokens: u32) -> String {
        match self {
            Self::MaxTokens => format!("at MAX_TOKENS, {max_tokens} tokens"),
            Self::Context => "at the end of the model's context".to_owned(),
            Self::Filter(reason) => format!("by the provider's content filter: {reason}"),
        }
    }
}

pub(super) fn append(text: &mut Value, piece: &str) {
    match text {
        Value::String(text) => text.push_str(piece),
        other => *other = piece.into(),
    }
}

fn show(sink: TextSink<'_>, piece: &str) {
    if let Some(sink) = sink.filter(|_| !piece.is_empty()) {
        sink(piece);
    }
}

/// The calls, each with its parsed arguments. One that the server sent twice must run once.
fn distinct(calls: Vec<CallDraft>) -> Vec<(CallDraft, Value)> {
    let mut kept: Vec<(CallDraft, Value)> = Vec::new();
    for call in calls {
        let (arguments, is_bare) = (call.parsed_arguments(), !call.has_arguments());
        let original = kept
            .iter_mut()
            .find(|(earlier, given)| call.may_repeat(earlier) && (is_bare || *given == arguments));
        match original {
            Some((earlier, _)) => earlier.extra = earlier.extra.take().or(call.extra),
            None if is_bare && call.name.is_empty() => {}
            None => kept.push((call, arguments)),
        }
    }
    kept
}
