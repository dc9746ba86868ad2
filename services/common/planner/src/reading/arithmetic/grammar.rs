//! The wordings of arithmetic.
//!
//! In a pattern, `|` parts the words that may stand in one place, and a final `?` lets the place be
//! empty. `A` and `B` are the left and right operands, `L` a list of two or more, and `N` an ordinal
//! for `B`. Without an `A`, the left operand is the result so far.

use super::Operator::{self, Add, Divide, Multiply, Power, SquareRoot, Subtract};
use crate::language::{
    english::{FUNCTION_WORDS, Words},
    token::Token,
};

/// A pattern, its operation, and the right operand if the words themselves give it.
pub(super) type Rule = (&'static str, Operator, Option<f64>);

/// Whole statements.
pub(super) const ORDERS: &[Rule] = &[
    ("add|sum|total up|together? L up|together?", Add, None),
    ("add L to B", Add, None),
    ("add on|another? A more? on? to|onto B", Add, None),
    ("add on|another? B more|on?", Add, None),
    ("increase|increment A? by B", Add, None),
    ("subtract|deduct|remove|take|knock away|off? B away? from|off of? A", Subtract, None),
    ("subtract|deduct|remove another? B more?", Subtract, None),
    ("take|knock away|off B", Subtract, None),
    ("take|knock B away|off", Subtract, None),
    ("decrease|decrement|reduce|lower A? by B", Subtract, None),
    ("multiply|times|scale A? by|with|times B", Multiply, None),
    ("multiply A? by itself", Power, Some(2.0)),
    ("multiply together? L together?", Multiply, None),
    ("divide|split A? by B", Divide, None),
    ("many times does|can B go into A", Divide, None),
    ("raise|raised? A? to the? power of? B", Power, None),
    ("raise|raised? A? to the? N power?", Power, None),
    ("raise A to B", Power, None),
    ("square|squared A?", Power, Some(2.0)),
    ("cube|cubed A?", Power, Some(3.0)),
    ("double|doubled A?", Multiply, Some(2.0)),
    ("triple|tripled A?", Multiply, Some(3.0)),
    ("quadruple|quadrupled A?", Multiply, Some(4.0)),
    ("negate|negated A?", Multiply, Some(-1.0)),
    ("halve|halved A?", Divide, Some(2.0)),
    ("cut|divide|split A? in half", Divide, Some(2.0)),
    ("root of A", SquareRoot, None),
    ("square root", SquareRoot, None),
    ("sqrt", SquareRoot, None),
];

/// Operands that are calculations themselves.
pub(super) const FUNCTIONS: &[Rule] = &[
    ("sum|total of L", Add, None),
    ("product of L", Multiply, None),
    ("difference between|of A and B", Subtract, None),
    ("quotient of A and B", Divide, None),
    ("square root of? A", SquareRoot, None),
    ("sqrt|√ of? A", SquareRoot, None),
    ("cube root of? A", Power, Some(1.0 / 3.0)),
    ("square of A", Power, Some(2.0)),
    ("cube of A", Power, Some(3.0)),
    ("N power of A", Power, None),
    ("twice|double of? A", Multiply, Some(2.0)),
    ("triple A", Multiply, Some(3.0)),
    ("one? half of? A", Divide, Some(2.0)),
    ("one? quarter of A", Divide, Some(4.0)),
    ("one? N of A", Divide, None),
];

/// What may follow an operand.
pub(super) const SUFFIXES: &[Rule] = &[
    ("squared|²", Power, Some(2.0)),
    ("cubed|³", Power, Some(3.0)),
    ("raised? to the N power?", Power, None),
];

/// What may stand between two operands, and whether the right one is named first.
pub(super) const INFIXES: &[(&str, Operator, bool)] = &[
    ("plus|+", Add, false),
    ("added to", Add, false),
    ("increased by", Add, false),
    ("more than", Add, true),
    ("less|fewer than", Subtract, true),
    ("subtracted from", Subtract, true),
    ("off of?", Subtract, true),
    ("minus|less|-|−|–", Subtract, false),
    ("take away", Subtract, false),
    ("decreased|reduced by", Subtract, false),
    ("multiplied|times by", Multiply, false),
    ("times|x|*|×|·", Multiply, false),
    ("divided by", Divide, false),
    ("over|/|÷", Divide, false),
    ("^|**", Power, false),
    ("raised? to the power of?", Power, false),
    ("raised to", Power, false),
];

pub(super) const SEPARATORS: Words = Words(", . ; ? and also lastly next now then");

/// Whether the word can be left out of a calculation without changing it.
pub(crate) fn is_filler(token: &Token) -> bool {
    const FRAMING: Words = Words(
        ": = ' ’ answer begin calculate come comes compute determine end equal equals evaluate figure \
         final find get give gives its make makes math result return say show solve start \
         starting take tell value work",
    );
    token.is(SEPARATORS)
        || token.is(FRAMING)
        || token.is(FUNCTION_WORDS)
            && !token.is(Words("again between both but by into over than too"))
}

/// Whether the word or sign may start an operation.
pub(crate) fn is_operator(token: &Token) -> bool {
    let patterns = ORDERS.iter().chain(FUNCTIONS).chain(SUFFIXES).map(|rule| rule.0);
    let openings = patterns.chain(INFIXES.iter().map(|rule| rule.0));
    let mut words =
        openings.flat_map(|pattern| pattern.split(' ').take(1)).flat_map(|place| place.split('|'));
    token.weight > 0.0 && words.any(|word| word.trim_end_matches('?') == token.word)
}
