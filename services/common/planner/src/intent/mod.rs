//! What a message wants, given its best reading: calls only if they explain all of it.

mod draft;
pub(crate) mod history;
mod reply;

use std::sync::Arc;

use self::draft::Draft;
use super::{plan::Argument, reading::Reading};
use crate::{
    answer::render,
    catalogue::{parameter::Style, profile::Profile},
    language::{
        english::{PRONOUNS, QUESTION_WORDS, RESULT_WORDS, THANKS, Words},
        lexer,
        token::{Clause, Kind, Token},
    },
    reading::{
        arithmetic,
        caution::{self, Stance},
        fit::{Fit, Match},
        imported,
    },
};

pub(super) enum Intent {
    Calls(Draft),
    /// An answer from the knowledge base, with what to say of the tools that came close.
    Lookup(Option<String>),
    /// Something that no tool quite does, with what to tell the user.
    Mismatch(String),
    /// That nothing be done.
    Refusal,
    /// A greeting, or to hear what the planner can do.
    Introduction,
    Thanks,
}

impl Intent {
    pub(super) fn new(message: Clause<'_>, reading: Reading, tools: &[Arc<Profile>]) -> Self {
        let Reading { steps, asides, .. } = reading;
        let writes = steps.iter().any(|fit| !fit.tool.read_only);
        let calculates = steps.iter().any(|fit| fit.kind == Match::Calculation);
        let (mut questions, mut unexplained, mut skipped) = (Vec::new(), Vec::new(), 0.0);
        for range in asides {
            let aside = message.part(range.clone());
            let is_question = is_question_apart(aside);
            let matters = match (writes, calculates) {
                (true, _) => {
                    let hesitates =
                        |t: &Token| caution::casts_doubt(t) || t.is(Words("actually sorry"));
                    aside.weight() > 0.0
                        && !caution::is_reason(aside, message.tokens.get(range.end))
                        || aside.tokens.iter().any(hesitates)
                }
                _ if is_question => false,
                (_, true) => {
                    !aside.tokens.iter().all(|t| arithmetic::is_filler(t) || t.word == "!")
                }
                _ => aside.weight() > 0.0,
            };
            unexplained.extend(matters.then(|| aside.text().to_owned()));
            if is_question {
                questions.push(aside.text().to_owned());
            } else {
                skipped += aside.weight();
            }
        }
        let has_stance = |stance| steps.iter().any(|fit| fit.stance == stance);
        let evidence: f32 = steps.iter().map(|fit| fit.evidence).sum();
        let lookup = |best| Self::Lookup(imported::likeliest(message, best, tools));
        if steps.is_empty() && is_small_talk(message) {
            let thanks = message.tokens.iter().any(|token| token.is(THANKS));
            if thanks && !message.is_question() { Self::Thanks } else { Self::Introduction }
        } else if has_stance(Stance::Question) || evidence <= 0.4 * skipped || steps.is_empty() {
            lookup(None)
        } else if steps.iter().all(|fit| fit.stance == Stance::Refusal) {
            Self::Refusal
        } else if let Some((fit, words)) = shortfall(&steps, &unexplained) {
            if fit.tool.is_imported() && (fit.mismatch.is_none() || fit.missing().next().is_some())
            {
                return lookup(Some(&fit.tool));
            }
            let explanation = explain(fit, &words);
            // An order with values in it is no question for the documents.
            let has_values =
                message.tokens.iter().any(Token::is_literal) && fit.missing().next().is_none();
            let looks_up =
                ["get", "list", "search"].iter().any(|verb| fit.tool.actions.contains(*verb));
            match !fit.tool.read_only
                || fit.is_ordered && has_values && !looks_up
                || words.is_empty()
            {
                true => Self::Mismatch(format!(
                    "I have no tool that does just this, so I did nothing. {explanation}"
                )),
                false => Self::Lookup(Some(explanation)),
            }
        } else {
            let refuses = has_stance(Stance::Refusal);
            let (refused, mut steps): (Vec<_>, Vec<_>) =
                steps.into_iter().partition(|fit| fit.stance == Stance::Refusal);
            unexplained.extend(refused.into_iter().map(|fit| fit.wording));
            // A call's place in the plan has moved, so none may refer to another.
            let refers = |value: &Option<Argument>| matches!(value, Some(Argument::Result { .. }));
            steps
                .iter_mut()
                .flat_map(|fit| &mut fit.values)
                .filter(|v| refuses && refers(v))
                .for_each(|v| *v = None);
            Self::Calls(Draft { steps, questions, unexplained, is_confirmed: false })
        }
    }

