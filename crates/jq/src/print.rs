//! Writes values as strict JSON. jaq's own writer gives `NaN`, byte strings and `21000000.0`.

use std::fmt::{self, Write};

use jaq_json::Num;
use outrigger_formats::json::{MAX_BYTES, MAX_DEPTH, is_number, push_string};

use super::value::{Number, Value};

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("its value nests more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("its value is larger than {MAX_BYTES} bytes")]
    TooLarge,
}

/// Serializes an expression's result. Numbers from the input keep their original spelling.
pub(super) fn to_json(value: &Value) -> Result<String, Error> {
    let mut printer = Printer { json: String::new(), is_result: true };
    printer.value(value, 0)?;
    Ok(printer.json)
}

/// Serializes exactly as jq's `tojson` does. Only the worker's memory limits the size.
pub(super) fn as_jq(value: &Value) -> String {
    let mut printer = Printer { json: String::new(), is_result: false };
    _ = printer.value(value, 0);
    if printer.json.contains('\u{7f}') { printer.json.replace('\u{7f}', "\\u007f") } else { printer.json }
}

struct Printer {
    json: String,
    is_result: bool,
}

impl Printer {
    fn value(&mut self, value: &Value, depth: usize) -> Result<(), Error> {
        match value {
            Value::Null => self.json.push_str("null"),
            Value::Bool(true) => self.json.push_str("true"),
            Value::Bool(false) => self.json.push_str("false"),
            Value::Number(number) => self.number(number),
            Value::String(text) => push_string(&mut self.json, text.as_str()),
            Value::Array(_) | Value::Object(_) if self.is_result && depth == MAX_DEPTH => {
                return Err(Error::TooDeep);
            }
            Value::Array(items) => {
                self.json.push('[');
                for (index, item) in items.iter().enumerate() {
                    self.json.push_str(if index == 0 { "" } else { "," });
                    self.value(item, depth + 1)?;
                }
                self.json.push(']');
            }
            Value::Object(members) => {
                self.json.push('{');
                for (index, (key, member)) in members.iter().enumerate() {
                    self.json.push_str(if index == 0 { "" } else { "," });
                    push_string(&mut self.json, key.as_str());
                    self.json.push(':');
                    self.value(member, depth + 1)?;
                }
                self.json.push('}');
            }
        }
        if self.is_result && self.json.len() > MAX_BYTES { Err(Error::TooLarge) } else { Ok(()) }
    }

    fn number(&mut self, number: &Number) {
        let json = &mut self.json;
        // Writing to a `String` cannot fail.
        _ = match number {
            Number::Decimal(decimal) if self.is_result => write!(json, "{decimal}"),
            Number::Decimal(decimal) => write!(json, "{}", literal(&decimal.to_string())),
            Number::Other(number) => self.other_number(number),
        };
    }

    fn other_number(&mut self, number: &Num) -> fmt::Result {
        let json = &mut self.json;
        match *number {
            Num::Float(float) if float.is_nan() => write!(json, "null"),
            Num::Float(0.0) if self.is_result => write!(json, "0"),
            // An upstream that wants an integer may not read `1e+17`.
            Num::Float(float) if self.is_result && (1e-7..1e21).contains(&float.abs()) => {
                write!(json, "{float}")
            }
            Num::Float(float) => write!(json, "{}", computed(float.clamp(f64::MIN, f64::MAX))),
            Num::Dec(ref text) if !(self.is_result && is_number(text)) => write!(json, "{}", literal(text)),
            _ => write!(json, "{number}"),
        }
    }
}

/// Formats a float with the fewest digits that round-trip, and with an exponent where jq uses one.
fn computed(float: f64) -> String {
    let scientific = format!("{float:e}");
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: i32 = exponent.parse().unwrap_or(0);
    let digits = mantissa.bytes().filter(u8::is_ascii_digit).count() as i32;
    if (-4..digits + 15).contains(&exponent) {
        float.to_string()
    } else {
        format!("{mantissa}e{exponent:+03}")
    }
}

/// Normalizes a decimal literal as jq does: every significant digit, and no leading zeros.
pub(super) fn literal(text: &str) -> String {
    let sign = if text.starts_with('-') { "-" } else { "" };
    let unsigned = text.trim_start_matches(['-', '+']);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let Ok(exponent) = exponent.parse::<i32>() else {
        return computed(text.parse().unwrap_or(0.0f64).clamp(f64::MIN, f64::MAX));
    };
    let all = format!("{whole}{fraction}");
    let digits = Some(all.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0");
    let scale = fraction.len() as i64 - i64::from(exponent);
    let magnitude = digits.len() as i64 - 1 - scale;
    if scale < 0 || magnitude < -6 {
        let point = if digits.len() > 1 { "." } else { "" };
        return format!("{sign}{}{point}{}E{magnitude:+}", &digits[..1], &digits[1..]);
    }
    let padded = "0".repeat((scale as usize + 1).saturating_sub(digits.len())) + digits;
    let (whole, fraction) = padded.split_at(padded.len() - scale as usize);
    format!("{sign}{whole}{}{fraction}", if fraction.is_empty() { "" } else { "." })
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&as_jq(self))
    }
}
