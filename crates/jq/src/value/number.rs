//! jq's numbers. jaq does the arithmetic; this type adds a cheap form for amounts such as `12.50`.

use std::{cmp::Ordering, fmt, ops::Neg, rc::Rc};

use jaq_json::{Num, Val};

#[derive(Clone, Debug)]
pub(crate) enum Number {
    /// jaq would allocate such a literal's text, and parse it again for each use.
    Decimal(Decimal),
    Other(Num),
}

/// A short literal with a point, which keeps its spelling. The lowest four bits count the digits after the
/// point, and the rest are all the digits as an integer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Decimal(i64);

impl Decimal {
    /// A float holds any integer of this many digits exactly, and the matching power of ten.
    const MAX_DIGITS: usize = 15;

    fn new(digits: i64, scale: usize) -> Self {
        Self(digits << 4 | scale as i64)
    }

    fn digits(self) -> i64 {
        self.0 >> 4
    }

    fn scale(self) -> usize {
        (self.0 & 0xf) as usize
    }

    /// Both operands are exact, so the quotient is rounded as parsing the literal would round it.
    fn float(self) -> f64 {
        const POWERS: [f64; 16] =
            [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
        self.digits() as f64 / POWERS[self.scale()]
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (digits, scale) = (self.digits().unsigned_abs(), self.scale());
        let (sign, unit) = (if self.digits() < 0 { "-" } else { "" }, 10u64.pow(scale as u32));
        write!(f, "{sign}{}.{:0scale$}", digits / unit, digits % unit)
    }
}

impl Number {
    /// Reads a literal, which the caller knows to be a number.
    pub fn parse(text: &str) -> Self {
        Self::short(text.as_bytes()).unwrap_or_else(|| {
            // jaq would find out that a fraction is no integer only by reading it as a big one.
            let whole = if text.contains('.') { None } else { Num::from_str_radix(text, 10) };
            Self::Other(whole.unwrap_or_else(|| Num::Dec(Rc::new(text.into()))))
        })
    }

    /// Reads the usual number: valid JSON, with few digits and no exponent. Anything else gives `None`.
    #[inline]
    pub fn short(text: &[u8]) -> Option<Self> {
        let (sign, text) = text.strip_prefix(b"-").map_or((1, text), |unsigned| (-1, unsigned));
        if text.len() > Decimal::MAX_DIGITS || matches!(text, [] | [b'.', ..] | [b'0', b'0'..=b'9', ..]) {
            return None;
        }
        let (mut digits, mut scale) = (0, None);
        for (at, byte) in text.iter().enumerate() {
            match byte {
                b'0'..=b'9' => digits = digits * 10 + i64::from(byte - b'0'),
                b'.' if scale.is_none() => scale = Some(text.len() - at - 1),
                _ => return None,
            }
        }
        match scale {
            None => isize::try_from(sign * digits).ok().map(|whole| Self::Other(Num::Int(whole))),
            Some(0) => None,
            // The digits of `-0.0` would lose its sign.
            Some(_) if digits == 0 && sign < 0 => None,
            Some(scale) => Some(Self::Decimal(Decimal::new(sign * digits, scale))),
        }
    }

    #[inline]
    pub fn float(&self) -> f64 {
        match *self {
            Self::Decimal(decimal) => decimal.float(),
            Self::Other(Num::Int(whole)) => whole as f64,
            Self::Other(Num::Float(float)) => float,
            Self::Other(ref long) => jaq_std::ValT::as_f64(&Val::Num(long.clone())).unwrap_or(f64::NAN),
        }
    }

    pub fn is_int(&self) -> bool {
        matches!(self, Self::Other(Num::Int(_) | Num::BigInt(_)))
    }

    /// The number as an operand for jaq, which may not have its spelling.
    #[inline]
    pub fn operand(&self) -> Num {
        match self {
            Self::Decimal(decimal) => Num::Float(decimal.float()),
            Self::Other(number) => number.clone(),
        }
    }
}

impl Neg for Number {
    type Output = Self;

    fn neg(self) -> Self {
        match self {
            Self::Decimal(zero) if zero.digits() == 0 => Self::parse(&format!("-{zero}")),
            Self::Decimal(decimal) => Self::Decimal(Decimal::new(-decimal.digits(), decimal.scale())),
            Self::Other(number) => Self::Other(-number),
        }
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.operand() == other.operand()
    }
}

impl Eq for Number {}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> Ordering {
        self.operand().cmp(&other.operand())
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
