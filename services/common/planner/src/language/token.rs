//! The units that a message is read in.

use std::{collections::HashSet, ops::Range};

use serde_json::Number;

use super::{
    english::{self, FUNCTION_WORDS, LIGHT_WORDS, NEGATIONS, QUESTION_WORDS, Words},
    numerals,
};
use crate::{catalogue::parameter::Style, plan::Argument};

/// A set of [`english::terms`].
pub(crate) type Vocabulary = HashSet<String>;

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    /// Where it stands in the message.
    pub(crate) span: Range<usize>,
    /// As written, without quotation marks.
    pub(crate) text: String,
    /// In lower case, or the word that a phrase stands for. Empty for a quotation.
    pub(crate) word: String,
    pub(crate) terms: Vec<String>,
    /// The number that a word such as "week" brings with it.
    pub(crate) implied: Option<Number>,
    /// How much it counts against a reading that cannot explain it.
    pub(crate) weight: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Word,
    Number(Number),
    Quoted,
    /// Neither a word nor a number: an id, an address, a date.
    Code,
    /// Punctuation or a symbol.
    Mark,
    /// Words that stand for the result of another call.
    Reference(Argument),
}

const VALUE_WEIGHT: f32 = 1.5;

impl Token {
    pub(crate) fn new(kind: Kind, span: Range<usize>, text: &str) -> Self {
        let mut token = Self {
            weight: if kind == Kind::Mark { 0.0 } else { VALUE_WEIGHT },
            kind,
            span,
            text: text.to_owned(),
            word: String::new(),
            terms: Vec::new(),
            implied: None,
        };
        match token.kind {
            Kind::Word | Kind::Code => token.read_as(&text.to_lowercase().replace('’', "'")),
            Kind::Number(_) | Kind::Mark => token.word = text.to_lowercase(),
            Kind::Quoted | Kind::Reference(_) => {}
        }
        token
    }

    /// Gives the token the meaning of `word`.
    pub(crate) fn read_as(&mut self, word: &str) {
        // "you've" and "we'll" say no more than their first halves.
        let contracted =
            ["'d", "'ll", "'m", "'re", "'ve"].iter().find_map(|end| word.strip_suffix(end));
        let is_filler =
            FUNCTION_WORDS.contains(contracted.unwrap_or(word)) || LIGHT_WORDS.contains(word);
        self.weight = if is_filler { 0.0 } else { 1.0 };
        self.word = word.to_owned();
        self.terms = english::terms(&word.replace(['-', '_'], ""));
        if let Some((sense, number)) = english::quantity(word) {
            self.terms.push(sense.to_owned());
            self.implied = numerals::from_float(number);
        }
    }

    pub(crate) fn is(&self, words: Words) -> bool {
        words.contains(&self.word)
    }

    pub(crate) fn means(&self, sense: &str) -> bool {
        self.terms.iter().any(|term| term == sense)
    }

    /// A compound such as "date/time" is in a vocabulary that has all its parts.
    pub(crate) fn is_in(&self, vocabulary: &Vocabulary) -> bool {
        self.terms.iter().any(|term| vocabulary.contains(term))
            || self.kind == Kind::Code
                && self.word.split(['-', '/']).all(|part| vocabulary.contains(part))
    }

    pub(crate) fn is_wordlike(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Code)
    }

    pub(crate) fn is_operand(&self) -> bool {
        matches!(self.kind, Kind::Number(_) | Kind::Reference(_))
    }

    pub(crate) fn is_negation(&self) -> bool {
        self.is(NEGATIONS) || self.word.ends_with("n't")
    }

    /// Whether it is written like a name. "I" and a shouted "IN" are not.
    pub(crate) fn is_capitalised(&self) -> bool {
        let is_shouted_grammar = self.weight == 0.0 && !self.text.contains(char::is_lowercase);
        self.is_wordlike()
            && self.text.starts_with(char::is_uppercase)
            && !is_shouted_grammar
            && !self.word.starts_with("i'")
    }

    /// A quotation, a number, an address or a code with a digit in it: a value, and not language.
    pub(crate) fn is_literal(&self) -> bool {
        match self.kind {
            Kind::Quoted | Kind::Number(_) | Kind::Reference(_) => true,
            Kind::Code => self.text.contains(char::is_numeric) || Style::of(&self.text).is_some(),
            Kind::Word | Kind::Mark => false,
        }
    }
}

/// A run of a message's tokens.
#[derive(Clone, Copy)]
pub(crate) struct Clause<'a> {
    pub(crate) message: &'a str,
    pub(crate) tokens: &'a [Token],
}

impl<'a> Clause<'a> {
    pub(crate) fn part(self, range: Range<usize>) -> Self {
        Self { tokens: &self.tokens[range], ..self }
    }

    /// The clause as the user wrote it.
    pub(crate) fn text(self) -> &'a str {
        match self.tokens {
            [] => "",
            [only] => &only.text,
            [first, .., last] => &self.message[first.span.start..last.span.end],
        }
    }

    pub(crate) fn weight(self) -> f32 {
        self.tokens.iter().map(|token| token.weight).sum()
    }

    /// Whether there is a token at `index`, and it is one of `words`.
    pub(crate) fn has(self, index: usize, words: Words) -> bool {
        self.tokens.get(index).is_some_and(|token| token.is(words))
    }

    pub(crate) fn follows(self, index: usize, words: Words) -> bool {
        index > 0 && self.has(index - 1, words)
    }

    /// Whether the "'s" of a possessive starts at `index`.
    pub(crate) fn is_possessive(self, index: usize) -> bool {
        self.has(index, Words("' ’")) && self.has(index + 1, Words("s"))
    }

    /// Whether it is put as a question. "Could you ...?" is an order.
    pub(crate) fn is_question(self) -> bool {
        let asks = self.tokens.iter().any(|token| token.is(QUESTION_WORDS) || token.word == "?");
        asks && !self.tokens.iter().any(|token| token.is(Words("you u please")))
            || self.has(0, QUESTION_WORDS)
            || self.has(0, Words("am are does has is should was were"))
            || self.asks_for_advice()
    }

    /// Whether it asks how a thing is done, or whether it may be: "how do I", "can we".
    pub(crate) fn asks_for_advice(self) -> bool {
        (1..self.tokens.len()).any(|index| {
            self.follows(index, Words("can could do may must shall should would"))
                && self.has(index, Words("i we one"))
                && !self.has(index + 1, Words("get have see"))
                || self.follows(index, Words("how")) && self.has(index, Words("to"))
        })
    }
}