    /// What stands after the planner has said `question` to this intent, and the user `reply`,
    /// which by itself would mean `fresh`.
    pub(super) fn followed_by(self, question: Option<&str>, reply: &str, fresh: Self) -> Self {
        // A "yes" must agree to the very calls that were shown.
        let mut draft = match self {
            Self::Calls(draft) if question.is_some() && draft.question().as_deref() == question => {
                draft
            }
            _ => return fresh,
        };
        let (tokens, is_whole) = lexer::tokens(reply);
        let reply = Clause { message: reply, tokens: &tokens };
        let is_request = matches!(&fresh, Self::Calls(other) if other.stands_alone());
        if reply::dismisses(reply) {
            Self::Refusal
        } else if is_whole && !is_request && draft.answer(reply) {
            Self::Calls(draft)
        } else {
            fresh
        }
    }

    /// Whether it rests on so little that it may be the end of an earlier question: "for how many days?".
    pub(super) fn may_go_on(&self, message: Clause<'_>) -> bool {
        let is_about_planner = message.tokens.iter().any(|t| t.is(Words("you your tool tools")));
        match self {
            Self::Lookup(_) => true,
            Self::Introduction => message.is_question() && !is_about_planner,
            Self::Calls(draft) => {
                !message.has(0, QUESTION_WORDS) && draft.steps.iter().all(|fit| fit.evidence < 1.0)
            }
            Self::Mismatch(_) | Self::Refusal | Self::Thanks => false,
        }
    }

    /// This intent's last read again, if `message` only gives it other values: "and in Rome?".
    pub(super) fn repeated_with(&self, message: &str) -> Option<Self> {
        let Self::Calls(draft) = self else { return None };
        let (tokens, true) = lexer::tokens(message) else { return None };
        let clause = Clause { message, tokens: &tokens };
        let fit = draft.steps.last()?.repeated(clause)?;
        // Any words at all could be guessed to be a text.
        let takes_prose = fit.tool.parameters.iter().any(|p| p.style() == Some(Style::Prose));
        (fit.cost == 0.0 || !takes_prose).then(|| Self::new(clause, Reading::of(fit), &[]))
    }
}

/// A call that must not be made or offered, with the words that it has no place for.
///
/// A write that is whole is put to the user with such words. A read would show a result without them.
fn shortfall<'a>(steps: &'a [Fit], asides: &[String]) -> Option<(&'a Fit, Vec<String>)> {
    let only_reads = steps.iter().all(|fit| fit.tool.read_only);
    steps.iter().filter(|fit| fit.stance != Stance::Refusal).find_map(|fit| {
        let is_unfinished_import =
            fit.tool.is_imported() && (fit.has_guess || fit.missing().next().is_some());
        let mut words: Vec<String> = fit.mismatch.iter().cloned().collect();
        if words.is_empty() && (fit.tool.read_only || is_unfinished_import) {
            words.extend_from_slice(&fit.unexplained);
        }
        if only_reads || is_unfinished_import {
            words.extend_from_slice(asides);
        }
        // An operand that seems to be missing is likely in the clause beside: "add 3 and 4 times 2".
        let is_calculated = |value: &Argument| {
            matches!(value, Argument::Result { step, .. }
                if steps.get(*step).is_some_and(|fit| fit.kind == Match::Calculation))
        };
        let is_cut_short = steps.len() > 1
            && (arithmetic::is_calculator(&fit.tool)
                || fit.values.iter().flatten().any(is_calculated))
            && fit.missing().next().is_some();
        (!words.is_empty() || fit.kind == Match::Loose || is_cut_short).then_some((fit, words))
    })
}

fn explain(fit: &Fit, words: &[String]) -> String {
    let words = render::quoted(words);
    match (arithmetic::is_calculator(&fit.tool), words.is_empty()) {
        (_, true) => "I cannot tell for certain how to calculate it. Use brackets, or give one step at a time.".to_owned(),
        (true, false) => format!("The calculation has no place for {words}."),
        _ => format!("The closest tool is {}{}, which has no place for {words}.", fit.tool.name, fit.tool.purpose()),
    }
}

/// A question that has nothing to do with the calls beside it, or with their results.
fn is_question_apart(aside: Clause<'_>) -> bool {
    let opening = aside.tokens.iter().find(|token| !token.is(Words("and also then")));
    let reaches_out = |token: &Token| {
        matches!(token.kind, Kind::Number(_))
            || token.is(PRONOUNS)
            || token.is(RESULT_WORDS)
            || arithmetic::is_operator(token)
    };
    opening.is_some_and(|token| token.is(QUESTION_WORDS))
        && aside.weight() >= 2.0
        && !aside.tokens.iter().any(reaches_out)
}

fn is_small_talk(message: Clause<'_>) -> bool {
    let about_itself =
        Words("tool tools capabilities morning great nice cool good bye goodbye lot doing");
    message.tokens.iter().all(|token| token.weight == 0.0 || token.is(about_itself))
}
