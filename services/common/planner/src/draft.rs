//! Calls that a message asks for, and what the user must still say before they are made.

use super::{
    binding,
    catalogue::Candidate,
    caution::{self, Stance},
    english::{QUESTION_WORDS, Words},
    fit::Fit,
    lexer,
    parameter::{Form, Parameter, Style},
    plan::{Argument, Call, Plan},
    reading::Reading,
    render, reply,
    token::Clause,
};

const NEED: &str = "To call ";
const DOUBT: &str = "I am not sure that you want a change.";

/// What a message wants.
pub(super) enum Intent {
    Calls(Draft),
    /// An answer from the knowledge base.
    Lookup,
    /// Something that no tool quite does, with what to tell the user.
    Mismatch(String),
    /// That nothing be done.
    Refusal,
    /// A greeting, or to hear what the planner can do.
    Introduction,
}

pub(super) struct Draft {
    steps: Vec<Fit>,
    /// Questions beside the calls, for the knowledge base.
    pub(super) questions: Vec<String>,
    /// What the message says beside its calls.
    unexplained: Vec<String>,
    is_confirmed: bool,
}

impl Intent {
    pub(super) fn new(message: Clause<'_>, reading: Reading) -> Self {
        let Reading { steps, asides, .. } = reading;
        let (mut questions, mut unexplained, mut skipped) = (Vec::new(), Vec::new(), 0.0);
        for range in asides {
            let aside = message.part(range.clone());
            let opening = aside.tokens.iter().find(|token| !token.is(Words("and also then")));
            if opening.is_some_and(|token| token.is(QUESTION_WORDS)) && aside.weight() >= 2.0 {
                questions.push(aside.text().to_owned());
            } else {
                skipped += aside.weight();
            }
            let matters =
                aside.weight() > 0.0 && !caution::is_reason(aside, message.tokens.get(range.end));
            let hesitates = aside
                .tokens
                .iter()
                .any(|t| caution::casts_doubt(t) || t.is(Words("actually sorry")));
            if matters || hesitates {
                unexplained.push(aside.text().to_owned());
            }
        }
        let has_stance = |stance| steps.iter().any(|fit| fit.stance == stance);
        let evidence: f32 = steps.iter().map(|fit| fit.evidence).sum();
        if steps.is_empty() && is_small_talk(message) {
            Self::Introduction
        } else if has_stance(Stance::Question) || evidence <= 0.4 * skipped || steps.is_empty() {
            Self::Lookup
        } else if steps.iter().all(|fit| fit.stance == Stance::Refusal) {
            Self::Refusal
        } else if let Some(explanation) = steps.iter().find_map(mismatch) {
            Self::Mismatch(explanation)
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

    /// This intent's last read again, if `message` only gives it other values: "and in Rome?".
    pub(super) fn repeated_with(self, message: &str) -> Option<Self> {
        let Self::Calls(draft) = self else { return None };
        let previous = draft.steps.last().filter(|fit| fit.tool.read_only && !fit.accumulates)?;
        let (tokens, true) = lexer::tokens(message) else { return None };
        let clause = Clause { message, tokens: &tokens };
        let fit = Fit::new(clause, &Candidate::new(previous.tool.clone()), Some(previous))?;
        // Any words at all could be guessed to be a text.
        let takes_prose = fit.tool.parameters.iter().any(|p| p.style() == Some(Style::Prose));
        (fit.cost == 0.0 || !takes_prose).then(|| Self::new(clause, Reading::of(fit)))
    }

    /// Whether the message has been understood so well that a closer look cannot help.
    pub(super) fn is_settled(&self) -> bool {
        match self {
            Self::Calls(draft) => draft.steps.iter().all(|fit| fit.unexplained.is_empty()),
            Self::Lookup => false,
            Self::Mismatch(_) | Self::Refusal | Self::Introduction => true,
        }
    }
}

/// Whether `text` is one of [`Draft::question`]'s.
pub(super) fn is_question(text: &str) -> bool {
    text.starts_with(NEED) || text.starts_with(DOUBT)
}

impl Draft {
    /// What to ask before any call is made. The same draft always gives the same words.
    pub(super) fn question(&self) -> Option<String> {
        if let Some(fit) = self.steps.iter().find(|fit| !wanted(fit).is_empty()) {
            let needs: Vec<_> = wanted(fit).into_iter().map(describe).collect();
            let which = if fit.missing().next().is_some() { "" } else { " at least one of" };
            return Some(format!(
                "{NEED}{} I need{which}:\n{}\nWhat should I use?",
                fit.tool.name,
                needs.join("\n")
            ));
        }
        let writes = || self.steps.iter().filter(|fit| !fit.tool.read_only);
        let unexplained: Vec<_> =
            self.steps.iter().flat_map(|fit| &fit.unexplained).chain(&self.unexplained).collect();
        let is_sure =
            unexplained.is_empty() && self.steps.iter().all(|fit| fit.stance == Stance::Order);
        if is_sure || self.is_confirmed || writes().next().is_none() {
            return None;
        }
        let ignored = match unexplained.is_empty() {
            true => String::new(),
            false => format!(" I did not understand {}.", render::quoted(unexplained)),
        };
        let calls: Vec<_> = writes().map(|fit| signature(fit) + &purpose(fit)).collect();
        Some(format!("{DOUBT}{ignored} Shall I call {}? Reply yes or no.", calls.join(" and ")))
    }

    /// Takes `reply` as the answer to [`Self::question`], if it can be one.
    fn answer(&mut self, reply: Clause<'_>) -> bool {
        match self.steps.iter_mut().find(|fit| !wanted(fit).is_empty()) {
            Some(fit) => reply::fill(fit, reply),
            None => {
                self.is_confirmed = reply::agrees(reply);
                self.is_confirmed
            }
        }
    }

    /// Whether it is a whole request by itself, and so no reply to a question.
    fn stands_alone(&self) -> bool {
        self.steps.iter().all(|fit| fit.cost < 0.5 && fit.stance == Stance::Order)
    }

    pub(super) fn into_plan(self) -> Plan {
        let mut asides = self.unexplained;
        asides.retain(|aside| !self.questions.contains(aside));
        // Before a write, the user has been shown these words and has said yes.
        let is_shown = self.is_confirmed;
        let calls = self.steps.into_iter().map(|fit| Call {
            ignored: asides.drain(..).chain(fit.unexplained).filter(|_| !is_shown).collect(),
            assignments: binding::assignments(&fit.tool, &fit.values),
            tool: fit.tool.name.clone(),
            read_only: fit.tool.read_only,
            wording: fit.wording,
        });
        Plan(calls.collect())
    }
}

fn is_small_talk(message: Clause<'_>) -> bool {
    let about_itself =
        Words("tool tools capabilities morning great nice cool good bye goodbye lot doing");
    message.tokens.iter().all(|token| token.weight == 0.0 || token.is(about_itself))
}

/// The parameters to ask for: the missing ones, or for an update that changes nothing, all it has.
fn wanted(fit: &Fit) -> Vec<&Parameter> {
    let missing: Vec<_> = fit.missing().collect();
    let slots = fit.tool.parameters.iter().zip(&fit.values);
    let (ids, changes): (Vec<_>, Vec<_>) = slots.partition(|(parameter, _)| parameter.required);
    let is_empty_update = !fit.tool.read_only
        && fit.tool.actions.contains("update")
        && ids.iter().all(|(parameter, _)| parameter.is_id())
        && changes.iter().all(|(_, value)| value.is_none());
    if missing.is_empty() && is_empty_update {
        changes.into_iter().map(|slot| slot.0).collect()
    } else {
        missing
    }
}

fn describe(parameter: &Parameter) -> String {
    let detail = match &parameter.form {
        Form::Structure => {
            "This takes nested data, which only a language model can write.".to_owned()
        }
        Form::Choice(choices) if parameter.description.is_empty() => {
            let values: Vec<_> =
                choices.iter().take(20).map(|choice| choice.value.to_string()).collect();
            format!("One of {}.", values.join(", "))
        }
        _ => parameter.description.lines().next().unwrap_or_default().to_owned(),
    };
    let separator = if detail.is_empty() { "" } else { ": " };
    format!("- {}{separator}{detail}", parameter.name())
}

fn mismatch(fit: &Fit) -> Option<String> {
    let word = fit.mismatch.as_ref().filter(|_| fit.stance != Stance::Refusal)?;
    Some(format!(
        "I have no tool that does just this, so I did nothing. The closest is {}{}, which has no \
         place for \"{word}\".",
        fit.tool.name,
        purpose(fit)
    ))
}

/// What the tool says that it does, to follow its name.
fn purpose(fit: &Fit) -> String {
    match fit.tool.summary.as_str() {
        "" => String::new(),
        summary => format!(" (\"{summary}\")"),
    }
}

fn signature(fit: &Fit) -> String {
    let slots = fit.tool.parameters.iter().zip(&fit.values);
    let arguments: Vec<_> = slots
        .filter_map(|(parameter, value)| match value.as_ref()? {
            Argument::Given(value) => Some(format!("{}: {value}", parameter.name())),
            Argument::Result { .. } => {
                Some(format!("{}: from the result before", parameter.name()))
            }
        })
        .collect();
    format!("{}({})", fit.tool.name, arguments.join(", "))
}
