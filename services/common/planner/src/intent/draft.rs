//! Calls that a message asks for, and what the user must still say before they are made.

use super::reply;
use crate::{
    answer::render,
    catalogue::parameter::{Form, Parameter},
    language::token::Clause,
    plan::{Argument, Call, Plan},
    reading::{binding, caution::Stance, fit::Fit},
};

const NEED: &str = "To call ";
const DOUBT: &str = "I am not sure that you want a change.";

pub(crate) struct Draft {
    pub(crate) steps: Vec<Fit>,
    /// Questions beside the calls, for the knowledge base.
    pub(crate) questions: Vec<String>,
    /// What the message says beside its calls.
    pub(crate) unexplained: Vec<String>,
    pub(crate) is_confirmed: bool,
}

/// Whether `text` is one of [`Draft::question`]'s.
pub(crate) fn is_question(text: &str) -> bool {
    text.starts_with(NEED) || text.starts_with(DOUBT)
}

impl Draft {
    /// What to ask before any call is made. The same draft always gives the same words.
    pub(crate) fn question(&self) -> Option<String> {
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
        let calls: Vec<_> = writes().map(|fit| signature(fit) + &fit.tool.purpose()).collect();
        Some(format!("{DOUBT}{ignored} Shall I call {}? Reply yes or no.", calls.join(" and ")))
    }

    /// Takes `reply` as the answer to [`Self::question`], if it can be one.
    pub(crate) fn answer(&mut self, reply: Clause<'_>) -> bool {
        match self.steps.iter_mut().find(|fit| !wanted(fit).is_empty()) {
            Some(fit) => reply::fill(fit, reply),
            None => {
                self.is_confirmed = reply::agrees(reply);
                self.is_confirmed
            }
        }
    }

    /// Whether it is a whole request by itself, and so no reply to a question.
    pub(crate) fn stands_alone(&self) -> bool {
        self.steps.iter().all(|fit| fit.cost < 0.5 && fit.stance == Stance::Order)
    }

    pub(crate) fn into_plan(self) -> Plan {
        let calls = self.steps.into_iter().map(|fit| Call {
            search: None,
            changes: None,
            assignments: binding::assignments(&fit.tool, &fit.values),
            tool: fit.tool.name.clone(),
            read_only: fit.tool.read_only,
            wording: fit.wording,
        });
        Plan(calls.collect())
    }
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
