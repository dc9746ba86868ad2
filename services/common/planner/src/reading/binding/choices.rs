//! Parameters with a fixed set of values: enums and flags.

use std::ops::Range;

use super::{Binding, Role};
use crate::{
    catalogue::parameter::{Choice, Direction, Form, Parameter},
    language::{
        english::{FUNCTION_WORDS, Words},
        token::Kind,
    },
    plan::Argument,
};

struct Mention {
    choice: usize,
    tokens: Range<usize>,
    direction: Option<Direction>,
}

impl Binding<'_> {
    pub(super) fn choices(&mut self) {
        let mut open = self.open();
        // What is converted to is marked more plainly than what is converted from.
        open.sort_by_key(|(_, parameter)| parameter.direction != Some(Direction::To));
        for &(slot, parameter) in &open {
            if let Form::Choice(choices) = &parameter.form {
                self.choose(slot, parameter, choices);
            }
        }
        for (slot, parameter) in open {
            let (Form::Choice(choices), Some(Argument::Given(chosen))) =
                (&parameter.form, self.values[slot].clone())
            else {
                continue;
            };
            for mention in self.mentions(choices) {
                let agrees =
                    choices[mention.choice].value == chosen || parameter.direction.is_some();
                self.roles[mention.tokens].fill(if agrees { Role::Choice } else { Role::Rival });
            }
        }
    }

    /// A flag is set by naming it, and cleared by "not", "without" or a following "false".
    pub(super) fn flags(&mut self) {
        for (slot, parameter) in self.open() {
            let named = self.free_tokens().into_iter().find(|(_, token)| {
                token.is_in(&parameter.labels) && !token.is_in(&self.tool.named)
            });
            let (Form::Flag, Some((index, _))) = (&parameter.form, named) else { continue };
            let stated = index + 1 + usize::from(self.clause.has(index + 1, Words(": = to is")));
            let (value, source) = if self.clause.has(stated, Words("true yes false no off")) {
                (self.clause.has(stated, Words("true yes")), index..stated + 1)
            } else if index > 0 && self.clause.tokens[index - 1].is_negation() {
                (false, index - 1..index + 1)
            } else {
                (true, index..index + 1)
            };
            self.assign(slot, Argument::Given(value.into()), source, Role::Value);
        }
    }

    fn choose(&mut self, slot: usize, parameter: &Parameter, choices: &[Choice]) {
        let mentions = self.mentions(choices);
        let wanted = parameter.direction;
        let pointed = mentions.iter().find(|m| wanted.is_some() && m.direction == wanted);
        let neutral = || mentions.iter().find(|m| wanted.is_none() || m.direction.is_none());
        let (choice, source) = match (pointed.or_else(neutral), mentions.first()) {
            (Some(mention), _) => (mention.choice, mention.tokens.clone()),
            // Of two units, naming the one to convert to names the one to convert from.
            (None, Some(other)) if choices.len() == 2 && wanted == Some(Direction::From) => {
                (1 - other.choice, other.tokens.clone())
            }
            _ => return,
        };
        self.assign(slot, Argument::Given(choices[choice].value.clone()), source, Role::Choice);
    }

    fn mentions(&self, choices: &[Choice]) -> Vec<Mention> {
        let mut mentions: Vec<Mention> = Vec::new();
        for (index, token) in self.free_tokens() {
            let is_taken = mentions.last().is_some_and(|last| last.tokens.contains(&index));
            let pair = self.free(index + 1).map(|next| format!("{}{}", token.word, next.word));
            let find = |word: &str| choices.iter().position(|choice| choice.words.contains(word));
            let single = || match token.kind {
                Kind::Quoted => choices.iter().position(|choice| choice.value == *token.text),
                _ if token.is(FUNCTION_WORDS) => None,
                _ => token.terms.iter().rev().find_map(|term| find(term)),
            };
            let paired = pair.filter(|pair| *pair != token.word && token.is_wordlike());
            let found =
                paired.and_then(|pair| Some((find(&pair)?, 2))).or_else(|| Some((single()?, 1)));
            if let Some((choice, length)) = found.filter(|_| !is_taken) {
                let direction = self.direction_at(index);
                mentions.push(Mention { choice, tokens: index..index + length, direction });
            }
        }
        mentions
    }

    fn direction_at(&self, index: usize) -> Option<Direction> {
        let before =
            self.clause.tokens[..index].iter().rfind(|t| !t.is(Words("degrees degree deg °")))?;
        if before.is_operand() || before.word == "from" {
            Some(Direction::From)
        } else {
            before.is(Words("to in into as many >")).then_some(Direction::To)
        }
    }
}
