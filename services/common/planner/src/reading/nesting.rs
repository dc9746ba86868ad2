//! Calls inside calls: "twice the factorial of 4", "the uppercase of the reverse of 'abc'".

use std::ops::Range;

use crate::{
    language::{
        english::Words,
        token::{Clause, Kind, Token},
    },
    plan::Argument,
};

/// The runs of tokens that may be a call whose result the rest uses, in the order to try them.
pub(crate) fn innermost(tokens: &[Token]) -> Vec<Range<usize>> {
    let mut ranges: Vec<_> =
        (0..tokens.len()).rev().flat_map(|index| applications(tokens, index)).collect();
    ranges.retain(|range| range.len() < tokens.len());
    ranges
}

/// The clause's tokens, with one for `result` in the place of `range` and any brackets around it.
pub(crate) fn replace(clause: Clause<'_>, mut range: Range<usize>, result: Argument) -> Vec<Token> {
    while clause.follows(range.start, Words("(")) && clause.has(range.end, Words(")")) {
        range = range.start - 1..range.end + 1;
    }
    let mut tokens = clause.tokens.to_vec();
    let span = tokens[range.start].span.start..tokens[range.end - 1].span.end;
    let reference = Token::new(Kind::Reference(result), span.clone(), &clause.message[span]);
    tokens.splice(range, [reference]);
    tokens
}

/// "the average of 9 and 16", "factorial of 9" and "factorial(9)", where `link` is the "of" or the bracket.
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
    if name == 0 || !is_value(first) {
        return Vec::new();
    }
    let pair = (has(first + 1, "and ,") && is_value(first + 2)).then_some(first + 3);
    let ends = pair.into_iter().chain([first + 1]).filter_map(|end| match has(link, "(") {
        true => has(end, ")").then_some(end + 1),
        false => Some(end),
    });
    ends.flat_map(|end| (1..=name).rev().map(move |words| link - words..end)).collect()
}
