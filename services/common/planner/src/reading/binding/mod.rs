//! Filling a tool's parameters from a clause: the surest evidence first, guesses last.

mod choices;
mod guesses;
mod labels;
mod numbers;
mod texts;

use std::ops::Range;

use serde_json::Value;

use crate::{
    catalogue::{parameter::Parameter, profile::Profile},
    language::token::{Clause, Token},
    plan::{Argument, Assignment},
};

/// What a token turned out to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    Free,
    /// It names a parameter that got a value.
    Label,
    /// It picks one of a parameter's listed values.
    Choice,
    /// It is the value of a parameter, or a part of one.
    Value,
    /// It is taken for a value only because nothing else explains it.
    Guess,
    /// It picks a value of a parameter that already has another.
    Rival,
}

pub(crate) struct Binding<'a> {
    pub(crate) clause: Clause<'a>,
    pub(crate) tool: &'a Profile,
    /// One for each token.
    pub(crate) roles: Vec<Role>,
    /// One for each parameter.
    pub(crate) values: Vec<Option<Argument>>,
    /// The tokens that each value came from.
    pub(crate) sources: Vec<Range<usize>>,
}

impl<'a> Binding<'a> {
    /// Fills those of the tool's parameters that have none of the `values` yet.
    pub(crate) fn new(
        clause: Clause<'a>,
        tool: &'a Profile,
        values: Vec<Option<Argument>>,
    ) -> Self {
        let roles = vec![Role::Free; clause.tokens.len()];
        let mut binding = Self { clause, tool, roles, sources: vec![0..0; values.len()], values };
        binding.text_after_colon();
        binding.choices();
        binding.labelled_values();
        binding.flags();
        binding.evident_texts();
        binding.numbers_in_order();
        binding.quotations();
        binding.remaining_texts();
        binding
    }

    /// The parameters that have no value yet, with their positions.
    pub(crate) fn open(&self) -> Vec<(usize, &'a Parameter)> {
        let parameters = self.tool.parameters.iter().enumerate();
        parameters.filter(|&(slot, _)| self.values[slot].is_none()).collect()
    }

    fn free_tokens(&self) -> Vec<(usize, &'a Token)> {
        let tokens = self.clause.tokens.iter().enumerate();
        tokens.filter(|&(index, _)| self.roles[index] == Role::Free).collect()
    }

    fn free(&self, index: usize) -> Option<&'a Token> {
        self.clause.tokens.get(index).filter(|_| self.roles[index] == Role::Free)
    }

    fn assign(&mut self, slot: usize, value: Argument, source: Range<usize>, role: Role) {
        self.values[slot] = Some(match value {
            Argument::Given(item) if self.tool.parameters[slot].is_list && !item.is_array() => {
                Argument::Given(Value::Array(vec![item]))
            }
            value => value,
        });
        self.roles[source.clone()].fill(role);
        self.sources[slot] = source;
    }
}

pub(crate) fn assignments(tool: &Profile, values: &[Option<Argument>]) -> Vec<Assignment> {
    let filled = tool.parameters.iter().zip(values);
    filled
        .filter_map(|(parameter, value)| {
            let (path, is_text) = (parameter.path.clone(), parameter.style().is_some());
            Some(Assignment { path, is_text, value: value.clone()? })
        })
        .collect()
}
