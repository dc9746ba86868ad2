//! The stricter tests for a tool of an imported API or server.
//!
//! A large API has a tool for nearly any noun, so sharing words with one shows little.

use std::sync::Arc;

use super::{
    binding::{Binding, Role},
    caution,
};
use crate::{
    catalogue::profile::Profile,
    language::token::{Clause, Token, Vocabulary},
    plan::Argument,
};

const MOST_NAMED: usize = 3;
/// The share of a message's words that a tool must know to be worth naming.
const LIKELY_SHARE: f32 = 0.66;

/// Whether the clause has a word of the tool's name, and something that a mere subject would not:
/// the tool's verb, its source, or a value that can be nothing else.
pub(crate) fn is_asked_for(binding: &Binding<'_>) -> bool {
    let Binding { clause, tool, roles, .. } = binding;
    let has_sure_value = clause.tokens.iter().zip(roles).any(|(token, role)| {
        *role == Role::Choice && token.span != clause.tokens[0].span && !token.is_in(&tool.named)
            || *role == Role::Value && token.is_literal() && token.weight > 0.0
    });
    has_its_subject(*clause, tool)
        && !clause.asks_for_advice()
        && (caution::is_order(binding) || names_source(*clause, tool) || has_sure_value)
}

/// Whether the clause leaves out a part both of the tool's name and of its summary, so that it may
/// well mean a neighbour.
pub(crate) fn is_vague(binding: &Binding<'_>) -> bool {
    let Binding { clause, tool, values, .. } = binding;
    let filled = || tool.parameters.iter().zip(values).filter(|(_, value)| value.is_some());
    let is_said = |part: &Vocabulary| {
        tool.read_only && (part.contains("get") || part.contains("list"))
            || clause.tokens.iter().any(|token| token.is_in(part))
            || filled().any(|(parameter, value)| {
                // In "delete it", the result before says what kind of thing is meant.
                let refers = matches!(value, Some(Argument::Result { .. }));
                !parameter.labels.is_disjoint(part) || refers && !parameter.hints.is_disjoint(part)
            })
    };
    let is_called = |parts: &[Vocabulary]| !parts.is_empty() && parts.iter().all(is_said);
    // "delete the label" must not clear all labels.
    let is_said_of_one = |word: &String| {
        let has = |word: &str| clause.tokens.iter().any(|token| token.word == word);
        !tool.read_only && word.strip_suffix('s').is_some_and(has) && !has(word)
    };
    let is_meant = (is_called(&tool.name_parts) || is_called(&tool.summary_parts))
        && !tool.name_words.iter().any(is_said_of_one);
    !(is_meant || names_tool(*clause, tool))
}

/// The tools that the message may be meant for, in the order of `tools`, and what each needs.
pub(crate) fn likeliest(
    message: Clause<'_>,
    best: Option<&Arc<Profile>>,
    tools: &[Arc<Profile>],
) -> Option<String> {
    let words: Vec<&Token> =
        message.tokens.iter().filter(|t| t.weight > 0.0 && !t.is_literal()).collect();
    let is_likely = |tool: &&Arc<Profile>| {
        let known = words.iter().filter(|token| tool.knows(token)).count();
        // After its verb, the words that a tool does not know may be the values that it needs.
        let is_ordered = message.tokens.first().is_some_and(|verb| verb.is_in(&tool.actions));
        let needs = tool.parameters.iter().filter(|p| p.required && is_ordered).count();
        let known = (known + needs) as f32;
        tool.is_imported()
            && has_its_subject(message, tool)
            && (names_source(message, tool)
                || !message.is_question() && known >= LIKELY_SHARE * words.len() as f32)
    };
    let mut likely: Vec<_> = tools.iter().filter(is_likely).take(MOST_NAMED).collect();
    if let Some(best) = best.filter(|best| likely.iter().all(|tool| tool.name != best.name)) {
        likely.insert(0, best);
    }
    let lines: Vec<String> = likely
        .into_iter()
        .take(MOST_NAMED)
        .map(|tool| {
            let needs: Vec<_> =
                tool.parameters.iter().filter(|p| p.required).map(|p| p.name()).collect();
            let needs = if needs.is_empty() { "nothing".to_owned() } else { needs.join(", ") };
            format!("- {}{} needs {needs}", tool.name, tool.purpose())
        })
        .collect();
    (!lines.is_empty()).then(|| {
        format!("If you meant a tool, give its name and each value as name: \"value\". The likeliest:\n{}", lines.join("\n"))
    })
}

fn has_its_subject(clause: Clause<'_>, tool: &Profile) -> bool {
    let is_subject = |token: &Token| token.weight > 0.0 && token.is_in(&tool.named);
    // A name may abbreviate what the summary spells out: "repo" for "repository".
    let is_spelled_out = |token: &Token| {
        token.is_in(&tool.described)
            && tool.name_words.iter().any(|word| word.len() > 2 && token.word.starts_with(word))
    };
    clause.tokens.iter().any(|token| is_subject(token) || is_spelled_out(token))
}

fn names_source(clause: Clause<'_>, tool: &Profile) -> bool {
    names_tool(clause, tool) || clause.tokens.iter().any(|token| token.is_in(&tool.source))
}

fn names_tool(clause: Clause<'_>, tool: &Profile) -> bool {
    clause.tokens.iter().any(|token| token.text.eq_ignore_ascii_case(&tool.name))
}
