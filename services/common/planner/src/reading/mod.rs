//! Reading a whole message as a sequence of calls.
//!
//! A message may be cut at any punctuation or conjunction. Of all the ways to cut it, the one that
//! leaves least unexplained wins, so "add 1 and 4" is one call and "add 1 to 4 and double it" two.

pub(crate) mod arithmetic;
pub(crate) mod binding;
pub(crate) mod caution;
pub(crate) mod fit;
pub(crate) mod imported;
mod mismatch;
mod nesting;

use std::{cell::Cell, ops::Range, sync::Arc};

use serde_json::Value;

use self::fit::{Fit, Match};
use super::plan::Argument;
use crate::{
    catalogue::profile::Profile,
    language::{
        english::{PRONOUNS, RESULT_WORDS, Words},
        token::{Clause, Kind, Token},
    },
};

const CONJUNCTIONS: Words = Words("also and because but since so then");
const MOST_PIECES: usize = 16;
/// How many tokens may be matched against tools for one message, over all the ways to read it.
const MOST_EFFORT: usize = 1_000_000;

// What a reading costs, in unexplained words; see also `fit`.
const STEP: f32 = 0.25;
const ASIDE: f32 = 0.3;
const SKIPPED_WORD: f32 = 0.8;
const UNSPOKEN: f32 = 0.2;
const SAME_SUBJECT: f32 = 0.6;
const EARLIER_TURN: f32 = 0.45;
/// Two tools whose ranks are closer than this fit equally well.
const TIE: f32 = 0.01;

#[derive(Clone, Default)]
pub(super) struct Reading {
    pub(super) steps: Vec<Fit>,
    /// The runs of tokens that belong to no call.
    pub(super) asides: Vec<Range<usize>>,
    cost: f32,
}

pub(super) struct Reader<'a> {
    candidates: &'a [Arc<Profile>],
    /// The result of the turn before, which "that" may mean.
    earlier: Option<&'a Value>,
    effort: Cell<usize>,
}

/// Where a clause may start, and the end.
fn cuts(tokens: &[Token]) -> Vec<usize> {
    let joins = |token: &Token| token.is(CONJUNCTIONS) || token.is(Words(". ? ! , ;"));
    let is_cut = |&index: &usize| {
        let (before, token) = (&tokens[index - 1], &tokens[index]);
        let starts = token.is(CONJUNCTIONS) || joins(before) && token.kind != Kind::Mark;
        starts && !before.is(CONJUNCTIONS)
    };
    let inner = (1..tokens.len()).filter(is_cut).take(MOST_PIECES - 1);
    [0].into_iter().chain(inner).chain([tokens.len()]).collect()
}

impl Reading {
    pub(super) fn of(fit: Fit) -> Self {
        Self { steps: vec![fit], ..Self::default() }
    }
}

impl<'a> Reader<'a> {
    pub(super) fn new(candidates: &'a [Arc<Profile>], earlier: Option<&'a Value>) -> Self {
        Self { candidates, earlier, effort: Cell::new(0) }
    }

    /// A message that is too intricate to read within [`MOST_EFFORT`] means no call.
    pub(super) fn read(&self, message: Clause<'_>) -> Reading {
        let cuts = cuts(message.tokens);
        // The best reading of the message up to each cut.
        let mut best = vec![Reading::default()];
        for &end in &cuts[1..] {
            let readings = best
                .iter()
                .zip(&cuts)
                .map(|(before, &start)| self.extend(before, message, start..end));
            let cheapest = readings.min_by(|a, b| a.cost.total_cmp(&b.cost));
            best.extend(cheapest);
        }
        best.pop().filter(|_| self.effort.get() <= MOST_EFFORT).unwrap_or_default()
    }

