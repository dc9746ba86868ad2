//! How much of a provider's reply is read and kept. A server need not keep to `MAX_TOKENS`.

use std::fmt;

use serde_json::Value;

/// About what a parsed JSON value takes beyond its text.
const VALUE_WEIGHT: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Limit {
    /// One line or event of a stream, or a reply that comes whole.
    Event,
    /// The text, reasoning and calls of a reply, together.
    Content,
    Arguments,
    Calls,
    /// All that is sent, where each token may have an event of its own.
    Stream {
        max_tokens: u32,
    },
}

impl Limit {
    pub(super) fn most(self) -> usize {
        match self {
            Self::Event | Self::Content => 4 << 20,
            Self::Arguments => 1 << 20,
            Self::Calls => 128,
            Self::Stream { max_tokens } => {
                (max_tokens as usize).saturating_mul(1 << 10).saturating_add(8 << 20)
            }
        }
    }

    pub(super) fn check(self, amount: usize) -> Result<(), Self> {
        if amount <= self.most() { Ok(()) } else { Err(self) }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self {
            Self::Calls => return write!(formatter, "{} tool calls", self.most()),
            Self::Event => "one piece",
            Self::Content => "its text, reasoning and calls",
            Self::Arguments => "a call's arguments",
            Self::Stream { .. } => "the whole stream",
        };
        write!(formatter, "{} MiB for {what}", self.most() >> 20)
    }
}

/// What a value counts for against a limit. A list of digits takes far more room than its text.
pub(super) fn weight(value: &Value) -> usize {
    VALUE_WEIGHT
        + match value {
            Value::String(text) => text.len(),
            Value::Number(number) => number.as_str().len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(fields) => fields.iter().map(|(key, it)| key.len() + weight(it)).sum(),
            Value::Null | Value::Bool(_) => 0,
        }
}

/// Follows JSON text as it arrives, to tell where it ends and what it would weigh if parsed.
#[derive(Default)]
pub(super) struct JsonGauge {
    depth: usize,
    in_string: bool,
    is_escaped: bool,
    has_closed: bool,
    weight: usize,
}

impl JsonGauge {
    pub(super) fn advance(&mut self, byte: u8) {
        self.weight += 1;
        match byte {
            _ if self.is_escaped => self.is_escaped = false,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => self.is_escaped = byte == b'\\',
            b'{' | b'[' => (self.depth, self.weight) = (self.depth + 1, self.weight + VALUE_WEIGHT),
            b'}' | b']' => (self.depth, self.has_closed) = (self.depth.saturating_sub(1), true),
            b',' => self.weight += VALUE_WEIGHT,
            _ => {}
        }
    }

    /// Whether an object or a list has been opened and closed.
    pub(super) fn is_whole(&self) -> bool {
        self.has_closed && self.depth == 0
    }

    pub(super) fn weight(&self) -> usize {
        self.weight
    }
}
