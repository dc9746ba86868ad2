//! How well one tool explains one clause.

use std::sync::Arc;

use super::{
    arithmetic,
    binding::{Binding, Role},
    caution::{self, Stance},
    imported, mismatch,
};
use crate::{
    catalogue::{
        parameter::{Form, Parameter, Style},
        profile::Profile,
    },
    language::{
        english::{self, FUNCTION_WORDS, QUESTION_WORDS, Words},
        token::{Clause, Kind, Token, Vocabulary},
    },
    plan::Argument,
};

// What a token is worth as evidence for a tool, by what it matches.
const NAMED: f32 = 1.0;
const DESCRIBED: f32 = 0.7;
const INCIDENTAL: f32 = 0.3;

// What a reading costs, in unexplained words.
const MISSING_ARGUMENT: f32 = 0.6;
const WRONG_ACTION: f32 = 0.7;
const GUESSED_WORD: f32 = 0.2;
const MISSHAPEN_VALUE: f32 = 0.3;
const LOOSE_CALCULATION: f32 = 0.5;
/// How much better an imported tool must fit than a built-in one.
const IMPORTED: f32 = 0.4;

/// How a call was come by.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Match {
    /// By the grammar of arithmetic.
    Calculation,
    /// By the tool's words and the forms of its values.
    Words,
    /// As by words, but another tool or another order of the values would do as well.
    Loose,
}

/// A call that a clause may mean.
#[derive(Clone)]
pub(crate) struct Fit {
    pub(crate) tool: Arc<Profile>,
    /// One for each parameter.
    pub(crate) values: Vec<Option<Argument>>,
    pub(crate) wording: String,
    pub(crate) stance: Stance,
    pub(crate) unexplained: Vec<String>,
    /// A word that the call must not be made without.
    pub(crate) mismatch: Option<String>,
    pub(crate) kind: Match,
    /// Its clause is an order, with the tool's own verb.
    pub(crate) is_ordered: bool,
    pub(crate) has_guess: bool,
    pub(crate) evidence: f32,
    /// What it leaves unexplained, lacks or guesses.
    pub(crate) cost: f32,
    /// Its cost, less all that speaks for the tool. The lowest wins.
    pub(crate) rank: f32,
}

impl Fit {
    /// `None` if the clause gives no good reason to call the tool. A clause that repeats an
    /// `earlier` call, as in "... and Paris", need not name the tool or its other values again.
    pub(crate) fn new(
        clause: Clause<'_>,
        tool: &Arc<Profile>,
        earlier: Option<&Self>,
    ) -> Option<Self> {
        let repeats = earlier.is_some();
        let affinities: Vec<f32> =
            (0..clause.tokens.len()).map(|index| affinity(clause, index, tool)).collect();
        if !repeats && affinities.iter().sum::<f32>() < INCIDENTAL {
            return None;
        }
        let mut binding = Binding::new(clause, tool, vec![None; tool.parameters.len()]);
        if let Some(earlier) = earlier {
            earlier.pass_values_to(&mut binding);
        }
        let tally = Tally::new(&binding, &affinities);
        let missing = missing(tool, &binding.values).count();
        let is_credible = if repeats {
            tally.unexplained.is_empty() && missing == 0 && tally.has_values
        } else {
            tally.is_credible(&binding, missing)
        };
        if !is_credible {
            return None;
        }
        let is_miscalculated =
            missing == 0 && arithmetic::is_calculator(tool) && !is_spelled_out(&binding);
        let is_loose =
            is_miscalculated || !repeats && tool.is_imported() && imported::is_vague(&binding);
        let cost = tally.doubt
            + MISSING_ARGUMENT * (missing as f32).sqrt()
            + awkwardness(&binding)
            + LOOSE_CALCULATION * f32::from(is_miscalculated);
        let merit = 0.3 * name_coverage(&binding) + 0.1 * tally.evidence;
        let has_guess = binding.roles.contains(&Role::Guess);
        Some(Self {
            tool: tool.clone(),
            wording: clause.text().to_owned(),
            stance: caution::stance(&binding),
            unexplained: tally.unexplained.iter().map(|token| token.text.clone()).collect(),
            mismatch: mismatch::word(&binding, &tally.unexplained).map(|token| token.text.clone()),
            kind: if is_loose { Match::Loose } else { Match::Words },
            is_ordered: caution::is_order(&binding),
            evidence: tally.evidence,
            rank: cost - merit + IMPORTED * (f32::from(tool.is_imported()) + f32::from(is_loose)),
            has_guess,
            cost,
            values: binding.values,
        })
    }

