//! Reading tokens by the [`grammar`](super::grammar). Where people would differ on the meaning, it fails.

mod operands;

use super::{
    Operation, Operator,
    grammar::{INFIXES, ORDERS, Rule, SEPARATORS, is_filler},
};
use crate::{
    language::{
        english::Words,
        numerals,
        token::{Clause, Kind, Token},
    },
    plan::Argument,
    reading::fit::Fit,
};

/// How many patterns may be tried on one clause.
const MOST_ATTEMPTS: usize = 100_000;

#[derive(Clone)]
enum Operand {
    Plain(Argument),
    /// A percentage, as a fraction. It means something only beside what it is a share of.
    Share(Argument),
}

/// What the words before a statement make of it.
#[derive(Clone, Copy, PartialEq)]
enum Opening {
    None,
    /// "What is ...", which may start a calculation of its own.
    Asks,
    /// "Is that more than 4?" and "are we 24/7?" want no number.
    Doubts,
}

pub(super) struct Parser<'a> {
    clause: Clause<'a>,
    before: &'a [Fit],
    /// The result so far, which "it" means.
    current: Option<Argument>,
    position: usize,
    operations: Vec<Operation>,
    attempts: usize,
}

impl<'a> Parser<'a> {
    pub(super) fn new(clause: Clause<'a>, before: &'a [Fit], current: Option<Argument>) -> Self {
        Self { clause, before, current, position: 0, operations: Vec::new(), attempts: 0 }
    }

    /// Statements from the first token to the last, each going on from the one before.
    pub(super) fn calculation(mut self) -> Option<Vec<Operation>> {
        let (mut is_first, mut opening) = (true, Opening::None);
        while let Some(token) = self.token(0) {
            let (start, done) = (self.position, self.operations.len());
            if let Some(result) = self.statement(is_first, opening == Opening::Asks) {
                (opening != Opening::Doubts).then_some(())?;
                let wording = self.clause.part(start..self.position).text();
                self.operations[done..].iter_mut().for_each(|o| o.wording = wording.to_owned());
                (self.current, is_first, opening) = (Some(result), false, Opening::None);
                continue;
            }
            let is_preamble = is_first && (self.sees("first") || self.sees("one :"));
            (is_filler(token) || is_preamble || token.word == "!").then_some(())?;
            opening = match opening {
                _ if token.is(SEPARATORS) => Opening::None,
                _ if token.is(Words("how what whats")) => Opening::Asks,
                Opening::None if token.is(Words("am are is was were where whether who why")) => {
                    Opening::Doubts
                }
                Opening::None if self.sees("do|does|should i|we|they") => Opening::Doubts,
                opening => opening,
            };
            self.position += 1;
        }
        (!self.operations.is_empty() && self.attempts <= MOST_ATTEMPTS).then_some(self.operations)
    }

    pub(super) fn leading_expression(mut self) -> Option<(Vec<Operation>, usize)> {
        self.expression(0)?;
        let is_read = !self.operations.is_empty() && self.attempts <= MOST_ATTEMPTS;
        is_read.then_some((self.operations, self.position))
    }

