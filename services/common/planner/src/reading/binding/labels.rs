//! Values that the message names: "age 30", "5 days", "set the name of user 2 to Rob".

use std::ops::Range;

use serde_json::Value;

use super::{Binding, Role};
use crate::{
    catalogue::parameter::{Form, Parameter, Style},
    language::{
        english::Words,
        token::{Kind, Token},
    },
    plan::Argument,
};

/// What may stand between a label and its value.
const LINKS: Words = Words(": = # is of to as be should being now number no . (");

impl Binding<'_> {
    pub(super) fn labelled_values(&mut self) {
        self.after_labels(|parameter, token| token.is_in(&parameter.labels), true);
        self.before_units();
        self.after_labels(|parameter, token| token.is_in(&parameter.hints), false);
        self.after_distant_labels();
    }

    fn after_labels(&mut self, names: impl Fn(&Parameter, &Token) -> bool, outright: bool) {
        for (label, token) in self.free_tokens() {
            let mut open = self.open();
            open.retain(|(_, parameter)| names(parameter, token));
            // Of `user_id` and `order_id`, "order id" means the second.
            let before = self.clause.tokens[..label].last();
            open.sort_by_key(|(_, p)| (!before.is_some_and(|t| t.is_in(&p.hints)), !p.required));
            let links = (label + 1..).take(3).take_while(|&i| self.clause.has(i, LINKS)).count();
            // "a" is an article unless it is plainly a label, and "forecast of" names no value.
            let is_stated = self.clause.has(label + 1, Words(": ="));
            if self.free(label).is_none() || token.word == "a" && !is_stated {
                continue;
            }
            for (slot, parameter) in open {
                let start = label + 1 + links;
                let is_sure = outright && (is_stated || !token.is_in(&self.tool.named));
                if let Some((value, source)) = self.values_at(start, parameter, is_sure)
                    && (is_stated || !self.identifies_another(start, parameter))
                {
                    self.roles[label..start].fill(Role::Label);
                    self.assign(slot, value, source, Role::Value);
                    break;
                }
            }
        }
    }

    /// "5 days".
    fn before_units(&mut self) {
        for (index, token) in self.free_tokens() {
            let (Kind::Number(number), Some(unit)) = (&token.kind, self.free(index + 1)) else {
                continue;
            };
            let mut numeric = self.open();
            numeric.retain(|(_, p)| matches!(p.form, Form::Number) && !p.is_list && !p.is_id());
            let labelled = numeric.iter().find(|(_, p)| unit.is_in(&p.labels) && unit.word != "a");
            let mut described = numeric.iter().filter(|(_, p)| unit.is_in(&p.described));
            let only_described = described.next().filter(|_| described.next().is_none());
            if let Some(&(slot, _)) = labelled.or(only_described).filter(|_| unit.implied.is_none())
            {
                self.assign(
                    slot,
                    Argument::Given(number.clone().into()),
                    index..index + 1,
                    Role::Value,
                );
                self.roles[index + 1] = Role::Label;
            }
        }
    }

    /// "change the age of user 1 to 36", "with 36 as the age".
    fn after_distant_labels(&mut self) {
        for (slot, parameter) in self.open() {
            let tokens = self.free_tokens();
            let labels = |token: &Token| token.weight > 0.0 && token.is_in(&parameter.labels);
            let Some(&(label, _)) = tokens.iter().find(|(_, token)| labels(token)) else {
                continue;
            };
            let value = (label + 2..self.clause.tokens.len())
                .filter(|&start| self.clause.follows(start, Words("to as")))
                .find_map(|start| self.values_at(start, parameter, false));
            if let Some((value, source)) = value.filter(|_| !self.tool.read_only) {
                self.roles[label] = Role::Label;
                self.assign(slot, value, source, Role::Value);
            }
        }
    }

    /// The value that starts at `start`; for a list, all that are joined to it by commas or "and".
    fn values_at(
        &self,
        start: usize,
        parameter: &Parameter,
        is_sure: bool,
    ) -> Option<(Argument, Range<usize>)> {
        let (first, mut end) = self.value_at(start, parameter, is_sure)?;
        let (true, Argument::Given(item)) = (parameter.is_list, &first) else {
            return Some((first, start..end));
        };
        let mut items = vec![item.clone()];
        while self.clause.has(end, Words(", and"))
            && let Some((Argument::Given(item), next)) = self.value_at(end + 1, parameter, false)
        {
            items.push(item);
            end = next;
        }
        Some((Argument::Given(Value::Array(items)), start..end))
    }

    fn value_at(
        &self,
        start: usize,
        parameter: &Parameter,
        is_sure: bool,
    ) -> Option<(Argument, usize)> {
        let token = self.free(start)?;
        match (&parameter.form, &token.kind) {
            (Form::Number | Form::Text(_), Kind::Reference(result)) => {
                Some((result.clone(), start + 1))
            }
            (Form::Number, Kind::Number(number)) => {
                Some((Argument::Given(number.clone().into()), start + 1))
            }
            (Form::Number, Kind::Quoted) => {
                let number = crate::language::numerals::from_digits(&token.text)?;
                Some((Argument::Given(number.into()), start + 1))
            }
            // With nothing else to fill, what surrounds the text need not be told from it here.
            (Form::Text(Style::Prose), kind) if *kind != Kind::Quoted && self.tool.read_only => {
                None
            }
            (Form::Text(style), _) => {
                let end = self.text_end(start, *style, is_sure)?;
                Some((self.text(start..end, *style), end))
            }
            _ => None,
        }
    }
}