    pub(crate) fn calculated(
        tool: Arc<Profile>,
        values: Vec<Option<Argument>>,
        wording: String,
    ) -> Self {
        Self {
            tool,
            values,
            wording,
            stance: Stance::Order,
            unexplained: Vec::new(),
            mismatch: None,
            kind: Match::Calculation,
            is_ordered: true,
            has_guess: false,
            evidence: 3.0 * NAMED,
            cost: 0.0,
            rank: 0.0,
        }
    }

    /// This read again, if the clause only gives it other values.
    pub(crate) fn repeated(&self, clause: Clause<'_>) -> Option<Self> {
        let may_repeat = self.tool.read_only
            && self.kind == Match::Words
            && !arithmetic::is_calculator(&self.tool);
        Self::new(clause, &self.tool, Some(self)).filter(|_| may_repeat)
    }

    pub(crate) fn penalised(self, penalty: f32) -> Self {
        Self { cost: self.cost + penalty, rank: self.rank + penalty, ..self }
    }

    pub(crate) fn missing(&self) -> impl Iterator<Item = &Parameter> {
        missing(&self.tool, &self.values)
    }

    /// Fills what a repetition of this call leaves unsaid. Its numbers change all together or not at all.
    fn pass_values_to(&self, binding: &mut Binding<'_>) {
        let is_number = |parameter: &Parameter| matches!(parameter.form, Form::Number);
        let slots = || self.tool.parameters.iter().zip(&binding.sources);
        let has_number = slots().any(|(p, source)| is_number(p) && !source.is_empty());
        let guesses_prose = slots().any(|(p, source)| {
            p.style() == Some(Style::Prose) && binding.roles[source.clone()].contains(&Role::Guess)
        });
        let uses_result = binding.values.iter().any(|v| matches!(v, Some(Argument::Result { .. })));
        if guesses_prose || uses_result {
            return;
        }
        for (slot, parameter) in binding.open() {
            let is_given = matches!(self.values[slot], Some(Argument::Given(_)));
            if is_given && !(has_number && is_number(parameter)) {
                binding.values[slot].clone_from(&self.values[slot]);
            }
        }
    }
}

/// Whether it names the tool outright or labels each value, as in "base 2, exponent 8".
fn is_spelled_out(binding: &Binding<'_>) -> bool {
    let Binding { clause, tool, roles, .. } = binding;
    let is_labelled =
        |index: usize| roles[index] != Role::Value || index > 0 && roles[index - 1] == Role::Label;
    clause.tokens.iter().any(|token| token.kind == Kind::Code && token.text == tool.name)
        || (0..roles.len()).all(is_labelled)
            && !clause
                .tokens
                .iter()
                .zip(roles)
                .any(|(t, role)| *role == Role::Free && arithmetic::is_operator(t))
}

fn missing<'a>(
    tool: &'a Profile,
    values: &'a [Option<Argument>],
) -> impl Iterator<Item = &'a Parameter> {
    let slots = tool.parameters.iter().zip(values);
    slots.filter(|(parameter, value)| parameter.required && value.is_none()).map(|slot| slot.0)
}

#[derive(Default)]
struct Tally<'a> {
    /// The evidence that words give for the tool, apart from any values.
    anchor: f32,
    evidence: f32,
    doubt: f32,
    unexplained: Vec<&'a Token>,
    has_values: bool,
}

