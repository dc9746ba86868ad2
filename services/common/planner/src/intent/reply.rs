//! What a reply to one of the planner's questions means.

use crate::{
    catalogue::parameter::Style,
    language::{
        english::{FUNCTION_WORDS, PARTICLES, QUESTION_WORDS, THANKS, Words},
        token::{Clause, Kind, Token},
    },
    plan::Argument,
    reading::{
        binding::{Binding, Role},
        caution::{self, Stance},
        fit::Fit,
    },
};

const AGREEMENT: Words = Words(
    "yes y yeah yep yup sure ok okay confirm confirmed correct proceed go ahead do it please thanks",
);
const DISMISSAL: Words = Words(
    "n nope nah abort cancel forget hold later leave mistake nevermind nothing oops quit skip \
     stop undo wait whoops wrong",
);
/// Words that react to a question without answering it.
const INTERJECTIONS: Words = Words(
    "ah aha alright argh awesome bye cool damn eh er fine good goodbye great haha hello hey hi hm \
     hmm huh lol nice oh ouch perfect right sorry ugh uh um wow",
);
const LONGEST_NAME: usize = 12;

pub(crate) fn agrees(reply: Clause<'_>) -> bool {
    let mut words = reply.tokens.iter().filter(|t| t.kind != Kind::Mark || t.word == "?");
    words.clone().any(|t| !t.is(Words("please thanks it"))) && words.all(|t| t.is(AGREEMENT))
}

pub(crate) fn dismisses(reply: Clause<'_>) -> bool {
    let mut words =
        reply.tokens.iter().filter(|t| t.weight > 0.0 && !t.is(INTERJECTIONS)).peekable();
    words.peek().is_some() && words.all(|token| token.is_negation() || token.is(DISMISSAL))
}

/// Gives the call the values in `reply`, and says whether it had any. A write then waits for a yes,
/// unless they could be nothing but values.
pub(crate) fn fill(fit: &mut Fit, reply: Clause<'_>) -> bool {
    let tool = fit.tool.clone();
    let binding = Binding::new(reply, &tool, fit.values.clone());
    let is_asking = reply.has(0, QUESTION_WORDS);
    // "good" may be a listed value.
    let is_listed = binding.roles.contains(&Role::Choice);
    if is_reaction(reply) && !is_listed || !tool.read_only && is_new_request(reply) {
        return false;
    }
    let leftover: Vec<_> = (reply.tokens.iter().zip(&binding.roles))
        .filter(|(token, role)| {
            **role == Role::Free && token.weight > 0.0 && !tool.has_label(token)
        })
        .map(|(token, _)| token.text.clone())
        .collect();
    let first =
        tool.parameters.iter().zip(&fit.values).position(|(p, v)| p.required && v.is_none());
    let style = first.and_then(|slot| tool.parameters[slot].style());
    let is_name = matches!(style, Some(Style::Name | Style::Place))
        && is_written_as_name(reply.tokens)
        && !binding.roles.iter().any(|role| matches!(role, Role::Label | Role::Choice));
    let is_plain = binding.roles.iter().all(|role| matches!(role, Role::Free | Role::Guess));
    // A remark could be taken for any name, so an API gets a run of plain words only as a title.
    let takes_phrase = !tool.is_imported()
        || is_name
        || first.is_some_and(|slot| tool.parameters[slot].name() == "title");
    // With several values missing, nothing says which one a bare reply is.
    let is_placed = !tool.is_imported() || fit.missing().count() == 1;
    let longest = match style {
        Some(Style::Prose) => usize::MAX,
        Some(Style::Name | Style::Place) if !is_asking && takes_phrase => LONGEST_NAME,
        Some(_) if reply.weight() > 0.0 => 1,
        _ => 0,
    };
    let is_one_value = (is_name || is_plain) && (1..=longest).contains(&reply.tokens.len());
    let is_sure = if let Some(slot) = first.filter(|_| is_one_value) {
        fit.values[slot] = Some(Argument::Given(reply.text().into()));
        is_placed && (is_literal(reply.tokens) || is_name && is_proper_name(reply.tokens))
    } else if binding.values != fit.values && !is_asking && leftover.len() <= 2 {
        if tool.read_only && !leftover.is_empty() {
            return false;
        }
        fit.unexplained.extend(leftover);
        fit.values.clone_from(&binding.values);
        holds_only_values(&binding)
    } else {
        return false;
    };
    if !is_sure && !tool.read_only {
        fit.stance = Stance::Unsure;
    }
    true
}

/// "Thanks!", "oh, ok".
fn is_reaction(reply: Clause<'_>) -> bool {
    let reacts = |token: &Token| token.is(INTERJECTIONS) || token.is(THANKS) || token.is(AGREEMENT);
    let is_idle = |token: &Token| token.kind == Kind::Mark || token.is(FUNCTION_WORDS);
    reply.tokens.iter().any(reacts) && reply.tokens.iter().all(|t| reacts(t) || is_idle(t))
}

/// A question, or an order to look something up.
fn is_new_request(reply: Clause<'_>) -> bool {
    let opening = reply.tokens.iter().find(|token| !token.is(Words("actually first please ,")));
    let looks_up = |token: &Token| ["get", "list", "search"].iter().any(|verb| token.means(verb));
    reply.has(0, QUESTION_WORDS)
        || reply.tokens.last().is_some_and(|token| token.word == "?")
        || opening.is_some_and(looks_up) && !is_written_as_name(reply.tokens)
}

fn holds_only_values(binding: &Binding<'_>) -> bool {
    let Binding { clause, tool, roles, sources, .. } = binding;
    let is_filler = |t: &Token| {
        t.kind == Kind::Mark || t.is(FUNCTION_WORDS) && !caution::casts_doubt(t) || tool.knows(t)
    };
    let mut texts = tool.parameters.iter().zip(sources).filter(|(p, _)| p.style().is_some());
    clause.tokens.iter().zip(roles).all(|(token, role)| match role {
        Role::Free => is_filler(token),
        Role::Guess | Role::Rival => false,
        Role::Label | Role::Choice | Role::Value => true,
    }) && texts.all(|(_, source)| {
        let value = &clause.tokens[source.clone()];
        value.is_empty() || is_literal(value) || is_proper_name(value)
    })
}

fn is_literal(tokens: &[Token]) -> bool {
    matches!(tokens, [token] if token.is_literal())
}

fn is_written_as_name(tokens: &[Token]) -> bool {
    let has_capital = |t: &Token| t.is_wordlike() && t.text.starts_with(char::is_uppercase);
    tokens.first().is_some_and(has_capital)
        && tokens.last().is_some_and(has_capital)
        && tokens.iter().all(|t| has_capital(t) || t.is(PARTICLES) || t.word == ".")
}

/// "Maria Garcia", but not "Not Sure" or "Whatever".
fn is_proper_name(tokens: &[Token]) -> bool {
    let is_common = |t: &Token| {
        t.weight == 0.0 && t.is_wordlike() && !t.is(PARTICLES)
            || t.is_negation()
            || t.is(DISMISSAL)
            || t.is(AGREEMENT)
            || t.is(caution::VAGUE_WORDS)
            || caution::casts_doubt(t)
    };
    is_written_as_name(tokens) && !tokens.iter().any(is_common)
}
