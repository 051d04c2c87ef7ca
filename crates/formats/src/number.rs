//! Rewrites JSON numbers as plain decimals, for old parsers that cannot read `2.1e7` or `1.0` as an integer.

use serde_json::{Number, Value};

/// More digits than any `f64` needs.
const MAX_DIGITS: usize = 400;
/// The total growth allowed for a call's numbers, since the five bytes of `1e399` expand to 400.
const MAX_GROWTH_BYTES: usize = 1 << 20;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TooLong {
    #[error("a number has more than {MAX_DIGITS} digits")]
    One,
    #[error("the numbers' exponents stand for more than 1 MiB of digits")]
    Together,
}

/// Expands exponents and drops all-zero fractions. All the numbers that it rewrites share one growth limit.
#[derive(Default)]
pub struct Normalizer {
    growth: usize,
}

impl Normalizer {
    pub fn normalize(&mut self, value: &mut Value) -> Result<(), TooLong> {
        match value {
            Value::Number(number) if number.as_str().len() > MAX_DIGITS => Err(TooLong::One),
            Value::Number(number) if number.as_str().contains(['.', 'e', 'E']) => {
                let text = plain(number.as_str()).ok_or(TooLong::One)?;
                self.growth += text.len().saturating_sub(number.as_str().len());
                if self.growth > MAX_GROWTH_BYTES {
                    return Err(TooLong::Together);
                }
                *number = text.parse().map_err(|_| TooLong::One)?;
                Ok(())
            }
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.normalize(item)),
            Value::Object(fields) => fields.values_mut().try_for_each(|field| self.normalize(field)),
            _ => Ok(()),
        }
    }
}

pub fn normalize(value: &mut Value) -> Result<(), TooLong> {
    Normalizer::default().normalize(value)
}

/// Checks that no number would be too long if its exponent were expanded. The value is not changed.
pub fn check(value: &Value) -> Result<(), TooLong> {
    match value {
        Value::Number(number) => {
            let text = number.as_str();
            (text.len() <= MAX_DIGITS && split(text).is_some()).then_some(()).ok_or(TooLong::One)
        }
        Value::Array(items) => items.iter().try_for_each(check),
        Value::Object(fields) => fields.values().try_for_each(check),
        _ => Ok(()),
    }
}

/// The number as a string. Without an exponent it stays as written, so that version 2.0 does not become 2.
pub fn as_text(number: &Number) -> Option<String> {
    let text = Some(number.as_str()).filter(|text| text.len() <= MAX_DIGITS)?;
    if text.contains(['e', 'E']) { plain(text) } else { Some(text.into()) }
}

/// The mantissa and the exponent, or `None` if the exponent is too large.
fn split(number: &str) -> Option<(&str, isize)> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    Some((mantissa, exponent.parse::<isize>().ok().filter(|exponent| exponent.unsigned_abs() <= MAX_DIGITS)?))
}

/// Moves the decimal point in the text, since converting through a float would lose digits.
fn plain(number: &str) -> Option<String> {
    let (sign, unsigned) = number.split_at(usize::from(number.starts_with('-')));
    let (mantissa, exponent) = split(unsigned)?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let zeros = "0".repeat(exponent.unsigned_abs());
    let (digits, point) = match usize::try_from(exponent) {
        Ok(shift) => (format!("{whole}{fraction:0<shift$}"), whole.len() + shift),
        Err(_) => (format!("{zeros}{whole}{fraction}"), whole.len()),
    };
    let (whole, fraction) = digits.split_at(point);
    let whole = Some(whole.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0");
    Some(match (whole, fraction.bytes().all(|digit| digit == b'0')) {
        ("0", true) => "0".into(),
        (_, true) => format!("{sign}{whole}"),
        (_, false) => format!("{sign}{whole}.{fraction}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn normalized(text: &str) -> Result<String, TooLong> {
        let mut value = serde_json::from_str(text).unwrap();
        normalize(&mut value).map(|()| value.to_string())
    }

    #[test]
    fn writes_plain_decimals() {
        for (given, sent) in [
            ("21000000", "21000000"),
            ("2.1e7", "21000000"),
            ("21000000.0", "21000000"),
            ("-1.25E+1", "-12.5"),
            ("15e-4", "0.0015"),
            ("1500e-2", "15"),
            ("-0.0", "0"),
            ("10.50", "10.50"),
            ("123456789012345678901234567890", "123456789012345678901234567890"),
            ("0.1234567890123456789012345", "0.1234567890123456789012345"),
            (r#"{"a":[1e3]}"#, r#"{"a":[1000]}"#),
        ] {
            assert_eq!(normalized(given).as_deref(), Ok(sent), "{given}");
        }
    }

    #[test]
    fn refuses_an_exponent_that_would_fill_memory() {
        assert_eq!(normalized(&format!("[{}1]", "1e399,".repeat(3000))), Err(TooLong::Together));
        assert_eq!(normalized("1e999999999"), Err(TooLong::One));
        assert_eq!(normalized("1e-99999999999999999999999"), Err(TooLong::One));
    }
}
