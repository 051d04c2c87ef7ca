//! jq's arithmetic operators. Each changes its left operand in place if nothing else holds it.

use std::{
    collections::BTreeSet,
    ops::{Add, Div, Mul, Neg, Rem, Sub},
    rc::Rc,
};

use jaq_core::ops::Math;
use jaq_json::Num;

use super::value::{Error, Number, Object, Result, Value};

/// Caps string repetition. No worker can hold this much, so it fails as out of memory and not by overflow.
const MAX_REPEATS: f64 = u32::MAX as f64;

fn by_zero() -> Error {
    Error::str("cannot divide by zero")
}

impl Add for Value {
    type Output = Result;

    #[inline]
    fn add(mut self, other: Self) -> Result {
        match (&mut self, &other) {
            (Self::Number(left), Self::Number(right)) => return Ok((left.operand() + right.operand()).into()),
            (Self::Null, _) => return Ok(other),
            (_, Self::Null) => {}
            (Self::String(left), Self::String(right)) => left.append(right.as_str()),
            (Self::Array(left), Self::Array(right)) => Rc::make_mut(left).extend_from_slice(right),
            (Self::Object(left), Self::Object(right)) => {
                let left = Rc::make_mut(left);
                right.iter().for_each(|(key, value)| *left.entry(key) = value.clone());
            }
            _ => return Err(Error::math(self, Math::Add, other)),
        }
        Ok(self)
    }
}

impl Sub for Value {
    type Output = Result;

    fn sub(self, other: Self) -> Result {
        match (&self, &other) {
            (Self::Number(left), Self::Number(right)) => Ok((left.operand() - right.operand()).into()),
            (Self::Array(left), Self::Array(right)) => {
                let unwanted = BTreeSet::from_iter(right.iter());
                Ok(left.iter().filter(|item| !unwanted.contains(item)).cloned().collect())
            }
            _ => Err(Error::math(self, Math::Sub, other)),
        }
    }
}

impl Mul for Value {
    type Output = Result;

    fn mul(mut self, other: Self) -> Result {
        match (&mut self, &other) {
            (Self::Number(left), Self::Number(right)) => Ok((left.operand() * right.operand()).into()),
            (Self::String(text), Self::Number(times)) => Ok(repeat(text.as_str(), times.float())),
            (Self::Number(times), Self::String(text)) => Ok(repeat(text.as_str(), times.float())),
            (Self::Object(left), Self::Object(right)) => {
                merge(Rc::make_mut(left), right);
                Ok(self)
            }
            _ => Err(Error::math(self, Math::Mul, other)),
        }
    }
}

fn repeat(text: &str, times: f64) -> Value {
    if times >= 0.0 { text.repeat(times.min(MAX_REPEATS) as usize).into() } else { Value::Null }
}

fn merge(left: &mut Object, right: &Object) {
    for (key, new) in right.iter() {
        match (left.entry(key), new) {
            (Value::Object(old), Value::Object(new)) => merge(Rc::make_mut(old), new),
            (old, _) => *old = new.clone(),
        }
    }
}

impl Div for Value {
    type Output = Result;

    fn div(self, other: Self) -> Result {
        match (&self, &other) {
            (Self::Number(_), Self::Number(right)) if right.float() == 0.0 => Err(by_zero()),
            (Self::Number(left), Self::Number(right)) => Ok((left.float() / right.float()).into()),
            (Self::String(text), Self::String(separator)) => Ok(split(text.as_str(), separator.as_str())),
            _ => Err(Error::math(self, Math::Div, other)),
        }
    }
}

fn split(text: &str, separator: &str) -> Value {
    if text.is_empty() || separator.is_empty() {
        text.split_inclusive(|_| true).map(Value::from).collect()
    } else {
        text.split(separator).map(Value::from).collect()
    }
}

impl Rem for Value {
    type Output = Result;

    /// Both operands are truncated to integers first.
    fn rem(self, other: Self) -> Result {
        let (Self::Number(left), Self::Number(right)) = (&self, &other) else {
            return Err(Error::math(self, Math::Rem, other));
        };
        let whole = |it: &Number| if it.is_int() { it.operand() } else { Num::Int(it.float() as isize) };
        if left.float().is_nan() || right.float().is_nan() {
            Ok(f64::NAN.into())
        } else if right.float().abs() < 1.0 {
            Err(by_zero())
        } else {
            Ok((whole(left) % whole(right)).into())
        }
    }
}

impl Neg for Value {
    type Output = Result;

    fn neg(self) -> Result {
        if let Self::Number(number) = self { Ok(Self::Number(-number)) } else { Err(self.not("a number")) }
    }
}