    fn statement(&mut self, is_first: bool, is_asked: bool) -> Option<Argument> {
        let done = self.operations.len();
        // "..., then add 4 and 5" may or may not mean to add them to the result.
        let goes_on = |parser: &Self, result: &Argument| {
            let mut operands = parser.operations[done..].iter().flat_map(|o| &o.operands);
            let current = parser.current.as_ref();
            is_first
                || is_asked && done > 0
                || current == Some(result)
                || operands.any(|o| Some(o) == current)
        };
        let continued = self.attempt(|parser| {
            let left = Operand::Plain(parser.current.clone()?);
            let (operator, false) = parser.infix()? else { return None };
            let right = parser.term()?;
            let result = parser.apply_in_order(operator, false, left, right)?;
            parser.ends(false).then_some(result)
        });
        let ordered = |parser: &mut Self| {
            ORDERS.iter().find_map(|rule| {
                parser.attempt(|parser| {
                    let result = parser.rule(rule, parser.current.clone(), Self::term)?;
                    let stands_alone = done > 0 && rule.0.contains('A') && rule.0.contains('B');
                    (parser.ends(true) && (stands_alone || goes_on(parser, &result)))
                        .then_some(result)
                })
            })
        };
        continued.or_else(|| ordered(self)).or_else(|| {
            self.attempt(|parser| {
                // After a result, "minus 2 plus 10" may go on from it or start from -2.
                let subtracts = parser.sees("-|−") || parser.token(0)?.word.starts_with("minus");
                (!subtracts || is_asked || parser.current.is_none()).then_some(())?;
                let result = parser.expression(0)?.plain()?;
                let is_idle = parser.operations.len() == done
                    && parser.current.as_ref() != Some(&result)
                    && !is_first;
                (!is_idle && parser.ends(false) && goes_on(parser, &result)).then_some(result)
            })
        })
    }

    /// Whether only idle words are left before the next statement. "3 + 5!" may be a factorial.
    fn ends(&self, may_exclaim: bool) -> bool {
        let rest = &self.clause.tokens[self.position..];
        let next = rest.iter().position(|token| !is_filler(token) || token.is(SEPARATORS));
        next.is_none_or(|next| {
            rest[next].is(SEPARATORS) || rest[next].word == "!" && (may_exclaim || next > 0)
        })
    }

    /// Operands joined by operators that bind more tightly than `floor`.
    fn expression(&mut self, floor: u8) -> Option<Operand> {
        let mut left = self.term()?;
        loop {
            let start = self.position;
            let infix = self.attempt(|p| p.infix().filter(|&(o, _)| precedence(o) > floor));
            let Some((operator, is_reversed)) = infix else { return Some(left) };
            let is_sign = self.clause.tokens[start].kind == Kind::Mark;
            // "6 divided by 1/2" has a fraction in it, or two divisions.
            let is_tight = |sign: usize| matches!(self.clause.tokens.get(sign - 1..=sign), Some([a, b]) if a.span.end == b.span.start);
            if self.clause.has(start, Words("/"))
                && (self.clause.follows(start - 1, Words("by of over power to ÷"))
                    || start > 2
                        && self.clause.follows(start - 1, Words("/"))
                        && is_tight(start)
                        && !is_tight(start - 2))
            {
                return None;
            }
            let right = match operator {
                // Powers group from the right, but few would say so of powers in words.
                Operator::Power if is_sign => self.expression(precedence(operator) - 1)?,
                Operator::Power => self.primary().filter(|_| !self.sees("^|**|raised|to"))?,
                _ => self.expression(precedence(operator))?,
            };
            left = Operand::Plain(self.apply_in_order(operator, is_reversed, left, right)?);
        }
    }

    fn infix(&mut self) -> Option<(Operator, bool)> {
        INFIXES.iter().find(|rule| self.takes(rule.0)).map(|rule| (rule.1, rule.2))
    }

