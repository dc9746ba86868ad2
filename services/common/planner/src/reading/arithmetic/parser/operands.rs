//! What an operation is done to: a number, a bracket, a result or a list.

use serde_json::Number;

use super::{Operand, Parser};
use crate::{
    language::{english::Words, numerals, token::Kind},
    plan::Argument,
    reading::arithmetic::{
        Operator,
        grammar::{FUNCTIONS, SUFFIXES},
    },
};

impl Parser<'_> {
    /// An operand with the power that follows it.
    pub(super) fn term(&mut self) -> Option<Operand> {
        // A power binds more tightly than a minus sign: "-2^2" is -4.
        if let Some(digits) = self.token(0)?.text.strip_prefix(['-', '−'])
            && let Some(size) = numerals::from_digits(digits)
            && self.clause.has(self.position + 1, Words("^ ** ² ³"))
        {
            self.position += 1;
            let power = match self.takes("^|**") {
                true => {
                    let exponent = self.expression(2)?;
                    self.apply_in_order(Operator::Power, false, given(size), exponent)?
                }
                false => self.suffix(&given(size))?,
            };
            return Some(self.negated(power));
        }
        let is_negative = self.sees_negative();
        let operand = self.primary()?;
        let power = self.suffix(&operand);
        // In words there is no such rule: "-2 squared" is 4 to some, and -4 to others.
        if is_negative && (power.is_some() || self.sees("^|**|raised") || self.sees("to the power"))
        {
            return None;
        }
        Some(power.map_or(operand, Operand::Plain))
    }

    pub(super) fn sees_negative(&mut self) -> bool {
        let kind = self.token(0).map(|token| &token.kind);
        matches!(kind, Some(Kind::Number(n)) if n.as_f64().is_some_and(|n| n < 0.0))
            || self.sees("minus|-|−")
    }

    /// Whether the next operand is the result so far, with nothing done to it.
    pub(super) fn sees_only_reference(&mut self) -> bool {
        let position = self.position;
        let is_next = self.reference().is_some_and(|result| Some(result) == self.current)
            && !self.sees("squared|cubed|²|³");
        self.position = position;
        is_next
    }

    pub(super) fn primary(&mut self) -> Option<Operand> {
        self.attempt(Self::function)
            .or_else(|| self.attempt(Self::number))
            .or_else(|| self.attempt(Self::reference).map(Operand::Plain))
            .or_else(|| self.attempt(Self::bracket))
    }

    /// "1, 2 and 3", with the operation done on them from the left.
    pub(super) fn list(
        &mut self,
        operator: Operator,
        operand: fn(&mut Self) -> Option<Operand>,
    ) -> Option<Argument> {
        self.takes("the|these? the? following? numbers|values|integers :|,?");
        // A list that is an item of another ends at its first "and".
        let is_inner = self.clause.tokens[..self.position]
            .iter()
            .filter(|t| t.is(Words("add multiply sum product total")))
            .count()
            > 1
            && self.clause.follows(self.position, Words("of"));
        let (mut result, mut count) = (operand(self)?.plain()?, 1);
        while let Some((item, is_last)) = self.attempt(|parser| {
            let is_last = parser.takes(",? and")
                || operator == Operator::Add && count == 1 && parser.takes("plus|with");
            (is_last || parser.takes(",")).then_some(())?;
            Some((parser.item(count, operand)?, is_last))
        }) {
            result = self.push(operator, vec![result, item]);
            count += 1;
            if is_last && (is_inner || self.sees(",")) {
                break;
            }
        }
        (count > 1).then_some(result)
    }

    /// In "add 5 and double it" and "add 1 and 2, minus 3", what follows the list is no item of it.
    fn item(&mut self, before: u8, operand: fn(&mut Self) -> Option<Operand>) -> Option<Argument> {
        if before == 1
            && let Some(result) = self.attempt(Self::reference)
        {
            return Some(result);
        }
        if self.sees("minus|-|−") && (before > 1 || self.clause.follows(self.position, Words(",")))
        {
            return None;
        }
        let current = self.current.take();
        let item = operand(self);
        self.current = current;
        item?.plain()
    }

    pub(super) fn ordinal(&mut self) -> Option<Operand> {
        let token = self.token(0)?;
        self.position += 1;
        match &token.kind {
            Kind::Number(number) if numerals::is_ordinal(&token.word) => {
                Some(given(number.clone()))
            }
            _ => (token.word == "second").then(|| given(2.into())),
        }
    }

    fn suffix(&mut self, base: &Operand) -> Option<Argument> {
        let base = base.clone().plain()?;
        SUFFIXES
            .iter()
            .find_map(|rule| self.attempt(|p| p.rule(rule, Some(base.clone()), Self::primary)))
    }

    fn function(&mut self) -> Option<Operand> {
        self.takes("the|a?");
        let is_sign = self.sees("√");
        let result = FUNCTIONS
            .iter()
            .find_map(|rule| self.attempt(|p| p.rule(rule, None, Self::primary)))?;
        // Nothing says whether "the square root of 16 plus 9" is 13 or 5.
        let is_closed = is_sign || self.clause.follows(self.position, Words(")"));
        let (position, done) = (self.position, self.operations.len());
        let is_raised = self.sees("to") && self.clause.tokens.iter().any(|t| t.word == "raise");
        let runs_on = self.suffix(&Operand::Plain(result.clone())).is_some()
            || self.infix().is_some()
                && !self.sees(
                    "the? sum|total|product|difference|quotient|square|cube|half of|root|between",
                );
        self.position = position;
        self.operations.truncate(done);
        (is_closed || is_raised || !runs_on).then_some(Operand::Plain(result))
    }

    fn number(&mut self) -> Option<Operand> {
        self.takes("the? number");
        let is_negative = self.takes("minus|-|−");
        let token = self.token(0).filter(|token| !numerals::is_ordinal(&token.word))?;
        let Kind::Number(number) = &token.kind else { return None };
        self.position += 1;
        let number = match is_negative {
            true if self.sees("^|**|²|³") => return None,
            true => numerals::from_digits(&format!("-{number}"))?,
            false => number.clone(),
        };
        if !self.takes("%|percent") && !self.takes("per cent") {
            return Some(given(number));
        }
        let share = Argument::Given(numerals::from_digits(&format!("{number}e-2"))?.into());
        if !self.takes("of") {
            return Some(Operand::Share(share));
        }
        let whole = self.term()?.plain()?;
        Some(Operand::Plain(self.push(Operator::Multiply, vec![share, whole])))
    }

    /// "it", "the result", "that sum", or "their age" after a call that returned one.
    fn reference(&mut self) -> Option<Argument> {
        if let Kind::Reference(result) = &self.token(0)?.kind {
            self.position += 1;
            return Some(result.clone());
        }
        let current = self.current.clone()?;
        let is_pronoun = self.sees("it|that|this");
        let is_definite = self.takes("the|that|this|your|its|their|his|her");
        let made_by =
            |operator| self.operations.last().is_none_or(|last| last.operator == operator);
        let noun = match self.token(0).map(|token| token.word.as_str()) {
            Some("sum") => made_by(Operator::Add),
            Some("difference") => made_by(Operator::Subtract),
            Some("product") => made_by(Operator::Multiply),
            Some("quotient") => made_by(Operator::Divide),
            _ => false,
        };
        if self.takes("new|final|running|resulting|whole? answer|outcome|result|total|number|value|amount|thing")
            || self.takes("what you get|got|have")
            || noun && is_definite && self.takes("sum|difference|product|quotient")
        {
            return Some(current);
        }
        if let (Some(call), Some(field), true) = (self.before.last(), self.token(0), is_definite)
            && self.operations.is_empty()
            && field.weight > 0.0
            && field.is_in(&call.tool.returned)
        {
            self.position += 1;
            let field = Some(field.word.clone());
            return Some(Argument::Result { step: self.before.len() - 1, field });
        }
        (is_pronoun && (is_definite || self.takes("it"))).then_some(current)
    }

    fn bracket(&mut self) -> Option<Operand> {
        let is_negative = self.takes("-|−");
        self.takes("(|[").then_some(())?;
        let inside = self.expression(0)?.plain()?;
        self.takes(")|]").then_some(())?;
        match is_negative {
            true if self.sees("^|**|²|³") => None,
            true => Some(self.negated(inside)),
            false => Some(Operand::Plain(inside)),
        }
    }

    fn negated(&mut self, operand: Argument) -> Operand {
        Operand::Plain(self.push(Operator::Multiply, vec![Argument::Given((-1).into()), operand]))
    }
}

fn given(number: Number) -> Operand {
    Operand::Plain(Argument::Given(number.into()))
}
