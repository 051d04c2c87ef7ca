//! Writes numbers the way old parsers expect them.

use serde_json::Value;

/// Wider than any double, and short enough that an exponent cannot inflate a request.
const MAX_DIGITS: usize = 400;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("a number has more than {MAX_DIGITS} digits")]
pub struct TooLong;

/// Rewrites every number in `value` with no exponent, and whole ones with no fraction.
pub fn normalize(value: &mut Value) -> Result<(), TooLong> {
    match value {
        Value::Number(number) if number.as_str().len() > MAX_DIGITS => Err(TooLong),
        Value::Number(number) if number.as_str().contains(['.', 'e', 'E']) => {
            *number = plain(number.as_str()).and_then(|text| text.parse().ok()).ok_or(TooLong)?;
            Ok(())
        }
        Value::Array(items) => items.iter_mut().try_for_each(normalize),
        Value::Object(fields) => fields.values_mut().try_for_each(normalize),
        _ => Ok(()),
    }
}

/// Moves the decimal point in the text, since a trip through a float would lose digits.
fn plain(number: &str) -> Option<String> {
    let (sign, unsigned) = number.split_at(usize::from(number.starts_with('-')));
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let exponent = exponent.parse::<isize>().ok().filter(|exponent| exponent.unsigned_abs() <= MAX_DIGITS)?;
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
        assert_eq!(normalized("1e999999999"), Err(TooLong));
        assert_eq!(normalized("1e-99999999999999999999999"), Err(TooLong));
    }
}