impl<'a> Tally<'a> {
    fn new(binding: &Binding<'a>, affinities: &[f32]) -> Self {
        let mut tally = Self::default();
        for (index, token) in binding.clause.tokens.iter().enumerate() {
            let affinity = affinities[index];
            match binding.roles[index] {
                Role::Value => {}
                Role::Guess => tally.doubt += GUESSED_WORD * token.weight.max(0.5),
                Role::Choice => tally.anchor += NAMED,
                Role::Label => tally.anchor += affinity,
                Role::Free if token.weight == 0.0 || explains(binding, token, affinity) => {
                    tally.anchor += affinity;
                }
                Role::Free | Role::Rival => {
                    tally.doubt += token.weight;
                    tally.unexplained.push(token);
                }
            }
        }
        tally.evidence = tally.anchor;
        for (parameter, source) in binding.tool.parameters.iter().zip(&binding.sources) {
            let role = binding.roles.get(source.start).filter(|_| !source.is_empty());
            tally.has_values |= matches!(role, Some(Role::Value | Role::Guess));
            if role == Some(&Role::Value) {
                tally.evidence += if parameter.required { NAMED } else { DESCRIBED };
            }
        }
        tally
    }

    fn is_credible(&self, binding: &Binding<'_>, missing: usize) -> bool {
        let Binding { clause, tool, .. } = binding;
        // Any stray word could be taken for a name, or for a text in a call that is not even whole.
        let weak_guesses = tool.parameters.iter().zip(&binding.sources).filter(|(p, source)| {
            (p.style() == Some(Style::Name) || missing > 0)
                && binding.roles[(*source).clone()].contains(&Role::Guess)
        });
        let unexplained: f32 = self.unexplained.iter().map(|token| token.weight).sum();
        let against = unexplained + 0.6 * weak_guesses.count() as f32;
        let required = tool.parameters.iter().filter(|parameter| parameter.required).count();
        // Values that fill a schema are harder to come by than a shared word.
        let is_filled = required > 0 && missing == 0 && binding.roles.contains(&Role::Value);
        let is_named = clause.tokens.iter().any(|t| t.weight > 0.0 && t.is_in(&tool.named));
        let is_idle_question = missing > 0
            && !self.has_values
            && (!is_named || against > 0.0)
            && clause.tokens.iter().any(|token| token.is(QUESTION_WORDS));
        // "How do I export the knowledge base?" is about a tool's subject, and asks for no call of it.
        let is_about_subject = clause.has(0, Words("how"))
            && clause.has(1, Words("can could do does should to"))
            && (tool.returns_passages || !self.has_values && against > 0.0);
        // "user research" and "document retention" are subjects, until a verb asks for the thing.
        let is_compound_noun = !caution::is_order(binding)
            && tool.parameters.iter().zip(&binding.sources).any(|(parameter, source)| {
                matches!(parameter.style(), Some(Style::Id | Style::Name))
                    && !clause.follows(source.start, Words(": = id"))
                    && clause.tokens[source.clone()]
                        .iter()
                        .any(|t| !t.is_literal() && !t.is_capitalised())
            });
        // "delete user Maria Garcia" is worth asking for the id.
        let is_ordered = !tool.read_only
            && !self.has_values
            && tool.name_parts.len() > 1
            && name_coverage(binding) > 1.0;
        let wariness = match (is_ordered, is_filled) {
            (true, _) => 0.9,
            (_, true) => 1.1,
            _ => 1.8,
        };
        self.anchor >= DESCRIBED
            && self.evidence > against * wariness
            && (tool.read_only || caution::asks_for(binding))
            && !is_idle_question
            && !is_about_subject
            && !is_compound_noun
            && (!tool.is_imported() || imported::is_asked_for(binding))
            && !caution::asks_to_write(binding)
            && (is_named && missing == 0 || !tool.returns_passages)
    }
}

