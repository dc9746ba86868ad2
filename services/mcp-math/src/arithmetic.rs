//! Arithmetic on JSON numbers: exact in decimal where it can be, and otherwise floating point.

use bigdecimal::BigDecimal;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Number;
use toolyard_tools::ToolError;

use crate::decimal;

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
}

impl Operation {
    pub(crate) fn apply(self, a: &Number, b: &Number) -> Result<Number, ToolError> {
        if let Some(result) = exactly(a, b, |a, b| self.on_decimals(a, b)) {
            return Ok(result);
        }
        let (a, b) = (float(a), float(b));
        match self {
            Self::Add => finite(a + b),
            Self::Subtract => finite(a - b),
            Self::Multiply => product(a, b, a * b),
            Self::Divide if b == 0.0 => Err(ToolError::invalid("Cannot divide by zero.")),
            Self::Divide => product(a, b, a / b),
        }
    }

    fn on_decimals(self, a: &BigDecimal, b: &BigDecimal) -> Option<BigDecimal> {
        match self {
            Self::Add => Some(a + b),
            Self::Subtract => Some(a - b),
            Self::Multiply => Some(a * b),
            Self::Divide => decimal::quotient(a, b),
        }
    }
}

/// A product, quotient or power is zero only if an operand is.
fn product(a: f64, b: f64, result: f64) -> Result<Number, ToolError> {
    if result == 0.0 && a != 0.0 && b != 0.0 {
        return Err(ToolError::invalid("The result is too close to zero to be written."));
    }
    finite(result)
}

pub(crate) fn square_root(number: &Number) -> Result<Number, ToolError> {
    if float(number) < 0.0 {
        return Err(ToolError::invalid("A negative number has no real square root."));
    }
    finite(float(number).sqrt())
}

pub(crate) fn power(base: &Number, exponent: &Number) -> Result<Number, ToolError> {
    if let Some(result) = exactly(base, exponent, decimal::power) {
        return Ok(result);
    }
    if float(base) == 0.0 && float(exponent) < 0.0 {
        return Err(ToolError::invalid("Raising zero to a negative power would divide by zero."));
    }
    product(float(base), float(exponent), float(base).powf(float(exponent)))
}

fn exactly(
    a: &Number,
    b: &Number,
    operation: impl Fn(&BigDecimal, &BigDecimal) -> Option<BigDecimal>,
) -> Option<Number> {
    decimal::write(&operation(&decimal::read(a)?, &decimal::read(b)?)?)
}

fn float(number: &Number) -> f64 {
    number.as_f64().unwrap_or(f64::NAN)
}

fn whole(value: f64) -> Option<i64> {
    const FIRST_INEXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    (value.fract() == 0.0 && value.abs() < FIRST_INEXACT).then_some(value as i64)
}

/// Whole results are written without a fraction, as people expect: `4`, not `4.0`.
fn finite(value: f64) -> Result<Number, ToolError> {
    if value.is_nan() {
        return Err(ToolError::invalid("The result is not a real number."));
    }
    whole(value).map(Number::from).or_else(|| Number::from_f64(value)).ok_or_else(|| {
        ToolError::invalid("The result overflows: its size passes the limit of about 1.8e308.")
    })
}
