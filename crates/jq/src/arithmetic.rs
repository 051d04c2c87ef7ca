//! jq's arithmetic operators. They delegate to jaq, except where its division or string repetition differs.

use std::ops::{Add, Div, Mul, Neg, Rem, Sub};

use jaq_core::ops::Math;
use jaq_json::{Num, Val};
use jaq_std::ValT as _;

use super::value::{Error, Result, Value, float};

/// Caps string repetition. No worker can hold this much, so it fails as out of memory and not by overflow.
const MAX_REPEATS: f64 = u32::MAX as f64;

fn by_jaq(result: jaq_json::ValR) -> Result {
    result.map(Value).map_err(|error| Error::new(Value(error.into_val())))
}

fn by_zero() -> Error {
    Error::str("cannot divide by zero")
}

impl Add for Value {
    type Output = Result;

    fn add(self, other: Self) -> Result {
        by_jaq(self.0 + other.0)
    }
}

impl Sub for Value {
    type Output = Result;

    fn sub(self, other: Self) -> Result {
        by_jaq(self.0 - other.0)
    }
}

impl Mul for Value {
    type Output = Result;

    fn mul(self, other: Self) -> Result {
        match (&self.0, &other.0) {
            (Val::TStr(text), Val::Num(times)) | (Val::Num(times), Val::TStr(text)) => match float(times) {
                times if times < 0.0 || times.is_nan() => Ok(Self::NULL),
                times => Ok(Self(Val::utf8_str(text.repeat(times.min(MAX_REPEATS) as usize)))),
            },
            _ => by_jaq(self.0 * other.0),
        }
    }
}

impl Div for Value {
    type Output = Result;

    fn div(self, other: Self) -> Result {
        match (self.as_f64(), other.as_f64()) {
            (Some(_), Some(0.0)) => Err(by_zero()),
            _ => by_jaq(self.0 / other.0),
        }
    }
}

impl Rem for Value {
    type Output = Result;

    /// Both operands are truncated to integers first.
    fn rem(self, other: Self) -> Result {
        match (self.as_f64(), other.as_f64()) {
            (Some(left), Some(right)) if left.is_nan() || right.is_nan() => Ok(f64::NAN.into()),
            (Some(_), Some(right)) if right.abs() < 1.0 => Err(by_zero()),
            (Some(left), Some(right)) => {
                let whole = |value: Self, float: f64| {
                    if value.is_int() { value.0 } else { Val::Num(Num::Int(float as isize)) }
                };
                by_jaq(whole(self, left) % whole(other, right))
            }
            _ => Err(Error::math(self, Math::Rem, other)),
        }
    }
}

impl Neg for Value {
    type Output = Result;

    fn neg(self) -> Result {
        by_jaq(-self.0)
    }
}
