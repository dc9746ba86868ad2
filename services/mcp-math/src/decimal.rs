//! Exact decimal arithmetic. An operation gives `None` where its result would need rounding.

use serde_json::Number;

/// `digits` times ten to the `exponent`, with no zeros at the end of `digits`.
#[derive(Clone, Copy)]
pub(crate) struct Decimal {
    digits: i128,
    exponent: i32,
}

impl Decimal {
    const ONE: Self = Self { digits: 1, exponent: 0 };

    /// `None` too for what looks like a rounded result. Taken at its word, it would make
    /// 1 / 3 * 3 exactly 0.9999999999999999.
    pub(crate) fn of(number: &Number) -> Option<Self> {
        let text = number.to_string();
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let fraction = fraction.trim_end_matches('0');
        let exponent =
            exponent.parse::<i32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
        let decimal = Self::new(format!("{whole}{fraction}").parse().ok()?, exponent)?;
        let fills_a_float = matches!(decimal.digits.unsigned_abs().checked_ilog10(), Some(15 | 16));
        (fraction.is_empty() || !fills_a_float).then_some(decimal)
    }

    /// `None` outside the range of floating point, in which most clients read a number.
    pub(crate) fn number(self) -> Option<Number> {
        let Self { digits, exponent } = self;
        let (sign, size) = (if digits < 0 { "-" } else { "" }, digits.unsigned_abs().to_string());
        let text = match self.scaled(0) {
            Some(whole) => whole.to_string(),
            None if (-38..0).contains(&exponent) => {
                let places = exponent.unsigned_abs() as usize;
                let padded = format!("{size:0>width$}", width = places + 1);
                let (whole, fraction) = padded.split_at(padded.len() - places);
                format!("{sign}{whole}.{fraction}")
            }
            None => format!("{digits}e{exponent}"),
        };
        text.parse().ok().filter(|_| digits == 0 || text.parse().is_ok_and(f64::is_normal))
    }

    pub(crate) fn plus(self, other: Self) -> Option<Self> {
        let exponent = self.exponent.min(other.exponent);
        Self::new(self.scaled(exponent)?.checked_add(other.scaled(exponent)?)?, exponent)
    }

    pub(crate) fn minus(self, other: Self) -> Option<Self> {
        self.plus(Self { digits: other.digits.checked_neg()?, ..other })
    }

    pub(crate) fn times(self, other: Self) -> Option<Self> {
        Self::new(
            self.digits.checked_mul(other.digits)?,
            self.exponent.checked_add(other.exponent)?,
        )
    }

    pub(crate) fn over(self, other: Self) -> Option<Self> {
        let (mut digits, mut exponent) = (self.digits, self.exponent.checked_sub(other.exponent)?);
        while digits.checked_rem(other.digits)? != 0 {
            (digits, exponent) = (digits.checked_mul(10)?, exponent.checked_sub(1)?);
        }
        Self::new(digits / other.digits, exponent)
    }

    pub(crate) fn raised_to(self, power: Self) -> Option<Self> {
        let power = power.scaled(0)?;
        // A huge exponent would lose its parity as a float.
        if (self.digits, self.exponent) == (-1, 0) {
            return Some(if power % 2 == 0 { Self::ONE } else { self });
        }
        let count = u32::try_from(power.unsigned_abs()).ok()?;
        let exponent = self.exponent.checked_mul(count.try_into().ok()?)?;
        let raised = Self::new(self.digits.checked_pow(count)?, exponent)?;
        if power < 0 { Self::ONE.over(raised) } else { Some(raised) }
    }

    fn new(mut digits: i128, mut exponent: i32) -> Option<Self> {
        while digits != 0 && digits % 10 == 0 {
            (digits, exponent) = (digits / 10, exponent.checked_add(1)?);
        }
        Some(Self { digits, exponent: if digits == 0 { 0 } else { exponent } })
    }

    /// How many times ten to the `exponent` it is, if that is a whole number.
    fn scaled(self, exponent: i32) -> Option<i128> {
        let shift = self.exponent.checked_sub(exponent)?.try_into().ok()?;
        self.digits.checked_mul(10_i128.checked_pow(shift)?)
    }
}
