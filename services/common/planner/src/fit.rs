//! How well one tool explains one clause.

use std::sync::Arc;

use super::{
    binding::{Binding, Role},
    catalogue::Candidate,
    caution::{self, Stance},
    english::{self, FUNCTION_WORDS, QUESTION_WORDS, Words},
    mismatch,
    parameter::{Form, Parameter, Style},
    plan::Argument,
    profile::Profile,
    token::{Clause, Kind, Token, Vocabulary},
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

/// The cosine of a message and a tool that have little to do with each other.
const FAINT_SIMILARITY: f32 = 0.3;

/// A call that a clause may mean.
#[derive(Clone)]
pub(super) struct Fit {
    pub(super) tool: Arc<Profile>,
    /// One for each parameter.
    pub(super) values: Vec<Option<Argument>>,
    pub(super) wording: String,
    pub(super) stance: Stance,
    pub(super) unexplained: Vec<String>,
    /// A word that the call must not be made without.
    pub(super) mismatch: Option<String>,
    /// It adds or multiplies, so further numbers join its result.
    pub(super) accumulates: bool,
    pub(super) evidence: f32,
    /// What it leaves unexplained, lacks or guesses.
    pub(super) cost: f32,
    /// Its cost, less all that speaks for the tool. The lowest wins.
    pub(super) rank: f32,
}

impl Fit {
    /// `None` if the clause gives no good reason to call the tool. A clause that repeats an
    /// `earlier` call, as in "... and Paris", need not name the tool or its other values again.
    pub(super) fn new(
        clause: Clause<'_>,
        candidate: &Candidate,
        earlier: Option<&Self>,
    ) -> Option<Self> {
        let (tool, repeats) = (&candidate.profile, earlier.is_some());
        let affinities: Vec<f32> =
            (0..clause.tokens.len()).map(|index| affinity(clause, index, candidate)).collect();
        if !repeats && affinities.iter().sum::<f32>() < INCIDENTAL {
            return None;
        }
        let mut binding = Binding::new(clause, tool, vec![None; tool.parameters.len()]);
        if let Some(earlier) = earlier {
            earlier.pass_values_to(&mut binding);
        }
        let tally = Tally::new(&binding, &affinities);
        let missing = missing(tool, &binding.values).count();
        let resemblance = 2.0 * (candidate.similarity - FAINT_SIMILARITY).max(0.0);
        let is_credible = if repeats {
            tally.unexplained.is_empty() && missing == 0 && tally.has_values
        } else {
            tally.is_credible(&binding, missing, resemblance)
        };
        let cost = tally.doubt + MISSING_ARGUMENT * (missing as f32).sqrt() + awkwardness(&binding);
        let merit =
            0.3 * name_coverage(&binding) + 0.1 * tally.evidence + 0.5 * candidate.similarity;
        is_credible.then(|| Self {
            tool: tool.clone(),
            wording: clause.text().to_owned(),
            stance: caution::stance(&binding),
            unexplained: tally.unexplained.iter().map(|token| token.text.clone()).collect(),
            mismatch: mismatch::word(&binding).map(|token| token.text.clone()),
            accumulates: earlier.map_or_else(|| accumulates(&binding), |fit| fit.accumulates),
            evidence: tally.evidence + resemblance,
            rank: cost - merit,
            cost,
            values: binding.values,
        })
    }

    pub(super) fn penalised(self, penalty: f32) -> Self {
        Self { cost: self.cost + penalty, rank: self.rank + penalty, ..self }
    }

    pub(super) fn missing(&self) -> impl Iterator<Item = &Parameter> {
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
        if guesses_prose || uses_result && !self.accumulates {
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

fn accumulates(binding: &Binding<'_>) -> bool {
    let numbers = binding.tool.parameters.iter().filter(|p| matches!(p.form, Form::Number));
    let is_operator = |t: &Token| t.implied.is_none() && (t.means("add") || t.means("multiply"));
    numbers.count() == 2 && binding.clause.tokens.iter().any(is_operator)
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

    fn is_credible(&self, binding: &Binding<'_>, missing: usize, resemblance: f32) -> bool {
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
        // Among other words, "24/7" and "9-5" are no sums.
        let is_idiom = against > 0.0
            && clause.tokens.windows(2).any(|pair| {
                pair[0].span.end == pair[1].span.start && matches!(&*pair[1].text, "/" | "-")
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
            && self.evidence + resemblance > against * wariness
            && (tool.read_only || caution::asks_for(binding))
            && !is_idle_question
            && !is_about_subject
            && !is_idiom
            && !caution::asks_to_write(binding)
            && (is_named && missing == 0 || !tool.returns_passages)
    }
}

/// How strongly the token at `index` speaks for the tool.
fn affinity(clause: Clause<'_>, index: usize, candidate: &Candidate) -> f32 {
    let (token, tool) = (&clause.tokens[index], &candidate.profile);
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
    } else if tool.read_only && candidate.related.contains(&token.word) {
        DESCRIBED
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
    let drops_operation = token.precedence().is_some()
        && token.implied.as_ref().is_some_and(|number| {
            !binding.values.contains(&Some(Argument::Given(number.clone().into())))
                && slots().all(|(_, value)| value.is_some())
        });
    let spans_range =
        token.text == "-" && tool.accepted.contains("min") && tool.accepted.contains("max");
    (affinity > 0.0 || spans_range)
        && !drops_operation
        && (tool.read_only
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