    fn extend(&self, before: &Reading, message: Clause<'_>, range: Range<usize>) -> Reading {
        let lead = range.clone().take_while(|&index| message.has(index, CONJUNCTIONS)).count();
        let clause = message.part(range.start + lead..range.end);
        let mut reading = before.clone();
        match self.calls(clause, &before.steps) {
            Some(steps) => {
                reading.cost += cost(&steps);
                reading.steps.extend(steps);
            }
            None => {
                reading.cost += ASIDE + SKIPPED_WORD * clause.weight();
                reading.asides.push(range);
            }
        }
        reading
    }

    /// A calculation, one call, or an inner call followed by those that use its result.
    fn calls(&self, clause: Clause<'_>, before: &[Fit]) -> Option<Vec<Fit>> {
        self.spend(clause)?;
        if let Some(calculation) = self.calculation(clause, before) {
            return Some(calculation);
        }
        let single = self.call(clause, before).map(|fit| vec![fit]);
        if single.as_ref().is_some_and(|steps| cost(steps) <= STEP) {
            return single;
        }
        let nested = self.nested_calls(clause, before);
        single.into_iter().chain(nested).min_by(|a, b| cost(a).total_cmp(&cost(b)))
    }

    fn calculation(&self, clause: Clause<'_>, before: &[Fit]) -> Option<Vec<Fit>> {
        let current = match before.last() {
            // What the grammar could not read as one calculation does not become two.
            Some(last) if last.kind == Match::Calculation => return None,
            Some(_) => Some(Argument::Result { step: before.len() - 1, field: None }),
            None => self.earlier.filter(|value| value.is_number()).cloned().map(Argument::Given),
        };
        arithmetic::calls(clause, before, current, self.candidates)
    }

    fn nested_calls(&self, clause: Clause<'_>, before: &[Fit]) -> Option<Vec<Fit>> {
        let applied = nesting::innermost(clause.tokens).into_iter().find_map(|range| {
            let fit = self.best(clause.part(range.clone()))?;
            let is_whole = fit.cost == 0.0 && fit.tool.read_only && !fit.tool.is_imported();
            is_whole.then(|| (range, vec![fit]))
        });
        let (range, inner) = applied.or_else(|| {
            (1..clause.tokens.len()).find_map(|start| {
                let rest = clause.part(start..clause.tokens.len());
                let (calls, length) = arithmetic::leading_calls(rest, before, self.candidates)?;
                Some((start..start + length, calls))
            })
        })?;
        let mut steps = [before, &inner].concat();
        let result = Argument::Result { step: steps.len() - 1, field: None };
        let tokens = nesting::replace(clause, range, result);
        let outer = self.calls(Clause { tokens: &tokens, ..clause }, &steps)?;
        outer.iter().all(|fit| fit.cost == 0.0 && fit.tool.read_only).then_some(())?;
        steps.extend(outer);
        Some(steps.split_off(before.len()))
    }

    /// The best call for the clause as it stands, or with an earlier result in it.
    fn call(&self, clause: Clause<'_>, before: &[Fit]) -> Option<Fit> {
        let plain = self.best(clause);
        let (result, penalty) = match (before.len(), self.earlier) {
            (0, None) => return plain,
            (0, Some(value)) => (Argument::Given(value.clone()), EARLIER_TURN),
            (steps, _) => (Argument::Result { step: steps - 1, field: None }, 0.0),
        };
        // An inner call's result has its place in the clause already.
        if clause.tokens.iter().any(|token| matches!(token.kind, Kind::Reference(_))) {
            return plain;
        }
        let previous = before.last();
        let referring = |labels| {
            let tokens = with_references(clause, &result, previous, labels)?;
            self.best_after(Clause { tokens: &tokens, ..clause }, previous)
        };
        // "the name to" labels a value for a write, but is a field of the result for a read.
        let spoken = referring(Words("to")).filter(|fit| fit.tool.read_only || previous.is_some());
        let has_to = clause.tokens.iter().any(|token| token.word == "to");
        let read = has_to.then(|| referring(Words(""))).flatten().filter(|fit| fit.tool.read_only);

        // "then reverse" leaves the result unspoken, and "... and Paris" the tool too.
        let start = clause.tokens.first()?.span.start;
        let tokens =
            [&[Token::new(Kind::Reference(result), start..start, "")], clause.tokens].concat();
        let continued = Clause { tokens: &tokens, ..clause };
        let unspoken =
            self.best(continued).filter(|fit| fit.tool.read_only && !fit.tool.is_imported());
        let repeated = previous.and_then(|fit| {
            fit.repeated(clause).filter(|again| {
                fit.has_guess || !again.has_guess || clause.tokens[0].is_capitalised()
            })
        });
        let elliptic = unspoken.into_iter().chain(repeated).map(|fit| fit.penalised(UNSPOKEN));
        let referring =
            spoken.into_iter().chain(read).chain(elliptic).map(|fit| fit.penalised(penalty));
        plain.into_iter().chain(referring).min_by(|a, b| a.cost.total_cmp(&b.cost))
    }

