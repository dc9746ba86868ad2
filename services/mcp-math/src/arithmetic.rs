//! Arithmetic on JSON numbers: exact while whole numbers fit in 64 bits, floating point beyond.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Number;
use toolyard_tools::ToolError;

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
        if let Some(result) = exactly(a, b, |a, b| self.on_integers(a, b)) {
            return Ok(result);
        }
        let (a, b) = (float(a), float(b));
        match self {
            Self::Add => finite(a + b),
            Self::Subtract => finite(a - b),
            Self::Multiply => finite(a * b),
            Self::Divide if b == 0.0 => Err(ToolError::invalid("Cannot divide by zero.")),
            Self::Divide => finite(a / b),
        }
    }

    fn on_integers(self, a: i128, b: i128) -> Option<i128> {
        match self {
            Self::Add => a.checked_add(b),
            Self::Subtract => a.checked_sub(b),
            Self::Multiply => a.checked_mul(b),
            Self::Divide => (a.checked_rem(b)? == 0).then(|| a / b),
        }
    }
}

pub(crate) fn square_root(number: &Number) -> Result<Number, ToolError> {
    if float(number) < 0.0 {
        return Err(ToolError::invalid("A negative number has no real square root."));
    }
    finite(float(number).sqrt())
}

pub(crate) fn power(base: &Number, exponent: &Number) -> Result<Number, ToolError> {
    let on_integers = |base: i128, exponent: i128| match base {
        // A huge exponent would lose its parity as a float.
        -1 => Some(if exponent % 2 == 0 { 1 } else { -1 }),
        _ => base.checked_pow(exponent.try_into().ok()?),
    };
    if let Some(result) = exactly(base, exponent, on_integers) {
        return Ok(result);
    }
    if float(base) == 0.0 && float(exponent) < 0.0 {
        return Err(ToolError::invalid("Raising zero to a negative power would divide by zero."));
    }
    finite(float(base).powf(float(exponent)))
}

fn exactly(
    a: &Number,
    b: &Number,
    operation: impl Fn(i128, i128) -> Option<i128>,
) -> Option<Number> {
    let integer =
        |number: &Number| number.as_i128().or_else(|| whole(float(number)).map(i128::from));
    let result = operation(integer(a)?, integer(b)?)?;
    u64::try_from(result)
        .map(Number::from)
        .or_else(|_| i64::try_from(result).map(Number::from))
        .ok()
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
