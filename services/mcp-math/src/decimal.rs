//! JSON numbers as exact decimals. A function gives `None` where floating point must take over.

use bigdecimal::{BigDecimal, One, ToPrimitive, Zero};
use serde_json::Number;

/// Enough for the sum of the largest float and the smallest.
const MOST_DIGITS: u64 = 640;
/// A number with more zeros than this is written with an exponent.
const MOST_ZEROS: u64 = 38;

/// `None` too for what looks like a rounded result. Taken at its word, it would make 1 / 3 * 3
/// exactly 0.9999999999999999.
pub(crate) fn read(number: &Number) -> Option<BigDecimal> {
    let text = Some(number.to_string()).filter(|text| text.len() as u64 <= MOST_DIGITS)?;
    let decimal = text.parse().ok().filter(|decimal| is_in_range(decimal, &text))?.normalized();
    let fills_a_float = text.contains('.') && matches!(decimal.digits(), 16 | 17);
    (!fills_a_float).then_some(decimal)
}

pub(crate) fn write(decimal: &BigDecimal) -> Option<Number> {
    let decimal = decimal.normalized();
    let zeros = match decimal.fractional_digit_count() {
        places @ 0.. => places.unsigned_abs().saturating_sub(decimal.digits()),
        zeros => zeros.unsigned_abs(),
    };
    let is_plain = zeros <= MOST_ZEROS;
    let text = if is_plain { decimal.to_plain_string() } else { decimal.to_scientific_notation() };
    text.parse().ok().filter(|_| decimal.digits() <= MOST_DIGITS && is_in_range(&decimal, &text))
}

pub(crate) fn quotient(a: &BigDecimal, b: &BigDecimal) -> Option<BigDecimal> {
    (!b.is_zero()).then(|| a / b).filter(|quotient| quotient * b == *a)
}

pub(crate) fn power(base: &BigDecimal, exponent: &BigDecimal) -> Option<BigDecimal> {
    let exponent = exponent.to_i128().filter(|_| exponent.is_integer())?;
    // A huge exponent would lose its parity as a float.
    let exponent = if base.abs().is_one() { exponent % 2 } else { exponent };
    let count = u64::try_from(exponent.unsigned_abs()).ok();
    let count = count.filter(|count| count.saturating_mul(base.digits()) <= MOST_DIGITS)?;
    let raised = (0..count).fold(BigDecimal::one(), |raised, _| raised * base);
    if exponent < 0 { quotient(&BigDecimal::one(), &raised) } else { Some(raised) }
}

/// Most clients read a number as floating point.
fn is_in_range(decimal: &BigDecimal, text: &str) -> bool {
    decimal.is_zero() || text.parse().is_ok_and(f64::is_normal)
}
