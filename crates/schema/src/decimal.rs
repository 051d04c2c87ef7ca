//! Exact decimal arithmetic on a number's text, at a cost that is independent of the exponent.

use std::{cmp::Ordering, fmt};

use serde_json::Number;

/// The most significant digits of a `multipleOf`, so that remainders fit in 128 bits.
pub const MAX_DIVISOR_DIGITS: usize = 36;

/// ±0.`digits` × 10^`point`, where the digits neither start nor end with a zero.
#[derive(Clone, Copy)]
pub struct Decimal<'a> {
    is_negative: bool,
    /// The digits before and after the decimal point in the original text.
    digits: [&'a str; 2],
    point: i64,
}

impl<'a> Decimal<'a> {
    pub fn of(number: &'a Number) -> Self {
        let text = number.as_str();
        let unsigned = text.trim_start_matches('-');
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let beyond = if exponent.starts_with('-') { i32::MIN } else { i32::MAX };
        let exponent = i64::from(exponent.parse().unwrap_or(beyond));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let (whole, fraction) = (whole.trim_start_matches('0'), fraction.trim_end_matches('0'));
        let (digits, point) = match (whole, fraction) {
            ("", "") => return Self { is_negative: false, digits: ["", ""], point: 0 },
            ("", _) => {
                let digits = fraction.trim_start_matches('0');
                (["", digits], digits.len() as i64 - fraction.len() as i64)
            }
            (_, "") => ([whole.trim_end_matches('0'), ""], whole.len() as i64),
            _ => ([whole, fraction], whole.len() as i64),
        };
        Self { is_negative: text.starts_with('-'), digits, point: point + exponent }
    }

    fn digits(&self) -> impl Iterator<Item = u8> {
        self.digits[0].bytes().chain(self.digits[1].bytes())
    }

    pub fn precision(&self) -> usize {
        self.digits[0].len() + self.digits[1].len()
    }

    /// The power of ten of its last digit.
    fn scale(&self) -> i64 {
        self.point - self.precision() as i64
    }

    pub fn sign(&self) -> i8 {
        if self.is_negative { -1 } else { i8::from(self.precision() > 0) }
    }

    pub fn is_whole(&self) -> bool {
        self.scale() >= 0
    }

    pub fn compare(&self, other: &Decimal<'_>) -> Ordering {
        self.sign().cmp(&other.sign()).then_with(|| {
            let by_size = self.point.cmp(&other.point).then_with(|| self.digits().cmp(other.digits()));
            if self.is_negative { by_size.reverse() } else { by_size }
        })
    }

    /// `divisor` must be positive, with at most [`MAX_DIVISOR_DIGITS`] significant digits.
    pub fn is_multiple_of(&self, divisor: &Decimal<'_>) -> bool {
        let Ok(zeros) = usize::try_from(self.scale() - divisor.scale()) else { return self.sign() == 0 };
        let append = |number: u128, digit: u8| number * 10 + u128::from(digit - b'0');
        let divisor = divisor.digits().fold(0, append);
        // Trailing zeros only add factors of 2 and 5, and the divisor has fewer of each than it has bits.
        let digits = self.digits().chain(std::iter::repeat_n(b'0', zeros.min(divisor.ilog2() as usize)));
        digits.fold(0, |rest, digit| append(rest, digit) % divisor) == 0
    }
}

/// Writes a canonical form, which is the same for every spelling of a number.
impl fmt::Display for Decimal<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_negative { "-" } else { "" };
        write!(f, "{sign}0.{}{}e{}", self.digits[0], self.digits[1], self.point)
    }
}