/// How strongly the token at `index` speaks for the tool.
fn affinity(clause: Clause<'_>, index: usize, tool: &Profile) -> f32 {
    let token = &clause.tokens[index];
    let in_compound = |words: &Vocabulary| compounds(clause, index).any(|w| words.contains(&w));
    let strength = if in_compound(&tool.named) {
        return NAMED;
    } else if in_compound(&tool.described) || in_compound(&tool.accepted) {
        return DESCRIBED;
    } else if !token.is_wordlike() || token.is(FUNCTION_WORDS) {
        0.0
    } else if token.is_in(&tool.named) {
        NAMED
    } else if tool.has_label(token) && token.implied.is_none() {
        INCIDENTAL
    } else if token.is_in(&tool.described) || tool.read_only && is_misspelling(token, tool) {
        DESCRIBED
    } else if token.is_in(&tool.accepted) || token.is_in(&tool.returned) {
        INCIDENTAL
    } else {
        0.0
    };
    match token.weight {
        0.0 if token.means("get") => 0.0,
        0.0 => strength * 0.4,
        _ => strength,
    }
}

/// The token joined to each neighbour: "time zone" is "timezone", and "base 64" is "base64".
fn compounds(clause: Clause<'_>, index: usize) -> impl Iterator<Item = String> {
    let near = &clause.tokens[index.saturating_sub(1)..clause.tokens.len().min(index + 2)];
    near.windows(2)
        .filter(|pair| pair[0].kind == Kind::Word && pair[0].weight > 0.0 && pair[1].word.len() > 1)
        .map(|pair| format!("{}{}", pair[0].word, pair[1].word))
}

fn is_misspelling(token: &Token, tool: &Profile) -> bool {
    const SHORTEST: usize = 6;
    token.word.len() >= SHORTEST
        && tool.name_words.iter().any(|word| strsim::damerau_levenshtein(word, &token.word) == 1)
}

/// A field that a write merely has explains nothing: "delete user 2's email" deletes no user.
fn explains(binding: &Binding<'_>, token: &Token, affinity: f32) -> bool {
    let tool = binding.tool;
    let slots = || tool.parameters.iter().zip(&binding.values);
    let is_filled_label =
        slots().any(|(p, value)| (value.is_some() || p.required) && token.is_in(&p.labels));
    let is_other_field = token.is_in(&tool.returned) || tool.has_label(token);
    affinity > 0.0
        && (tool.read_only
            && (!tool.is_imported() || token.is_in(&tool.returned) && !tool.has_label(token))
            || affinity >= NAMED
            || is_filled_label
            || affinity >= DESCRIBED && !is_other_field)
}

/// The share of the tool's name that the clause has, and more for a pair of words in its order.
fn name_coverage(binding: &Binding<'_>) -> f32 {
    let Binding { clause, tool, .. } = binding;
    let mentioned = tool
        .name_parts
        .iter()
        .filter(|part| part.contains("get") || clause.tokens.iter().any(|token| token.is_in(part)));
    let shares_pair = clause.tokens.windows(2).any(|pair| {
        let is_pair = |words: &[String]| pair[0].word == words[0] && pair[1].word == words[1];
        tool.name_words.windows(2).any(is_pair)
    });
    mentioned.count() as f32 / tool.name_parts.len().max(1) as f32 + f32::from(shares_pair)
}

/// The cost of values that look meant for another tool, and of doing what was not asked for.
fn awkwardness(binding: &Binding<'_>) -> f32 {
    let Binding { clause, tool, .. } = binding;
    let misshapen = tool.parameters.iter().zip(&binding.values).filter(|(parameter, value)| {
        let Some(style) = parameter.style() else { return false };
        let shown = match value {
            Some(Argument::Given(value)) => value.as_str().and_then(Style::of),
            // A result is more likely to be plain text than to have any one form.
            Some(Argument::Result { field: None, .. }) if tool.read_only => None,
            _ => return false,
        };
        shown != Some(style) && (style.is_evident() || shown == Some(Style::Base64))
    });
    let is_many = |token: &Token| {
        token.means("list")
            || token.is(Words("many"))
            || token.weight > 0.0 && english::is_plural(&token.word)
    };
    let lists_one = tool.actions.contains("list") && !clause.tokens.iter().any(is_many);
    MISSHAPEN_VALUE * misshapen.count() as f32 + WRONG_ACTION * f32::from(lists_one)
}