    /// Reads the rule's pattern, with `operand` for its operands, and does its operation.
    fn rule(
        &mut self,
        &(pattern, operator, constant): &Rule,
        left: Option<Argument>,
        operand: fn(&mut Self) -> Option<Operand>,
    ) -> Option<Argument> {
        let mut left = left.map(Operand::Plain);
        let mut right = constant
            .and_then(numerals::from_float)
            .map(|n| Operand::Plain(Argument::Given(n.into())));
        let start = self.position;
        for place in pattern.split(' ') {
            match place {
                // With no verb before it, a sign may be the base's or the power's.
                "A?" if self.position == start && self.sees_negative() => return None,
                "A" => left = Some(operand(self)?),
                "A?" if operator == Operator::Power => left = self.attempt(Self::primary).or(left),
                "A?" => left = self.attempt(operand).or(left),
                // "add it" does not say to what.
                "B" if !pattern.contains(['A', 'L']) && self.sees_only_reference() => return None,
                "B" => right = Some(operand(self)?),
                "N" => right = Some(self.ordinal()?),
                "L" => left = Some(Operand::Plain(self.list(operator, operand)?)),
                words => self.takes(words).then_some(())?,
            }
        }
        match (operator, left?, right) {
            (Operator::SquareRoot, left, _) => Some(self.push(operator, vec![left.plain()?])),
            (_, whole_list, None) => whole_list.plain(),
            // The difference between 3 and 5 is 2 to some, and -2 to others.
            (_, left, Some(right)) if pattern.starts_with("difference") => {
                let (a, b) = (left.given()?, right.given()?);
                let is_plain = a >= b || self.clause.tokens.iter().any(|t| t.word == "between");
                self.apply_in_order(operator, a < b, left, right).filter(|_| is_plain)
            }
            (_, left, Some(right)) => self.apply_in_order(operator, false, left, right),
        }
    }

    fn apply_in_order(
        &mut self,
        operator: Operator,
        is_reversed: bool,
        first: Operand,
        second: Operand,
    ) -> Option<Argument> {
        use Operand::{Plain, Share};
        let operands = match (operator, if is_reversed { (second, first) } else { (first, second) })
        {
            (_, (Plain(left), Plain(right))) => vec![left, right],
            (Operator::Add | Operator::Subtract, (Plain(whole), Share(share)))
            | (Operator::Add, (Share(share), Plain(whole))) => {
                vec![whole.clone(), self.push(Operator::Multiply, vec![share, whole])]
            }
            _ => return None,
        };
        Some(self.push(operator, operands))
    }

    fn push(&mut self, operator: Operator, operands: Vec<Argument>) -> Argument {
        let wording = self.clause.part(0..self.position).text().to_owned();
        self.operations.push(Operation { operator, operands, wording });
        Argument::Result { step: self.before.len() + self.operations.len() - 1, field: None }
    }

    /// Leaves no trace of `read` if it fails.
    fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let (position, done) = (self.position, self.operations.len());
        self.attempts += 1;
        let outcome = if self.attempts > MOST_ATTEMPTS { None } else { read(self) };
        if outcome.is_none() {
            self.position = position;
            self.operations.truncate(done);
        }
        outcome
    }

    /// Moves past a pattern of plain words, if it comes next.
    fn takes(&mut self, pattern: &str) -> bool {
        let mut length = 0;
        for place in pattern.split(' ') {
            let words = place.strip_suffix('?');
            let is_form_of = |token: &Token, word: &str| {
                token.word == word
                    || token.word.strip_suffix("ing") == Some(word.trim_end_matches('e'))
            };
            let mut listed = words.unwrap_or(place).split('|');
            if self.token(length).is_some_and(|token| listed.any(|word| is_form_of(token, word))) {
                length += 1;
            } else if words.is_none() {
                return false;
            }
        }
        self.position += length;
        true
    }

    fn sees(&mut self, pattern: &str) -> bool {
        let position = self.position;
        let is_next = self.takes(pattern);
        self.position = position;
        is_next
    }

    fn token(&self, ahead: usize) -> Option<&'a Token> {
        self.clause.tokens.get(self.position + ahead)
    }
}

impl Operand {
    fn plain(self) -> Option<Argument> {
        if let Self::Plain(argument) = self { Some(argument) } else { None }
    }

    fn given(&self) -> Option<f64> {
        if let Self::Plain(Argument::Given(value)) = self { value.as_f64() } else { None }
    }
}

fn precedence(operator: Operator) -> u8 {
    match operator {
        Operator::Add | Operator::Subtract => 1,
        Operator::Multiply | Operator::Divide => 2,
        Operator::Power | Operator::SquareRoot => 3,
    }
}
