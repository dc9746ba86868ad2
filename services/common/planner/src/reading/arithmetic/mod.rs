//! Calculations, which are read by a grammar: whole and in one way only, or not at all.

mod grammar;
mod parser;

use std::sync::Arc;

pub(crate) use self::grammar::{is_filler, is_operator};
use self::parser::Parser;
use super::fit::Fit;
use crate::{
    catalogue::{parameter::Form, profile::Profile},
    language::{english::Words, token::Clause},
    plan::Argument,
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    SquareRoot,
}

struct Operation {
    operator: Operator,
    operands: Vec<Argument>,
    wording: String,
}

/// What a tool, or one of its choices, may be called if it does the operation.
const NAMES: [(Operator, Words); 6] = [
    (Operator::Add, Words("add addition plus sum")),
    (Operator::Subtract, Words("subtract subtraction minus difference")),
    (Operator::Multiply, Words("multiply multiplication times product")),
    (Operator::Divide, Words("divide division quotient")),
    (Operator::Power, Words("power pow exponentiate")),
    (Operator::SquareRoot, Words("sqrt squareroot")),
];

/// The calls that work out the clause. They follow those `before`, and may go on from `current`.
pub(crate) fn calls(
    clause: Clause<'_>,
    before: &[Fit],
    current: Option<Argument>,
    tools: &[Arc<Profile>],
) -> Option<Vec<Fit>> {
    realise(Parser::new(clause, before, current).calculation()?, tools)
}

/// The calls for the expression that the clause starts with, and how many tokens it has.
pub(crate) fn leading_calls(
    clause: Clause<'_>,
    before: &[Fit],
    tools: &[Arc<Profile>],
) -> Option<(Vec<Fit>, usize)> {
    let (operations, length) = Parser::new(clause, before, None).leading_expression()?;
    Some((realise(operations, tools)?, length))
}

/// Whether the tool does one of the operations that the grammar reads.
pub(crate) fn is_calculator(tool: &Profile) -> bool {
    NAMES.iter().any(|&(operator, _)| slots(operator, tool).is_some())
}

/// The words that such tools are found by.
pub(crate) fn tool_words<'a>() -> impl Iterator<Item = &'a str> {
    NAMES.iter().flat_map(|(_, names)| names.0.split(' ')).chain(["calculate"])
}

fn realise(operations: Vec<Operation>, tools: &[Arc<Profile>]) -> Option<Vec<Fit>> {
    let call = |Operation { operator, operands, wording }| {
        let able = tools.iter().filter_map(|tool| Some((tool, slots(operator, tool)?)));
        let (tool, (slots, mut values)) =
            able.min_by_key(|(tool, _)| (tool.is_imported(), tool.parameters.len()))?;
        for (slot, operand) in slots.into_iter().zip(operands) {
            values[slot] = Some(operand);
        }
        Some(Fit::calculated(tool.clone(), values, wording))
    };
    operations.into_iter().map(call).collect()
}

/// The parameters that take the operands, and the values that make the tool do the operation.
fn slots(operator: Operator, tool: &Profile) -> Option<(Vec<usize>, Vec<Option<Argument>>)> {
    let names = NAMES.iter().find(|entry| entry.0 == operator && tool.read_only)?.1;
    let idle = Words("calculate compute get math number numbers of two");
    let name: String = tool.name_words.iter().filter(|w| !idle.contains(w)).cloned().collect();
    let mut is_named = names.contains(&name);
    let (mut slots, mut values) = (Vec::new(), vec![None; tool.parameters.len()]);
    for (slot, parameter) in tool.parameters.iter().enumerate().filter(|(_, p)| p.required) {
        match &parameter.form {
            Form::Number if !parameter.is_list && !parameter.is_id() => slots.push(slot),
            Form::Choice(choices) => {
                let mut listed = choices.iter().map(|choice| &choice.value);
                let value = listed.find(|value| {
                    value.as_str().is_some_and(|value| names.contains(&value.to_lowercase()))
                })?;
                values[slot] = Some(Argument::Given(value.clone()));
                is_named = true;
            }
            _ => return None,
        }
    }
    if Words("denominator divisor exponent subtrahend")
        .contains(tool.parameters[*slots.first()?].name())
    {
        slots.reverse();
    }
    let count = if operator == Operator::SquareRoot { 1 } else { 2 };
    (is_named && slots.len() == count).then_some((slots, values))
}
