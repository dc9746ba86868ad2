//! Numbers that only their order assigns: "a number between 1 and 6", "is the result prime".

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

impl Binding<'_> {
    pub(super) fn numbers_in_order(&mut self) {
        let mut slots = self.open();
        slots.retain(|(_, p)| p.required && matches!(p.form, Form::Number));
        let operands = self.operands(slots.len());
        if let [(slot, parameter)] = slots[..]
            && parameter.is_list
        {
            return self.all_numbers(slot);
        }
        // Which of several numbers a write or an API means is not to be guessed from their order.
        if (!self.tool.read_only || self.tool.is_imported()) && slots.len() > 1 {
            return;
        }
        let mut slots = slots.into_iter();
        for ((index, value), (slot, parameter)) in operands.into_iter().zip(&mut slots) {
            let fits = if parameter.is_id() {
                self.may_be_id(index, parameter)
            } else {
                !self.is_owner(index)
            };
            if fits {
                self.assign(slot, value, index..index + 1, Role::Value);
            }
        }
        // An implied number, as in "this week", belongs only where its word does.
        let may_imply = self.tool.read_only && !self.tool.is_imported();
        if let Some((slot, parameter)) = slots.next_back().filter(|_| may_imply) {
            let mut units = self.clause.tokens.iter().filter(|t| t.is_in(&parameter.labels));
            let implied = units.find_map(|token| token.implied.clone());
            self.values[slot] = implied.map(|number| Argument::Given(number.into()));
        }
        self.numeric_id();
    }

    /// The free numbers, and as many references as there is room for beside them.
    fn operands(&self, room: usize) -> Vec<(usize, Argument)> {
        let tokens = self.free_tokens();
        let is_number = |token: &Token| matches!(token.kind, Kind::Number(_));
        let firm = tokens.iter().filter(|(_, t)| t.is_operand() && t.weight > 0.0).count();
        let ones = tokens.iter().filter(|(_, t)| is_number(t) && t.weight == 0.0).count();
        // Pronouns, "one" among them, count only where a number is lacking.
        let mut spare_ones = room.saturating_sub(firm);
        let mut spare_pronouns = spare_ones.saturating_sub(ones);
        let mut operands = Vec::new();
        for (index, token) in tokens {
            let (value, spare) = match &token.kind {
                Kind::Number(number) => (Argument::Given(number.clone().into()), &mut spare_ones),
                Kind::Reference(result) => (result.clone(), &mut spare_pronouns),
                _ => continue,
            };
            if token.weight > 0.0 || *spare > 0 {
                *spare -= usize::from(token.weight == 0.0);
                operands.push((index, value));
            }
        }
        operands
    }

    fn all_numbers(&mut self, slot: usize) {
        let mut numbers = Vec::new();
        for (index, token) in self.free_tokens() {
            if let Kind::Number(number) = &token.kind {
                numbers.push(number.clone().into());
                self.roles[index] = Role::Value;
            }
        }
        self.values[slot] = (!numbers.is_empty()).then_some(Argument::Given(Value::Array(numbers)));
    }

    /// An id that is text may be written as a bare number.
    fn numeric_id(&mut self) {
        let open = self.open();
        let id = open.iter().find(|(_, p)| p.required && p.style() == Some(Style::Id));
        let Some(&(slot, id)) = id else { return };
        let number = self.free_tokens().into_iter().find(|&(index, token)| {
            matches!(token.kind, Kind::Number(_)) && token.weight > 0.0 && self.may_be_id(index, id)
        });
        if let Some((index, _)) = number {
            self.assign(
                slot,
                self.text(index..index + 1, Style::Id),
                index..index + 1,
                Role::Value,
            );
        }
    }

    /// In "user 3's age" the number is no amount.
    fn is_owner(&self, index: usize) -> bool {
        let noun = self.clause.tokens[..index].last();
        let is_thing = matches!(self.clause.tokens[index].kind, Kind::Reference(_))
            || noun.is_some_and(|noun| noun.weight > 0.0 && !self.tool.knows(noun));
        is_thing && self.clause.is_possessive(index + 1)
    }

    /// In "delete 3 users" the number is a count.
    fn may_be_id(&self, index: usize, id: &Parameter) -> bool {
        !self
            .clause
            .tokens
            .get(index + 1)
            .is_some_and(|next| next.is_wordlike() && next.weight > 0.0)
            && !self.clause.follows(index, Words("first last top"))
            && !self.identifies_another(index, id)
    }

    /// In "the label of issue 1" the value at `index` is no label's id, though an API's tool for
    /// labels may well have "issue" in its name.
    pub(super) fn identifies_another(&self, index: usize, id: &Parameter) -> bool {
        let tool = self.tool;
        let before = &self.clause.tokens[..index];
        let noun = before.iter().rposition(|token| token.weight > 0.0 && !token.means("id"));
        let Some(noun) = noun.and_then(|noun| self.free(noun)) else { return false };
        let is_own = |token: &Token| token.is_in(&id.hints) || token.is_in(&id.described);
        // An id that does not say whose it is belongs to the last noun of the tool's name.
        let mut nouns =
            tool.name_parts.iter().filter(|p| p.is_disjoint(&tool.actions) && !p.contains("id"));
        let is_silent =
            nouns.clone().all(|p| p.is_disjoint(&id.hints) && p.is_disjoint(&id.described));
        let is_subject = is_silent && nouns.next_back().is_some_and(|last| noun.is_in(last));
        // The first word of "issueDeleteLabel" is among the actions, but is no verb.
        let is_verb = noun.is_in(&tool.actions)
            && (tool.summary_parts.first().is_some_and(|opening| noun.is_in(opening))
                || ["create", "update", "delete"].iter().any(|verb| noun.means(verb))
                || noun.text == tool.name);
        tool.is_imported()
            && id.is_id()
            && noun.is_wordlike()
            && !(is_own(noun) || is_subject || is_verb || noun.is_negation())
    }
}
