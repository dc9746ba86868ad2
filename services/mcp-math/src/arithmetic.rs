//! Arithmetic on JSON numbers: exact in decimal up to 38 digits, floating point beyond.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Number;
use toolyard_tools::ToolError;

use crate::decimal::Decimal;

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
            Self::Add => sum(a, b),
            Self::Subtract => sum(a, -b),
            Self::Multiply => product(a, b, a * b),
            Self::Divide if b == 0.0 => Err(ToolError::invalid("Cannot divide by zero.")),
            Self::Divide => product(a, b, a / b),
        }
    }

    fn on_decimals(self, a: Decimal, b: Decimal) -> Option<Decimal> {
        match self {
            Self::Add => a.plus(b),
            Self::Subtract => a.minus(b),
            Self::Multiply => a.times(b),
            Self::Divide => a.over(b),
        }
    }
}

/// A term that rounding swallows whole would make 10^60 + 1 - 10^60 come to 0.
fn sum(a: f64, b: f64) -> Result<Number, ToolError> {
    let sum = a + b;
    if sum.is_finite() && a != 0.0 && b != 0.0 && (sum == a || sum == b) {
        return Err(ToolError::invalid(
            "The numbers differ too much in size: rounding would lose the smaller one.",
        ));
    }
    finite(sum)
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
    if let Some(result) = exactly(base, exponent, Decimal::raised_to) {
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
    operation: impl Fn(Decimal, Decimal) -> Option<Decimal>,
) -> Option<Number> {
    operation(Decimal::of(a)?, Decimal::of(b)?)?.number()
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