    fn best(&self, clause: Clause<'_>) -> Option<Fit> {
        self.best_after(clause, None)
    }

    /// "Show pet 7 and delete it" deletes a pet: a tool gains by a name like the `previous` one's.
    fn best_after(&self, clause: Clause<'_>, previous: Option<&Fit>) -> Option<Fit> {
        self.spend(clause)?;
        let mut fits: Vec<_> =
            self.candidates.iter().filter_map(|tool| Fit::new(clause, tool, None)).collect();
        for fit in &mut fits {
            let is_shared = |word| previous.is_some_and(|last| last.tool.name_words.contains(word));
            fit.rank -= SAME_SUBJECT
                * f32::from(fit.tool.name_words.iter().any(is_shared) && !fit.tool.read_only);
        }
        fits.sort_by(|a, b| a.rank.total_cmp(&b.rank));
        let is_tied =
            matches!(&fits[..], [a, b, ..] if a.tool.is_imported() && b.rank - a.rank < TIE);
        fits.into_iter()
            .next()
            .map(|fit| if is_tied { Fit { kind: Match::Loose, ..fit } } else { fit })
    }

    fn spend(&self, clause: Clause<'_>) -> Option<()> {
        self.effort.set(self.effort.get() + clause.tokens.len() * self.candidates.len());
        (self.effort.get() <= MOST_EFFORT).then_some(())
    }
}

/// A calculation is one step, however many calls it takes.
fn cost(steps: &[Fit]) -> f32 {
    let runs = steps.chunk_by(|a, b| a.kind == Match::Calculation && b.kind == a.kind);
    runs.map(|run| STEP + run[0].cost).sum()
}

/// The clause with "the result", "it" or "their name" standing for `result`, if it has such words.
/// A field's name that one of `label_ends` follows is left as it is.
fn with_references(
    clause: Clause<'_>,
    result: &Argument,
    previous: Option<&Fit>,
    label_ends: Words,
) -> Option<Vec<Token>> {
    let mut tokens = clause.tokens.to_vec();
    let mut found = false;
    for (index, token) in tokens.iter_mut().enumerate() {
        let is_definite = clause.follows(index, Words("the its their his her that"))
            && !clause.has(index + 1, Words("of : ="));
        let source = previous.filter(|_| is_definite && token.weight > 0.0).map(|fit| &fit.tool);
        let is_pronoun = token.is(PRONOUNS) && !clause.has(index + 1, RESULT_WORDS);
        let reference = match (result, source) {
            _ if is_pronoun || token.is(RESULT_WORDS) => result.clone(),
            (&Argument::Result { step, .. }, Some(tool))
                if token.is_in(&tool.returned)
                    && !token.is_in(&tool.named)
                    && !clause.has(index + 1, label_ends) =>
            {
                Argument::Result { step, field: Some(token.word.clone()) }
            }
            _ => continue,
        };
        let weight = if is_pronoun { 0.0 } else { 1.0 };
        *token = Token {
            weight,
            ..Token::new(Kind::Reference(reference), token.span.clone(), &token.text)
        };
        found = true;
    }
    found.then_some(tokens)
}
