//! Calls inside calls: "(2 + 3) * 4", "the square root of the sum of 9 and 16".

use std::ops::Range;

use super::{
    english::Words,
    plan::Argument,
    token::{Clause, Kind, Token},
};

/// The runs of tokens that may be a call whose result the rest uses, in the order to try them.
pub(super) fn innermost(tokens: &[Token]) -> Vec<Range<usize>> {
    let mut ranges: Vec<_> =
        (0..tokens.len()).rev().flat_map(|index| applications(tokens, index)).collect();
    ranges.extend(tightest_operation(tokens));
    ranges.retain(|range| range.len() < tokens.len());
    ranges
}

/// The clause's tokens, with one for `result` in the place of `range` and any brackets around it.
pub(super) fn replace(clause: Clause<'_>, mut range: Range<usize>, result: Argument) -> Vec<Token> {
    while clause.follows(range.start, Words("(")) && clause.has(range.end, Words(")")) {
        range = range.start - 1..range.end + 1;
    }
    let mut tokens = clause.tokens.to_vec();
    let span = tokens[range.start].span.start..tokens[range.end - 1].span.end;
    let reference = Token::new(Kind::Reference(result), span.clone(), &clause.message[span]);
    tokens.splice(range, [reference]);
    tokens
}

/// "the sum of 9 and 16", "square root of 9" and "sqrt(9)", where `link` is the "of" or the bracket.
fn applications(tokens: &[Token], link: usize) -> Vec<Range<usize>> {
    let is_value =
        |index: usize| tokens.get(index).is_some_and(|t| t.is_operand() || t.kind == Kind::Quoted);
    let has = |index: usize, words| tokens.get(index).is_some_and(|token| token.is(Words(words)));
    let name = tokens[..link]
        .iter()
        .rev()
        .take(2)
        .take_while(|t| t.is_wordlike() && t.weight > 0.0)
        .count();
    let first = link + usize::from(has(link, "of between ("));
    if name == 0 || !is_value(first) || first == link && tokens[link - 1].precedence().is_some() {
        return Vec::new();
    }
    let pair = (has(first + 1, "and ,") && is_value(first + 2)).then_some(first + 3);
    let ends = pair.into_iter().chain([first + 1]).filter_map(|end| match has(link, "(") {
        true => has(end, ")").then_some(end + 1),
        false => Some(end),
    });
    ends.flat_map(|end| (1..=name).rev().map(move |words| link - words..end)).collect()
}

/// The operation to do first: deepest in brackets, then by precedence, then from the left.
fn tightest_operation(tokens: &[Token]) -> Option<Range<usize>> {
    let mut depth = 0_i32;
    let mut operations = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        depth += i32::from(token.word == "(") - i32::from(token.word == ")");
        let Some(precedence) = token.precedence() else { continue };
        let end = index + if token.implied.is_some() { 1 } else { 2 };
        let has_operands = index > 0
            && tokens[index - 1].is_operand()
            && (token.implied.is_some() || tokens.get(index + 1).is_some_and(Token::is_operand));
        // Powers alone group from the right.
        let order = if token.means("power") { index as i32 } else { -(index as i32) };
        if has_operands {
            operations.push(((depth, precedence, order), index - 1..end));
        }
    }
    operations.into_iter().max_by_key(|(priority, _)| *priority).map(|(_, range)| range)
}
