//! Whether a message really orders a write.

use super::binding::{Binding, Role};
use crate::{
    catalogue::parameter::Style,
    language::{
        english::{QUESTION_WORDS, Words},
        token::{Clause, Kind, Token},
    },
};

/// All that may come before the verb of an order.
const PREAMBLE: Words = Words(
    "a actually ahead also an and can could first for go hello help hey hi i i'd just kindly let \
     like me mind need next now ok okay on please pls plz s so sorry thanks the to u us want wanna \
     we we'd well will with would yo you",
);
/// Words that widen an order beyond the one thing that a call changes.
const QUANTIFIERS: Words = Words("all each every everything list");
/// Words that put a condition on an order.
const HEDGES: Words =
    Words("but except if maybe might perhaps should suppose unless until when whether");
/// Words that stand where a value would, and leave it open.
pub(crate) const VAGUE_WORDS: Words = Words(
    "another anybody anyone anything dunno else hmm idk nothing other random same somebody someone \
     something um whatever whichever whoever",
);
/// Words that may follow an unquoted name without being more of it.
const AFTER_NAMES: Words =
    Words("and as at because for from in now on please pls since thank thanks to who whose with");

/// What a clause wants done about the call that it describes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stance {
    Order,
    /// It may be an order, but the user should say so.
    Unsure,
    /// It asks about the call.
    Question,
    /// It forbids the call.
    Refusal,
}

pub(crate) fn stance(binding: &Binding<'_>) -> Stance {
    let Binding { clause, tool, roles, .. } = binding;
    let mut free =
        clause.tokens.iter().enumerate().filter(|(index, _)| roles[*index] == Role::Free);
    if tool.read_only {
        // A read is harmless, but its "if" or "not" may reach a write beside it.
        let is_hedged = free.any(|(_, token)| casts_doubt(token));
        return if is_hedged { Stance::Unsure } else { Stance::Order };
    }
    let position = verb(binding);
    let preamble = clause.part(0..position.unwrap_or(roles.len()));
    if preamble.asks_for_advice()
        || preamble.tokens.iter().any(|token| token.is(QUESTION_WORDS))
        || clause.has(0, Words("am are did does has have is was were"))
    {
        return Stance::Question;
    }
    if preamble.tokens.iter().any(Token::is_negation) {
        return Stance::Refusal;
    }
    let Some(position) = position else { return Stance::Unsure };
    let verb = &clause.tokens[position].word;
    let is_imperative = !verb.ends_with("ed")
        && (!verb.ends_with("ing") || clause.follows(position, Words("mind")))
        && !clause.follows(position, Words("i we will"));
    let is_addressed = preamble.tokens.iter().any(|token| token.is(Words("you u please")));
    let is_hedged = free.any(|(index, token)| {
        index < position && token.is_wordlike() && !token.is(PREAMBLE) && !token.is_in(&tool.named)
            || casts_doubt(token)
            || token.is(QUANTIFIERS)
            || token.word == "?" && !is_addressed
            || index > position && clause.is_possessive(index) && tool.actions.contains("delete")
    });
    if is_imperative && !is_hedged && !roles.contains(&Role::Guess) && !has_vague_name(binding) {
        Stance::Order
    } else {
        Stance::Unsure
    }
}

/// Whether an unquoted name may be only the start of a phrase, as in "whatever you like".
fn has_vague_name(binding: &Binding<'_>) -> bool {
    let Binding { clause, tool, roles, sources, .. } = binding;
    tool.parameters.iter().zip(sources).any(|(parameter, source)| {
        let value = &clause.tokens[source.clone()];
        let runs_on = clause.tokens.get(source.end).is_some_and(|next| {
            roles[source.end] == Role::Free
                && next.is_wordlike()
                && !next.is(AFTER_NAMES)
                && !tool.knows(next)
        });
        matches!(parameter.style(), Some(Style::Id | Style::Name | Style::Place))
            && value.last().is_some_and(|token| token.kind == Kind::Word)
            && (runs_on || value.iter().any(|token| token.is(VAGUE_WORDS)))
    })
}

/// Whether the clause has the tool's verb and, before anything is guessed for it, its object too.
pub(crate) fn asks_for(binding: &Binding<'_>) -> bool {
    let Binding { clause, tool, roles, .. } = binding;
    let names_object = clause.tokens.iter().zip(roles).any(|(token, role)| {
        (*role == Role::Free || *role == Role::Label && token.is_in(&tool.named))
            && token.weight > 0.0
            && tool.knows(token)
            && !token.is_in(&tool.actions)
    });
    verb(binding).is_some()
        && (names_object || tool.name_parts.len() == 1 || !roles.contains(&Role::Guess))
}

/// Where the clause has a verb that asks for the tool.
pub(crate) fn verb(binding: &Binding<'_>) -> Option<usize> {
    binding.clause.tokens.iter().zip(&binding.roles).position(|(token, role)| {
        !matches!(role, Role::Value | Role::Guess) && token.is_in(&binding.tool.actions)
    })
}

/// Whether the clause opens with the tool's verb, or for a read with any verb of looking.
pub(crate) fn is_order(binding: &Binding<'_>) -> bool {
    let Binding { clause, tool, .. } = binding;
    let looks = |token: &Token| ["get", "list", "search"].iter().any(|verb| token.means(verb));
    let verb =
        clause.tokens.iter().position(|token| token.kind != Kind::Mark && !token.is(PREAMBLE));
    verb.is_some_and(|index| {
        let verb = &clause.tokens[index];
        !clause.part(0..index + 1).is_question()
            && (verb.is_in(&tool.actions) || tool.read_only && (looks(verb) || verb.word == "look"))
    })
}

pub(crate) fn casts_doubt(token: &Token) -> bool {
    token.is_negation() || token.is(HEDGES)
}

/// Whether words beside an order only give its reason: "Bob has left, so ...", "... because ...".
pub(crate) fn is_reason(aside: Clause<'_>, next: Option<&Token>) -> bool {
    aside.has(0, Words("because since")) || next.is_some_and(|token| token.word == "so")
}

/// Looking a thing up is no answer to an order to change it.
pub(crate) fn asks_to_write(binding: &Binding<'_>) -> bool {
    let Binding { clause, tool, roles, .. } = binding;
    let looks_up =
        tool.read_only && ["get", "list"].iter().any(|verb| tool.actions.contains(*verb));
    let first = clause
        .tokens
        .iter()
        .zip(roles)
        .find(|(token, _)| token.weight > 0.0 && !token.is_negation());
    looks_up
        && first.is_some_and(|(token, role)| {
            ["create", "update", "delete"].iter().any(|verb| token.means(verb))
                && *role == Role::Free
                && !token.is_in(&tool.named)
        })
}
